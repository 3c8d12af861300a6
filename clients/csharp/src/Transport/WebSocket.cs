#nullable enable
using System;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    internal sealed class WebSocketConn : HostConn
    {
        /// <summary>Beyond this many unsent, the oldest would only be stale by the time it left.</summary>
        private const int MaxUnsent = 256;

        private const int PollMs = 250;

        /// <summary>How long the last payloads and the close have to leave.</summary>
        private const int LingerMs = 1000;

        private readonly ClientWebSocket socket = new();
        private readonly PayloadQueue outbox = new(MaxUnsent);
        private readonly SemaphoreSlim wake = new(0);
        private readonly byte[] buffer = new byte[Wire.MaxDatagram + 1];
        private readonly Uri url;
        private readonly string token;
        private readonly double timeoutMs;
        private Timer? watchdog;
        private Thread? sender;

        /// <summary>
        /// Silence is counted in timer calls, not by the clock, so that a process that wakes reads its backlog first.
        /// </summary>
        private int silentPolls;

        public WebSocketConn(Uri url, string token, double timeoutMs) =>
            (this.url, this.token, this.timeoutMs) = (url, token, timeoutMs);

        public override string Transport => "websocket";

        public override Task OpenAsync(CancellationToken cancellation) => socket.ConnectAsync(url, cancellation);

        public override async Task AuthenticateAsync(CancellationToken cancellation)
        {
            await socket.SendAsync(new ArraySegment<byte>(Encoding.UTF8.GetBytes(token)), WebSocketMessageType.Text,
                true, cancellation).ConfigureAwait(false);
            var answer = await socket.ReceiveAsync(buffer.AsMemory(), cancellation).ConfigureAwait(false);
            if (answer.MessageType != WebSocketMessageType.Text) throw new AfterimageException("the WebSocket closed");
            if (answer.Count > 0)
            {
                throw new AfterimageException($"the server refused: {Util.ToText(buffer.AsSpan(0, answer.Count))}");
            }
            sender = StartThread("Afterimage WebSocket", SendAll);
            watchdog = new Timer(_ => Watch(), null, PollMs, PollMs);
            _ = ReceiveAllAsync();
        }

        public override void Send(ReadOnlySpan<byte> payload)
        {
            if (HasEnded) return;
            outbox.Put(payload, 0);
            if (wake.CurrentCount == 0) wake.Release();
        }

        protected override void Release(Exception error)
        {
            watchdog?.Dispose();
            if (sender == null)
            {
                socket.Dispose();
                return;
            }
            try
            {
                // A program that exits now waits for its disconnect to leave, or the server would keep its seat.
                sender.IsBackground = false;
            }
            catch (ThreadStateException)
            {
                // It has sent all that it will.
            }
            wake.Release();
            _ = Task.Delay(LingerMs).ContinueWith(_ => socket.Dispose(), TaskScheduler.Default);
        }

        private void Watch()
        {
            if (Interlocked.Increment(ref silentPolls) * PollMs > timeoutMs)
            {
                End(new AfterimageException($"the server was silent for {timeoutMs} ms"));
            }
        }

        private void Fail(Exception error) =>
            End(new AfterimageException($"the WebSocket failed: {error.Message}", error));

        private void SendAll()
        {
            byte[] payload = new byte[Wire.MaxDatagram];
            try
            {
                for (bool last = false; !last;)
                {
                    wake.Wait();
                    last = HasEnded;
                    for (int length; (length = outbox.Take(payload, out _)) > 0;)
                    {
                        socket.SendAsync(new ArraySegment<byte>(payload, 0, length), WebSocketMessageType.Binary, true,
                            default).GetAwaiter().GetResult();
                    }
                }
                socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", default).GetAwaiter().GetResult();
            }
            catch (Exception error)
            {
                // The receiver reports a broken socket, after the payloads that it has yet to read, such as a reason.
                if (socket.State == WebSocketState.Open) Fail(error);
            }
        }

        private async Task ReceiveAllAsync()
        {
            try
            {
                for (int length = 0; !HasEnded;)
                {
                    var part = await socket.ReceiveAsync(buffer.AsMemory(length), default).ConfigureAwait(false);
                    Volatile.Write(ref silentPolls, 0);
                    length += part.Count;
                    if (part.MessageType == WebSocketMessageType.Close)
                    {
                        End(new AfterimageException("the WebSocket closed"));
                    }
                    if (length > Wire.MaxDatagram) End(ProtocolException.Malformed("it is too long"));
                    if (!part.EndOfMessage) continue;
                    if (part.MessageType == WebSocketMessageType.Binary) Receive(buffer.AsSpan(0, length));
                    length = 0;
                }
            }
            catch (Exception error)
            {
                Fail(error);
            }
        }
    }
}
