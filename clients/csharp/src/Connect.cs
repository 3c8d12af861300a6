#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    public sealed partial class Client
    {
        /// <summary>
        /// Joins the server at a URL such as "http://localhost:7777", with "?room=NAME" for a room. If the connection
        /// fails later, the client dials again by itself and resumes. If the server says no, the error is a
        /// RefusedException; any other failure, or 30 s without success, is an AfterimageException. The token limits
        /// only the joining.
        /// </summary>
        public static async Task<Client> ConnectAsync(
            string url, Schema schema, ClientOptions? options = null, CancellationToken cancellationToken = default)
        {
            ClientOptions settings = (options ?? new()).Checked();
            Uri route = Dialer.RouteOf(NotNull(url, nameof(url)));
            var dialer = new Dialer(settings.Headers, settings.Transports, settings.HttpClient);
            var (conn, welcome) = await dialer.DialAsync(route, Hello(schema, settings.ExactSchema), cancellationToken)
                .ConfigureAwait(false);
            // A dial starts on another thread, so that looking up a name never holds up a frame.
            Dial redial = (hello, server, room, attempt) =>
                Task.Run(() => dialer.DialAsync(Dialer.RoomAt(route, server, room), hello, attempt), attempt);
            try
            {
                return new Client(conn, welcome, schema, settings, redial);
            }
            catch
            {
                conn.Dispose();
                throw;
            }
        }
    }
}
