#nullable enable
using System;
using System.Security.Cryptography;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>
    /// A client's session with one server. In a world of several servers, a client goes through many.
    /// </summary>
    internal sealed class Session : IRedialer
    {
        public readonly IConnection Conn;
        public readonly RedialConn? Redial;

        /// <summary>A standby has these anew if its server gives another welcome.</summary>
        public Context Context;

        public Replica Replica;
        public Uplink Uplink;
        public MessageSender Sender;
        public Sync Sync;

        /// <summary>How long a server keeps a session that has no connection.</summary>
        public readonly double GraceMs;

        /// <summary>The room that a standby dials.</summary>
        public readonly string? Room;

        /// <summary>The session on screen: this one, or the one that it stands by for.</summary>
        public Session Active;

        /// <summary>Why no more packets will come.</summary>
        public Exception? Ended;

        /// <summary>Why the last server that a standby asked would not have the client.</summary>
        public Exception? Refusal;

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
            (Context, Room, this.tries, Active) = (context, room, tries, this);
            GraceMs = 1000 * context.Welcome.ResumeSeconds;
            if (GraceMs > 0) RandomNumberGenerator.Fill(resumeSecret = new byte[16]);
            if (conn != null) conn = context.Wrap(conn);
            if (GraceMs > 0 && context.Dial != null) Redial = new RedialConn(conn, GraceMs, this);
            Conn = Redial ?? conn!;
            (Replica, Uplink, Sender, Sync) = Start();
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
            Context.Traffic.MessagesDropped += Sender.Send(now);
            Uplink.Flush(true);
        }

        /// <summary>Sends no disconnect packet, which would end the player on every server.</summary>
        public void Close(Exception? why = null)
        {
            if (Ended != null) return;
            Ended = why ?? new AfterimageException("the client has moved on");
            Conn.Dispose();
        }

        /// <summary>Resumes the session, or as a standby presents the newest ticket in the game's hello.</summary>
        Task<(IConnection Conn, string Welcome)> IRedialer.Dial(CancellationToken cancellation)
        {
            RegionStatus? region = Active.Replica.Region;
            string[] servers = region?.Servers ?? Array.Empty<string>();
            // An index past the last server stands for the game's own URL, which may lead to any.
            int index = tries++ % (servers.Length + 1);
            string? server = index < servers.Length ? servers[index] : null;
            if (Active == this) return Context.Dial!(Hello(), server, region?.Room, cancellation);
            string hello = Welcome.Hello(Context.Own, Context.Options.ExactSchema, region?.Ticket);
            return Context.Dial!(hello, server, Room, cancellation);
        }

        IConnection? IRedialer.Accept(IConnection conn, string welcome)
        {
            if (Active == this) return Context.Wrap(conn);
            try
            {
                Context = Active.Context.For(welcome);
            }
            catch (ProtocolException error)
            {
                Active.Refusal = error;
                return null;
            }
            (Replica, Uplink, Sender, Sync) = Start();
            Active.Refusal = null;
            return Context.Wrap(conn);
        }

        void IRedialer.Refused(RefusedException refusal)
        {
            if (Active != this && refusal.Status < 500) Active.Refusal = refusal;
        }

        /// <summary>Makes all that depends on the welcome.</summary>
        private (Replica, Uplink, MessageSender, Sync) Start()
        {
            var (welcome, cadence, options) = (Context.Welcome, Context.Cadence, Context.Options);
            var replica = new Replica(welcome, Context.Types, cadence, options.MaxStateBytes);
            if (options.PlaybackWindow > TimeSpan.Zero)
            {
                replica.KeptFrames = cadence.Frames(options.PlaybackWindow.TotalMilliseconds) + 1;
            }
            var uplink = new Uplink(welcome.MaxDatagram, cadence.TickRate, Send);
            return (replica, uplink, new MessageSender(replica.In.Length, uplink), new Sync(cadence));
        }

        private void Send(Writer packet)
        {
            if (Ended != null) return;
            Context.Traffic.BytesSent += packet.Length;
            Conn.Send(packet.Span);
        }

        private void Decode(ReadOnlySpan<byte> payload, double at)
        {
            Context.Traffic.BytesReceived += payload.Length;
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
