// Against real Go servers on loopback. These wait for conditions, so a slow machine only makes them slow.

using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using Specimen;

namespace Afterimage.Tests
{
    internal static class SocketTests
    {
        public static void PlaysOverUdpWithLoss() => PlayWithLoss(Transports.Udp, "udp");

        public static void PlaysOverWebSocketWithLoss() => PlayWithLoss(Transports.WebSocket, "websocket");

        public static void ResumesOverUdp() => Resume(Transports.Udp);

        public static void ResumesOverWebSocket() => Resume(Transports.WebSocket);

        public static void AFrameOnRealSocketsComesToAllocateNothing()
        {
            using var server = new ServerProcess("-listen");
            string url = server.Read().Text;
            foreach (Transports transports in new[] { Transports.Udp, Transports.WebSocket })
            {
                using var client = Join(url, new ClientOptions { Transports = transports });
                var (before, cleanFrames) = (0L, 0);
                Until(client, () =>
                {
                    bool clean = client.Loaded && GC.GetAllocatedBytesForCurrentThread() == before;
                    cleanFrames = clean ? cleanFrames + 1 : 0;
                    return cleanFrames == 60;
                }, () =>
                {
                    before = GC.GetAllocatedBytesForCurrentThread();
                    client.Outbox<Stick>().Set(new Stick { X = (sbyte)cleanFrames });
                });
            }
        }

        public static void FallsBackWhenUdpGetsNoAnswer()
        {
            using var server = new ServerProcess("-listen");
            using var silent = new System.Net.Sockets.UdpClient(new IPEndPoint(IPAddress.Loopback, 0));
            using var http = new HttpClient(new Redirector(((IPEndPoint)silent.Client.LocalEndPoint).Port));
            using var client = Join(server.Read().Text, new ClientOptions { HttpClient = http });
            Until(client, () => client.Loaded);
            Expect.True(client.Transport == "websocket" && silent.Available > 0, "UDP to be tried first");
        }

        public static void TheReasonArrivesThoughTheCloseHasOvertakenIt()
        {
            using var server = new ServerProcess("-listen");
            using var proxy = new Reorderer();
            using var redirector = new Redirector(proxy.Port);
            using var http = new HttpClient(redirector, false);
            proxy.Start(() => redirector.ServerPort);
            using var client =
                Join(server.Read().Text, new ClientOptions { HttpClient = http, Transports = Transports.Udp });
            Until(client, () => client.Loaded);
            proxy.Holds = true;
            client.Tell(new Order { Do = "kick" });
            Expect.Throws<DisconnectException>(() => Until(client, () => false), "as ordered");
        }

        public static void AFailedJoinNamesItsCause()
        {
            using var server = new ServerProcess("-listen");
            string url = server.Read().Text;
            var stale = new ClientOptions { Headers = { ["Authorization"] = "stale" } };
            Expect.Equal(Expect.Throws<RefusedException>(() => Join(url, stale), "please sign in again").Status, 403);
            Expect.Equal(Expect.Throws<RefusedException>(() =>
                Client.ConnectAsync(url, Yard.GameSchema.Instance).Await(), "differs").Status, 409);
            Expect.Throws<RefusedException>(() => Join(url + "/elsewhere"), "HTTP 404");
            Expect.Throws<ArgumentException>(() => Join("localhost:7777"), "not a server's URL");
            Expect.Throws<ArgumentException>(() =>
                Join(url, new ClientOptions { Headers = { ["A"] = "b\r\nC: d" } }), "control character");
            Expect.Throws<ArgumentOutOfRangeException>(() =>
                Join(url, new ClientOptions { MaxReplay = 0 }), "MaxReplay");
            server.Dispose();
            Expect.Throws<AfterimageException>(() => Join(url), "cannot join 127.0.0.1");
        }

        public static void JoiningCanBeCancelled()
        {
            using var listener = new Socket(SocketType.Stream, ProtocolType.Tcp);
            using var cancel = new CancellationTokenSource();
            listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
            listener.Listen(1);
            var joining = Client.ConnectAsync($"http://127.0.0.1:{((IPEndPoint)listener.LocalEndPoint).Port}",
                GameSchema.Instance, null, cancel.Token);
            using Socket mute = listener.Accept();
            cancel.Cancel();
            Expect.Throws<OperationCanceledException>(() => joining.Await(), "");
        }

        public static void AnOlderClientJoinsUnlessItAsksForTheSame()
        {
            using var server = new ServerProcess("-listen");
            var (url, older) =
                (server.Read().Text, Schema.Parse(GameSchema.Instance.Raw.Replace("\"step\":0.5", "\"step\":0.25")));
            using var client = Client.ConnectAsync(url, older).Await();
            Expect.True(client.Differences.Any(each => each.Path == "Medley.Floats.Snapped"), "the difference listed");
            Expect.Throws<RefusedException>(() =>
                Client.ConnectAsync(url, older, new ClientOptions { ExactSchema = true }).Await(), "Snapped");
        }

        public static void RoomsAreApartAndALeaveIsSeenAtOnce()
        {
            using var server = new ServerProcess("-rooms");
            string url = server.Read().Text;
            using Client a = Join(url + "?room=a"), b = Join(url + "/?room=b");
            foreach (Transports transports in new[] { Transports.Udp, Transports.WebSocket })
            {
                using var guest = Join(url + "?room=a", new ClientOptions { Transports = transports });
                Until(a, () => guest.Update() && b.Update() && b.Loaded && guest.Loaded && a.View<Cursor>().Count == 2);
                Expect.Equal(b.View<Ship>().Count, 1);
                guest.Dispose();
                // A player who has only gone silent is kept for 15 s.
                double left = a.RenderTime;
                Until(a, () => a.View<Cursor>().Count == 1);
                Expect.Within(a.RenderTime - left, 0, 14 * 30);
            }
        }

        public static void AServerIsNeverDialledOverPlainHttpAfterHttps()
        {
            Uri first = Dialer.RouteOf("https://a.example/game/?room=x&account=7");
            Expect.Equal(Dialer.RoomAt(first, "https://b.example", "y z").AbsoluteUri,
                "https://b.example/join?account=7&room=y%20z");
            Expect.Equal(Dialer.RoomAt(first, "http://b.example", null).AbsoluteUri,
                "https://a.example/game/join?room=x&account=7");
        }

        internal static void Until(Client client, Func<bool> done, Action frame = null)
        {
            for (var waited = Stopwatch.StartNew(); ; Thread.Sleep(10))
            {
                frame?.Invoke();
                if (!client.Update()) throw client.Error;
                if (done()) return;
                Expect.True(waited.Elapsed.TotalSeconds < 90, "it to happen in time");
            }
        }

        private static Client Join(string url, ClientOptions options = null) =>
            Client.ConnectAsync(url, GameSchema.Instance, options).Await();

        private static void PlayWithLoss(Transports transports, string name)
        {
            using var server = new ServerProcess("-listen");
            var threads = new HashSet<int>();
            void Note() => threads.Add(Environment.CurrentManagedThreadId);
            using var client = Join(server.Read().Text, new ClientOptions
            {
                Transports = transports,
                Wrap = conn => new Faulty(conn, Note) { Loss = 0.15 },
            });
            var heard = new List<int>();
            client.Inbox<Parcel>().Received += parcel => heard.Add(parcel.Plain.Whole);
            client.View<Ship>().Spawned += _ => Note();
            LiveTests.PredictFlight(client);
            client.PredictWorld(_ => Note());
            for (int i = 0; i < 30; i++)
            {
                client.Tell(new Parcel { Plain = new() { Whole = i, Data = new byte[100 * i] } });
            }
            client.Outbox<Stick>().Set(new Stick { X = 5, Fire = true });
            var sum = client.AskAsync(new Sum { A = 1, B = 2 }, Timeout.InfiniteTimeSpan);
            bool Arrived() => client.View<Ship>() is { Count: 1 } ships
                && ships.TryGetNewest(ships.First.Entity, out Ship ship, out _) && ship.Pos.X > 10;
            Until(client, () => heard.Count == 30 && sum.IsCompleted && Arrived() && client.Stats.Loss > 0);
            Expect.Items(heard, string.Join(" ", Enumerable.Range(0, 30)));
            Expect.Equal((client.Transport, sum.Await().Value), (name, 3));
            Expect.Items(threads, $"{Environment.CurrentManagedThreadId}");
            client.Tell(new Order { Do = "kick" });
            Expect.Throws<DisconnectException>(() => Until(client, () => false), "as ordered");
        }

        /// <summary>
        /// The first connection fails, and the second goes silent. A frozen game outlasts the transport's timeout on
        /// the third.
        /// </summary>
        private static void Resume(Transports transports)
        {
            using var server = new ServerProcess("-listen");
            var (conns, heard, told) = (new List<Faulty>(), new List<int>(), 0);
            using var client = Join(server.Read().Text, new ClientOptions
            {
                Transports = transports,
                Wrap = conn => new Faulty(conn, () => { }).AddTo(conns),
            });
            client.Inbox<Parcel>().Received += parcel => heard.Add(parcel.Plain.Whole);
            void Tell() => client.Tell(new Parcel { Plain = new() { Whole = told++ } });
            Until(client, () => client.Loaded && heard.Count > 20, Tell);
            Entry<Ship> ship = client.View<Ship>().First;
            conns[^1].Break();
            Until(client, () => conns.Count > 1 && heard.Count > told - 30, Tell);
            var (silenced, before) = (conns[^1], told);
            silenced.Loss = 1;
            Until(client, () => conns[^1] != silenced && heard.Count > before + 20, Tell);
            int count = conns.Count;
            Thread.Sleep(6000);
            Until(client, () => heard.Count == told);
            Expect.Items(heard, string.Join(" ", Enumerable.Range(0, told)));
            Expect.Equal((client.View<Ship>().Count, client.View<Ship>().First, conns.Count), (1, ship, count));
        }

        /// <summary>Loses packets both ways.</summary>
        private sealed class Faulty : IConnection
        {
            public double Loss;
            private readonly Random random = new(1);
            private readonly IConnection inner;
            private readonly Action onUse;
            private Exception broken;

            public Faulty(IConnection inner, Action onUse)
            {
                (this.inner, this.onUse) = (inner, onUse);
                onUse();
            }

            public string Transport => inner.Transport;
            public Exception Failure => broken ?? inner.Failure;

            public Faulty AddTo(List<Faulty> all)
            {
                all.Add(this);
                return this;
            }

            public void Break() => (Loss, broken) = (1, new IOException("the cable is out"));

            public void Send(ReadOnlySpan<byte> payload)
            {
                onUse();
                if (random.NextDouble() >= Loss) inner.Send(payload);
            }

            public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited)
            {
                while (inner.TryReceive(out payload, out waited))
                {
                    if (random.NextDouble() >= Loss) return true;
                }
                return false;
            }

            public void Dispose() => inner.Dispose();
        }

        /// <summary>Relays datagrams. It can hold the server's payloads until its close has passed.</summary>
        private sealed class Reorderer : IDisposable
        {
            public volatile bool Holds;
            private readonly UdpClient socket = new(new IPEndPoint(IPAddress.Loopback, 0));

            public int Port => ((IPEndPoint)socket.Client.LocalEndPoint).Port;

            public void Start(Func<int> serverPort) => new Thread(() =>
            {
                try
                {
                    Relay(serverPort);
                }
                catch (Exception error) when (error is SocketException or ObjectDisposedException)
                {
                    // The test is over.
                }
            })
            { IsBackground = true }.Start();

            public void Dispose() => socket.Dispose();

            private void Relay(Func<int> serverPort)
            {
                var held = new Stack<byte[]>();
                IPEndPoint from = null, client = null;
                for (byte[] data; (data = socket.Receive(ref from)).Length > 0;)
                {
                    var (kind, server) = ((PacketKind)(data[0] & 15), new IPEndPoint(IPAddress.Loopback, serverPort()));
                    if (!from.Equals(server)) client = from;
                    if (from.Equals(server) && kind == PacketKind.Payload && Holds) held.Push(data);
                    else socket.Send(data, data.Length, from.Equals(server) ? client : server);
                    if (kind != PacketKind.Disconnect) continue;
                    while (held.TryPop(out data)) socket.Send(data, data.Length, client);
                }
            }
        }

        /// <summary>Has a join reply's UDP token name another port, one of the test's own.</summary>
        private sealed class Redirector : DelegatingHandler
        {
            public volatile int ServerPort;
            private readonly int port;

            public Redirector(int port) : base(new HttpClientHandler()) => this.port = port;

            protected override async Task<HttpResponseMessage> SendAsync(
                HttpRequestMessage request, CancellationToken cancellationToken)
            {
                const int FirstPort = 13 + 3 * 8 + 24 + 1024 + 4 + 4 + 1 + 4;
                using var response = await base.SendAsync(request, cancellationToken);
                string reply = await response.Content.ReadAsStringAsync();
                Json token = Json.Parse(reply)["udp"]["token"];
                byte[] bytes = token.Base64();
                ServerPort = BinaryPrimitives.ReadUInt16LittleEndian(bytes.AsSpan(FirstPort));
                BinaryPrimitives.WriteUInt16LittleEndian(bytes.AsSpan(FirstPort), (ushort)port);
                string redirected = reply.Replace(token.Text, Convert.ToBase64String(bytes));
                return new HttpResponseMessage { Content = new StringContent(redirected) };
            }
        }
    }
}
