#nullable enable
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>
    /// The client's end of netcode 1.02. Its thread tries each of the token's addresses, and then receives.
    /// </summary>
    internal sealed class UdpConn : HostConn
    {
        private const int ResendMs = 100, DisconnectCopies = 5, ReceiveBufferBytes = 1 << 20;

        /// <summary>
        /// How long payloads are still taken after a disconnect, which may have overtaken the one that says why.
        /// </summary>
        private const int ReorderMs = 100;

        private static readonly byte[] KeepAliveBody = new byte[8];
        private readonly TaskCompletionSource<bool> challenged =
            new(TaskCreationOptions.RunContinuationsAsynchronously);
        private readonly TaskCompletionSource<bool> seated = new(TaskCreationOptions.RunContinuationsAsynchronously);

        /// <summary>
        /// The buffer for sending is also the lock of the sealer, its sequence, and the socket's life.
        /// </summary>
        private readonly byte[] sent = new byte[PacketCipher.MaxPacket];

        /// <summary>Larger than any datagram, since Windows reports one that does not fit as an error.</summary>
        private readonly byte[] received = new byte[1 << 16];

        private readonly ConnectToken token;
        private readonly PacketCipher sealer, opener;
        private Socket? socket;
        private ulong sequence;
        private volatile bool proceeding, sentPayload, connected;

        public UdpConn(ConnectToken token) =>
            (this.token, sealer, opener) = (token, new PacketCipher(token.ClientKey, token.Protocol),
                new PacketCipher(token.ServerKey, token.Protocol));

        public override string Transport => "udp";

        public override Task OpenAsync(CancellationToken cancellation)
        {
            StartThread("Afterimage UDP", Run);
            return AwaitAsync(challenged, cancellation);
        }

        public override Task AuthenticateAsync(CancellationToken cancellation)
        {
            proceeding = true;
            return AwaitAsync(seated, cancellation);
        }

        public override void Send(ReadOnlySpan<byte> payload)
        {
            if (HasEnded || payload.Length is 0 or > Wire.MaxDatagram) return;
            Send(PacketKind.Payload, payload);
            sentPayload = true;
        }

        protected override void Release(Exception error)
        {
            SendDisconnects();
            challenged.TrySetResult(false);
            seated.TrySetResult(false);
        }

        private async Task AwaitAsync(TaskCompletionSource<bool> stage, CancellationToken cancellation)
        {
            using (cancellation.Register(Dispose))
            {
                if (!await stage.Task.ConfigureAwait(false))
                {
                    throw Failure ?? new AfterimageException("the connection was closed");
                }
            }
        }

        private void Run()
        {
            var failures = new List<string>();
            try
            {
                foreach (IPEndPoint server in token.Servers)
                {
                    string? problem = Handshake(server);
                    if (problem == null) break;
                    failures.Add($"UDP to {server}: {problem}");
                }
                if (connected) Listen();
                else End(new AfterimageException(string.Join("; ", failures)));
            }
            catch (Exception error)
            {
                End(new AfterimageException($"the UDP socket failed: {error.Message}", error));
            }
            SendDisconnects();
            lock (sent)
            {
                socket?.Dispose();
                socket = null;
                sealer.Dispose();
                opener.Dispose();
            }
        }

        /// <summary>
        /// Repeats the request until it is challenged, and then the response until a keep-alive confirms the seat. It
        /// returns why that failed.
        /// </summary>
        private string? Handshake(IPEndPoint server)
        {
            try
            {
                Connect(server);
            }
            catch (SocketException error)
            {
                return error.Message;
            }
            byte[]? challenge = null;
            for (double progress = Util.Now(), resend = 0; !HasEnded;)
            {
                double now = Util.Now();
                if (now - progress > token.TimeoutMs)
                {
                    return $"no answer in {token.TimeoutMs} ms; is UDP blocked on the way?";
                }
                if (now >= resend && (challenge == null || proceeding))
                {
                    if (challenge == null) Write(token.Request, token.Request.Length);
                    else Send(PacketKind.Response, challenge);
                    resend = now + ResendMs;
                }
                PacketKind kind = Await(challenge != null && !proceeding ? 1 : ResendMs, out var body);
                if (kind == PacketKind.Denied) return "the server is full";
                if (kind == PacketKind.Challenge && challenge == null)
                {
                    (challenge, progress, resend) = (body.ToArray(), now, now);
                    challenged.TrySetResult(true);
                }
                else if (kind == PacketKind.KeepAlive && challenge != null)
                {
                    connected = true;
                    Send(PacketKind.KeepAlive, KeepAliveBody);
                    seated.TrySetResult(true);
                    return null;
                }
            }
            return "the connection was closed";
        }

        private void Connect(IPEndPoint server)
        {
            lock (sent)
            {
                socket?.Dispose();
                socket = null;
                socket = new Socket(server.AddressFamily, SocketType.Dgram, ProtocolType.Udp) { Blocking = false };
                socket.ReceiveBufferSize = ReceiveBufferBytes;
                socket.Connect(server);
            }
        }

        /// <summary>
        /// Silence is counted in heartbeats, not by the clock, so that a process that wakes reads its backlog first.
        /// </summary>
        private void Listen()
        {
            double heartbeat = Util.Now() + ResendMs, silentMs = 0, closesAt = double.PositiveInfinity;
            while (!HasEnded)
            {
                PacketKind kind = Await(ResendMs, out var body);
                if (kind >= PacketKind.KeepAlive) silentMs = 0;
                if (kind == PacketKind.Payload) Receive(body);
                if (kind == PacketKind.Disconnect) closesAt = Math.Min(closesAt, Util.Now() + ReorderMs);
                // What has arrived is read first, however late this thread runs.
                if (Util.Now() >= closesAt && socket!.Available == 0)
                {
                    End(new AfterimageException("the server closed the connection"));
                }
                if (Util.Now() < heartbeat) continue;
                heartbeat = Util.Now() + ResendMs;
                silentMs += ResendMs;
                if (silentMs > token.TimeoutMs)
                {
                    End(new AfterimageException($"the server was silent for {token.TimeoutMs} ms"));
                }
                else if (!sentPayload) Send(PacketKind.KeepAlive, KeepAliveBody);
                sentPayload = false;
            }
        }

        /// <summary>Waits for a packet. Its kind is Request if none came, or none that the server sealed.</summary>
        private PacketKind Await(int ms, out ReadOnlySpan<byte> body)
        {
            body = default;
            // Anyone can forge an ICMP error, so only the timeout tells that a server is gone.
            socket!.Poll(1000 * ms, SelectMode.SelectRead);
            int length = socket.Receive(received, 0, received.Length, SocketFlags.None, out SocketError error);
            return error == SocketError.Success
                ? opener.Open(received.AsSpan(0, length), out body)
                : PacketKind.Request;
        }

        /// <summary>
        /// Whichever thread comes first sends them, so that they leave at once and before the socket closes.
        /// </summary>
        private void SendDisconnects()
        {
            lock (sent)
            {
                for (int i = 0; i < DisconnectCopies && proceeding; i++) Send(PacketKind.Disconnect, default);
                proceeding = false;
            }
        }

        private void Send(PacketKind kind, ReadOnlySpan<byte> body)
        {
            lock (sent)
            {
                if (socket != null) Write(sent, sealer.Seal(sent, kind, sequence++, body));
            }
        }

        /// <summary>A datagram that cannot be sent is as if lost.</summary>
        private void Write(byte[] packet, int length) => socket!.Send(packet, 0, length, SocketFlags.None, out _);
    }
}
