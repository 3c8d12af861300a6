#nullable enable
using System;
using System.Security.Cryptography;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>Opens a connection to a room at a server. Both default to those that the game gave.</summary>
    internal delegate Task<IConnection> Dial(
        string hello, string? server, string? room, CancellationToken cancellation);

    /// <summary>What all the sessions of one client share.</summary>
    internal sealed class Context
    {
        public readonly Welcome Welcome;
        public readonly ClientOptions Options;
        public readonly Cadence Cadence;
        public readonly EntityType[] Types;
        public readonly Dial? Dial;
        public long BytesReceived, BytesSent, MessagesDropped;

        public Context(Welcome welcome, ClientOptions options, Dial? dial)
        {
            options.CheckPlaybackWindow(welcome.Schema.TickRate);
            (Welcome, Options, Dial) = (welcome, options, dial);
            (Cadence, Types) =
                (new Cadence(welcome.Schema.TickRate, welcome.SendRate), EntityType.AllOf(welcome.Schema));
        }

        /// <summary>Puts the game's wrapper, if it has one, around a connection.</summary>
        public IConnection Wrap(IConnection conn) => Options.Wrap == null ? conn : new WrappedConn(conn, Options.Wrap);

        /// <summary>Calls the game's function at the first use, which is on the game's thread.</summary>
        private sealed class WrappedConn : IConnection
        {
            private readonly IConnection inner;
            private readonly Func<IConnection, IConnection> wrap;
            private IConnection? wrapped;

            public WrappedConn(IConnection inner, Func<IConnection, IConnection> wrap) =>
                (this.inner, this.wrap) = (inner, wrap);

            public string Transport => (wrapped ?? inner).Transport;
            public Exception? Failure => (wrapped ?? inner).Failure;

            public void Send(ReadOnlySpan<byte> payload) => (wrapped ?? inner).Send(payload);

            public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited) =>
                (wrapped ??= wrap(inner)).TryReceive(out payload, out waited);

            public void Dispose() => (wrapped ?? inner).Dispose();
        }
    }

    /// <summary>
    /// A client's session with one server. In a world of several servers, a client goes through many.
    /// </summary>
    internal sealed class Session
    {
        public readonly Context Context;
        public readonly IConnection Conn;
        public readonly RedialConn? Redial;
        public readonly Replica Replica;
        public readonly Uplink Uplink;
        public readonly MessageSender Sender;
        public readonly Sync Sync;

        /// <summary>How long a server keeps a session that has no connection.</summary>
        public readonly double GraceMs;

        /// <summary>The room that a standby dials.</summary>
        public readonly string? Room;

        /// <summary>The session on screen: this one, or the one that it stands by for.</summary>
        public Session Active;

        /// <summary>Why no more packets will come.</summary>
        public Exception? Ended;

        /// <summary>Counted only in a world of several servers.</summary>
        public double SilentMs;

        /// <summary>More than a transport holds, so that only one which never runs dry reaches it.</summary>
        private const int MaxPacketsPerUpdate = 1 << 14;

        private readonly byte[]? resumeSecret;

        /// <summary>Whether a packet has come since the last ack.</summary>
        private bool heard;

        private int tries;

        /// <summary>With no connection it dials a room, and tries counts the servers to skip at first.</summary>
        public Session(Context context, IConnection? conn, string? room = null, int tries = 0)
        {
            var (welcome, cadence, options) = (context.Welcome, context.Cadence, context.Options);
            (Context, Room, this.tries, Active) = (context, room, tries, this);
            GraceMs = 1000 * welcome.ResumeSeconds;
            if (GraceMs > 0) RandomNumberGenerator.Fill(resumeSecret = new byte[16]);
            if (conn != null) conn = context.Wrap(conn);
            if (GraceMs > 0 && context.Dial != null) Redial = new RedialConn(conn, GraceMs, DialNext, context.Wrap);
            Conn = Redial ?? conn!;
            Replica = new Replica(welcome, context.Types, cadence, options.MaxStateBytes);
            if (options.PlaybackWindow > TimeSpan.Zero)
            {
                Replica.KeptFrames = cadence.Frames(options.PlaybackWindow.TotalMilliseconds) + 1;
            }
            Sync = new Sync(cadence);
            Uplink = new Uplink(welcome.MaxDatagram, cadence.TickRate, Send);
            Sender = new MessageSender(Replica.In.Length, Uplink);
        }

        /// <summary>The client can carry on only with the exact schema that it has bound.</summary>
        public string Hello() => Welcome.Hello(Context.Welcome.Schema, true, resumeSecret == null
            ? null
            : Convert.ToBase64String(resumeSecret));

        /// <summary>
        /// Decodes what has arrived, and looks after the connection. It throws if that has failed for good.
        /// </summary>
        public void Receive(double now, double elapsed)
        {
            if (Ended != null) return;
            for (int i = 0; i < MaxPacketsPerUpdate && Conn.TryReceive(out var payload, out TimeSpan waited); i++)
            {
                Decode(payload, now - Math.Max(waited.TotalMilliseconds, 0));
            }
            Redial?.Poll(elapsed);
            if (Conn.Failure is not Exception failure) return;
            // In a region, another server may yet take the player over.
            if (Redial != null && Active.Replica.Region != null) Close(failure);
            else throw failure as AfterimageException
                ?? new AfterimageException($"the connection failed: {failure.Message}", failure);
        }

        public void CountSilence(double elapsed) => SilentMs = heard ? 0 : SilentMs + elapsed;

        /// <summary>Starts the packets of an update.</summary>
        public void BeginPackets(double now)
        {
            Uplink.Begin(Replica.Packets.Ack(now), heard);
            // A standby keeps its secret back. Until its server has that, a new connection with the ticket can start
            // over.
            if (heard && resumeSecret != null && Active == this && !Replica.Status.Resumable)
            {
                Uplink.Session(resumeSecret);
            }
            heard = false;
        }

        public void EndPackets(double now)
        {
            if (Ended != null) return;
            Context.MessagesDropped += Sender.Send(now);
            Uplink.Flush(true);
        }

        /// <summary>Sends no disconnect packet, which would end the player on every server.</summary>
        public void Close(Exception? why = null)
        {
            if (Ended != null) return;
            Ended = why ?? new AfterimageException("the client has moved on");
            Conn.Dispose();
        }

        private Task<IConnection> DialNext(CancellationToken cancellation)
        {
            RegionStatus? region = Active.Replica.Region;
            string[] servers = region?.Servers ?? Array.Empty<string>();
            string hello = Active == this ? Hello() : Welcome.Hello(Context.Welcome.Schema, true, region?.Ticket);
            // An index past the last server stands for the game's own URL, which may lead to any.
            int index = tries++ % (servers.Length + 1);
            return Context.Dial!(hello, index < servers.Length
                ? servers[index]
                : null, Room ?? region?.Room, cancellation);
        }

        private void Send(Writer packet)
        {
            if (Ended != null) return;
            Context.BytesSent += packet.Length;
            Conn.Send(packet.Span);
        }

        private void Decode(ReadOnlySpan<byte> payload, double at)
        {
            Context.BytesReceived += payload.Length;
            heard = true;
            if (Replica.Receive(payload, at) is not Packet packet) return;
            if (packet.Fresh)
            {
                Sync.Observe(packet.Frame, at);
                Sync.SetSpeed(Replica.Status.Speed, at);
            }
            if (packet.MessageAck.Length > 0) Sender.Acknowledge(packet.MessageAck.Span, at);
        }
    }
}
