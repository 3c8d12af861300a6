using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;

namespace Afterimage.Tests
{
    /// <summary>
    /// The Go program in internal/tools/conformance/server, which trades lines of JSON. Tests run in the package's
    /// folder.
    /// </summary>
    internal sealed class ServerProcess : IDisposable
    {
        private readonly Process process;

        public ServerProcess(string args) =>
            process = Process.Start(new ProcessStartInfo(Path.GetFullPath("build/server"), args)
            {
                UseShellExecute = false,
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
                StandardOutputEncoding = Encoding.UTF8,
            });

        public int Id => process.Id;

        /// <summary>Has it stop in good order.</summary>
        public void Stop() => process.StandardInput.Close();

        public void Write(string line) => process.StandardInput.WriteLine(line);

        public Json Read() =>
            Json.Parse(process.StandardOutput.ReadLine() ?? throw new IOException("the server has exited"));

        public void Dispose()
        {
            if (!process.HasExited) process.Kill();
            process.WaitForExit();
        }
    }

    internal static class Contexts
    {
        /// <summary>For a game that has the server's own schema.</summary>
        public static Context Of(Json welcome) =>
            new(welcome.Raw, new Schema(welcome["schema"]), new ClientOptions(), null, new Traffic());
    }

    /// <summary>A client whose clock and packets are the caller's to give. It allocates nothing in an update.</summary>
    internal sealed class Seat : IConnection
    {
        public readonly Client Client;

        public readonly List<(double At, byte[] Data)> Down = new();

        /// <summary>What it has sent, each payload after its length.</summary>
        public readonly Writer Sent = new(1 << 20);

        public Action OnInput, OnFrame;
        public double Now;

        /// <summary>A frozen game makes no updates.</summary>
        public bool Frozen;

        public Seat(string welcome, Schema schema, ClientOptions options = null) =>
            Client = new Client(this, welcome, schema, options);

        public string Transport => "test";
        public Exception Failure { get; set; }
        public bool Disposed { get; private set; }

        public void Send(ReadOnlySpan<byte> payload) => Sent.Bytes(payload);

        public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited)
        {
            bool due = Down.Count > 0 && Down[0].At <= Now;
            payload = due ? Down[0].Data : default;
            waited = due ? Util.Duration(Now - Down[0].At) : default;
            if (due) Down.RemoveAt(0);
            return due;
        }

        public void Dispose() => Disposed = true;

        public bool Update(double now) => Client.Update(Util.Duration(Now = now));

        /// <summary>Returns a list of what is read now, which grows whenever a frame changes that.</summary>
        public List<T> Watch<T>(Func<T> read)
        {
            var seen = new List<T> { read() };
            OnFrame += () =>
            {
                if (!Equals(read(), seen[^1])) seen.Add(read());
            };
            return seen;
        }

        /// <summary>Returns a list that fills with how far a number moves in each frame.</summary>
        public List<double> Strides(Func<double> read)
        {
            var (strides, last) = (new List<double>(), read());
            OnFrame += () =>
            {
                strides.Add(read() - last);
                last = read();
            };
            return strides;
        }
    }

    /// <summary>
    /// Clients and a real Go server, over a simulated link and in virtual time. Each client draws twice a tick.
    /// </summary>
    internal sealed class Network : IDisposable
    {
        public const double FrameMs = 1000.0 / 60;

        public static readonly (double, double, double) Clean = (100, 0, 0), Lossy = (120, 40, 0.2);

        public readonly Seat[] Seats;

        public (double RoundTrip, double Jitter, double Loss) Link = Clean;

        /// <summary>What the server told of its last tick.</summary>
        public Json Truth;

        private readonly List<(double At, int Client, byte[] Data)> up = new();

        private readonly Random random = new(1);
        private readonly ServerProcess server;
        private int frames;

        /// <summary>Has a seat for each schema.</summary>
        public Network(string args, ClientOptions options, params Schema[] schemas)
        {
            server = new ServerProcess(args);
            string welcome = server.Read().Raw;
            Seats = Array.ConvertAll(schemas, schema => new Seat(welcome, schema, options));
        }

        public Seat Seat => Seats[0];
        public Client Client => Seat.Client;
        private double Now => frames * FrameMs;

        public static Network Scene(string name, Schema schema, ClientOptions options = null, Schema other = null) =>
            new($"-scene \"{name}\"", options, schema, other ?? schema);

        public void Run(double seconds)
        {
            for (int ticks = (int)Math.Round(seconds * 30); ticks > 0; ticks--) Tick(ticks == 1);
        }

        public void Dispose() => server.Dispose();

        private void Tick(bool truth)
        {
            static string Text(byte[] data) => Convert.ToBase64String(data);
            var due = up.Where(each => each.At <= Now).OrderBy(each => each.At)
                .Select(each => FormattableString.Invariant(
                $"{{\"client\":{each.Client},\"millis\":{each.At:R},\"data\":\"{Text(each.Data)}\"}}"));
            string datagrams = string.Join(",", due), flag = truth ? "true" : "false";
            server.Write(
                FormattableString.Invariant($"{{\"millis\":{Now:R},\"datagrams\":[{datagrams}],\"truth\":{flag}}}"));
            up.RemoveAll(each => each.At <= Now);
            Json reply = server.Read();
            Truth = reply["truth"];
            foreach (var (seat, sent) in Seats.Zip(reply["datagrams"].Items, (seat, sent) => (seat, sent)))
            {
                foreach (Json data in sent.Items)
                {
                    foreach (double at in Arrivals())
                    {
                        seat.Down.Insert(seat.Down.FindLastIndex(each => each.At <= at) + 1, (at, data.Base64()));
                    }
                }
            }
            Frame();
            Frame();
        }

        private void Frame()
        {
            frames++;
            for (int i = 0; i < Seats.Length; i++)
            {
                Seat seat = Seats[i];
                if (seat.Frozen) continue;
                seat.OnInput?.Invoke();
                if (!seat.Update(Now) && seat.Client.Error is not DisconnectException) throw seat.Client.Error;
                seat.OnFrame?.Invoke();
                for (var from = new Reader(seat.Sent.Span); from.BitsLeft > 0;)
                {
                    byte[] data = from.Take(from.Varint(Wire.MaxDatagram)).ToArray();
                    foreach (double at in Arrivals()) up.Add((at, i, data));
                }
                seat.Sent.Clear();
            }
        }

        /// <summary>Returns when the copies of a packet arrive, if any do.</summary>
        private IEnumerable<double> Arrivals()
        {
            int copies = random.NextDouble() < Link.Loss ? 0 : random.NextDouble() < Link.Loss / 4 ? 2 : 1;
            for (; copies > 0; copies--)
            {
                yield return Now + Link.RoundTrip / 2 + Link.Jitter * (2 * random.NextDouble() - 1);
            }
        }
    }
}
