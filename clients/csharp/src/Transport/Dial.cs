// Joins a server over HTTP, and then opens UDP or WebSocket, whichever answers first. The token is good for one use, so
// it goes only to the winner, and the other is closed. Start at DialAsync.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>The ways in which a client can reach a server.</summary>
    [Flags]
    public enum Transports
    {
        /// <summary>Encrypted datagrams, which suit a game best.</summary>
        Udp = 1,
        /// <summary>For where UDP is blocked.</summary>
        WebSocket = 2,
    }

    internal sealed class Dialer
    {
        /// <summary>How long each transport has to itself before the next is tried too.</summary>
        private const int HeadStartMs = 1000;

        private const int JoinTimeoutMs = 30_000, DefaultTimeoutMs = 5000;
        private const int MaxReplyBytes = (1 << 20) + (1 << 14);

        /// <summary>
        /// A redirect could take the credentials, or bring the token, over plain HTTP. A cookie could pass from one
        /// player to another.
        /// </summary>
        private static readonly HttpClient Shared =
            new(new HttpClientHandler { AllowAutoRedirect = false, UseCookies = false });

        private readonly IDictionary<string, string> headers;
        private readonly Transports transports;
        private readonly HttpClient http;

        public Dialer(IDictionary<string, string> headers, Transports transports, HttpClient? http) =>
            (this.headers, this.transports, this.http) = (headers, transports, http ?? Shared);

        /// <summary>Returns a server's join route.</summary>
        public static Uri RouteOf(string url)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out Uri? server) || server.Scheme is not ("http" or "https"))
            {
                throw new ArgumentException($"{url} is not a server's URL, such as http://localhost:7777", nameof(url));
            }
            return new Uri(server.GetLeftPart(UriPartial.Path).TrimEnd('/') + "/join" + server.Query);
        }

        /// <summary>
        /// Returns a room's route at another server. It never goes from https to http, for the credentials' sake.
        /// </summary>
        public static Uri RoomAt(Uri first, string? server, string? room)
        {
            Uri other = string.IsNullOrEmpty(server) ? first : RouteOf(server);
            string path = (first.Scheme == "http" || other.Scheme == "https" ? other : first)
                .GetLeftPart(UriPartial.Path);
            if (string.IsNullOrEmpty(room)) return new Uri(path + first.Query);
            var kept = first.Query.TrimStart('?').Split('&')
                .Where(pair => pair.Length > 0 && pair.Split('=')[0] != "room");
            return new Uri(path + "?" + string.Join("&", kept.Append("room=" + Uri.EscapeDataString(room))));
        }

        /// <summary>Trades a hello for a connection and the server's welcome.</summary>
        public async Task<(IConnection Conn, string Welcome)> DialAsync(
            Uri route, string hello, CancellationToken cancellation)
        {
            using var limit = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
            limit.CancelAfter(JoinTimeoutMs);
            var tried = new List<HostConn>();
            try
            {
                Json reply = await JoinAsync(route, hello, limit.Token).ConfigureAwait(false);
                HostConn first =
                    await FirstToOpenAsync(Openers(route, reply), tried, limit.Token).ConfigureAwait(false);
                foreach (HostConn other in tried.Where(each => each != first)) other.Dispose();
                await first.AuthenticateAsync(limit.Token).ConfigureAwait(false);
                tried.Clear();
                return (first, reply["welcome"].Raw);
            }
            catch (Exception error) when (limit.IsCancellationRequested
                || error is not (AfterimageException or ArgumentException))
            {
                cancellation.ThrowIfCancellationRequested();
                string cause = limit.IsCancellationRequested
                    ? $"it took over {JoinTimeoutMs / 1000} s"
                    : error.GetBaseException().Message;
                throw new AfterimageException($"cannot join {route.Authority}: {cause}", error);
            }
            finally
            {
                foreach (HostConn conn in tried) conn.Dispose();
            }
        }

        /// <summary>
        /// Opening does not use up the token, so the transports can race. Each starts if the last fails or is slow.
        /// </summary>
        private static async Task<HostConn> FirstToOpenAsync(
            Queue<Func<HostConn>> openers, List<HostConn> tried, CancellationToken cancellation)
        {
            var failures = new List<string>();
            async Task<HostConn?> OpenAsync(Func<HostConn> opener)
            {
                try
                {
                    HostConn conn = opener();
                    tried.Add(conn);
                    await conn.OpenAsync(cancellation).ConfigureAwait(false);
                    return conn;
                }
                catch (Exception error)
                {
                    lock (failures) failures.Add(error.GetBaseException().Message);
                    return null;
                }
            }
            var attempts = new List<Task>();
            while (openers.Count + attempts.Count > 0)
            {
                cancellation.ThrowIfCancellationRequested();
                if (openers.Count > 0) attempts.Add(OpenAsync(openers.Dequeue()));
                Task done = await Task.WhenAny(attempts.Append(Task.Delay(HeadStartMs, cancellation)))
                    .ConfigureAwait(false);
                if (attempts.Remove(done) && await ((Task<HostConn?>)done).ConfigureAwait(false) is HostConn winner)
                {
                    return winner;
                }
            }
            throw new AfterimageException($"no transport could connect: {string.Join("; ", failures)}");
        }

        private static async Task<string> ReadAsync(HttpResponseMessage response, CancellationToken cancellation)
        {
#pragma warning disable CA2016 // netstandard2.1 has no such overload, and the call does not wait
            using var body = await response.Content.ReadAsStreamAsync().ConfigureAwait(false);
#pragma warning restore CA2016
            var bytes = new Writer();
            byte[] chunk = new byte[16 << 10];
            for (int count; (count = await body.ReadAsync(chunk.AsMemory(), cancellation).ConfigureAwait(false)) > 0;)
            {
                if (bytes.Raw(chunk.AsSpan(0, count)).Length > MaxReplyBytes)
                {
                    throw new ProtocolException($"the server's reply exceeds {MaxReplyBytes} bytes");
                }
            }
            return Util.ToText(bytes.Span);
        }

        private async Task<Json> JoinAsync(Uri route, string hello, CancellationToken cancellation)
        {
            using var request = new HttpRequestMessage(HttpMethod.Post, route);
            request.Content = new StringContent("{\"hello\":" + hello + "}", Encoding.UTF8, "application/json");
            // A kept connection would outlast a change of network, which is when a client dials again.
            request.Headers.ConnectionClose = true;
            foreach (var (name, value) in headers)
            {
                bool added = !value.Any(char.IsControl) && request.Headers.TryAddWithoutValidation(name, value);
                if (!added)
                {
                    throw new ArgumentException(
                        $"the header {Json.Quote(name)} cannot go in a join request, "
                        + "or its value has a control character");
                }
            }
            using var response = await http.SendAsync(request, HttpCompletionOption.ResponseHeadersRead, cancellation)
                .ConfigureAwait(false);
            string text = (await ReadAsync(response, cancellation).ConfigureAwait(false)).Trim();
            int status = (int)response.StatusCode;
            try
            {
                var reply = Json.Parse(text);
                if (status == 200 && reply["welcome"].Exists) return reply;
                if (status != 200 && reply["error"].Exists) throw new RefusedException(status, reply["error"].Text);
            }
            catch (FormatException)
            {
                // It may be a proxy's page, which is quoted below.
            }
            string quoted = Json.Quote(text[..Math.Min(text.Length, 100)]);
            throw status == 200
                ? new ProtocolException($"the reply is not from a join route: {quoted}")
                : new RefusedException(status, $"HTTP {status}, with the text {quoted}");
        }

        /// <summary>Lists the transports that both ends have, best first.</summary>
        private Queue<Func<HostConn>> Openers(Uri route, Json reply)
        {
            var openers = new Queue<Func<HostConn>>();
            if (transports.HasFlag(Transports.Udp) && reply["udp"].Exists)
            {
                openers.Enqueue(() =>
                    new UdpConn(new ConnectToken(Convert.FromBase64String(reply["udp"]["token"].Text))));
            }
            if (transports.HasFlag(Transports.WebSocket) && reply["websocket"].Exists)
            {
                string url = new Uri(route, reply["websocket"]["url"].Text).AbsoluteUri;
                if (url.StartsWith("http", StringComparison.Ordinal)) url = "ws" + url[4..];
                double timeoutMs = reply["timeoutMs"].Number > 0 ? reply["timeoutMs"].Number : DefaultTimeoutMs;
                openers.Enqueue(() => new WebSocketConn(new Uri(url), reply["token"].Text, timeoutMs));
            }
            return openers.Count > 0
                ? openers
                : throw new AfterimageException("the server offers no transport that this client may use");
        }
    }
}
