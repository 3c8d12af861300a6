// Writes a client's packets: an ack, then sections for inputs, states and messages. No packet passes maxDatagram, and
// each carries the ack. Start at Uplink: in each update call Begin, add what there is, and then Flush.

#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    internal static class Section
    {
        public const int Session = 0, Inputs = 1, Press = 2, State = 3, Messages = 4, Segment = 5, Unreliable = 6;
    }

    /// <summary>One packed input for one tick.</summary>
    internal class Input
    {
        public const int MaxBytes = 128, MaxRefs = 8;

        /// <summary>Bound how many drawn positions a press has, and the bytes of each.</summary>
        public const int MaxDrawn = 4, DrawnBytes = 15;

        public readonly Writer Packed = new();
        public readonly List<NetID> Refs = new();
        public long Tick;

        /// <summary>The server time that was on screen.</summary>
        public double View;

        /// <summary>How many ticks ahead of that the predicted entities were drawn.</summary>
        public double Lead;

        /// <summary>How far the view time is behind the tick, in 256ths.</summary>
        public uint ViewAge => (uint)Util.Clamp(Util.Round((Tick - View) * 256), 0, uint.MaxValue);

        public uint LeadSteps => (uint)Util.Clamp(Util.Round(Lead * 64), 0, ushort.MaxValue);

        public Writer Write(Writer to) => WriteValue(to.Varint(ViewAge).Varint(LeadSteps));

        /// <summary>Gives the view time a fixed width, so that its changes do not shift the value's bits.</summary>
        public Writer WriteRecord(Writer to) => WriteValue(to.Bits(ViewAge, 32).Bits(LeadSteps, 16));

        private Writer WriteValue(Writer to)
        {
            to.Varint(2 * Packed.Length + Math.Min(Refs.Count, 1)).Raw(Packed.Span);
            return Refs.Count > 0 ? Wire.WriteNetIDs(to, Refs) : to;
        }
    }

    internal sealed class Uplink
    {
        /// <summary>The most inputs in a section.</summary>
        public const int MaxRun = 64;

        private const int DataPacket = 0, DisconnectPacket = 1;

        /// <summary>The resolution of a state's time, in steps to the tick.</summary>
        private const int TimeSteps = 128;

        /// <summary>
        /// Messages and bare acks leave in at most this many updates a second. In the others they wait, and share a
        /// packet.
        /// </summary>
        private const int FlushRate = 250, FlushBurst = 8;

        /// <summary>The packets that messages leave to inputs and states.</summary>
        private const int InputReserve = 32;

        private readonly Writer head = new(128), packet = new(2 * Wire.MaxDatagram), section = new(Wire.MaxDatagram);
        private readonly Writer whole = new(Wire.MaxDatagram), record = new(256);
        private readonly DeltaWriter deltas = new();

        /// <summary>This keeps the client within what a server reads, whatever the game sends.</summary>
        private readonly PacketBucket packets;

        private readonly PacketBucket flushes = new(FlushRate, FlushBurst);
        private readonly int maxDatagram;
        private readonly Action<Writer> send;
        private bool mustAck, deferred;
        private double stateFloor;

        public Uplink(int maxDatagram, int tickRate, Action<Writer> send)
        {
            (this.maxDatagram, this.send) = (maxDatagram, send);
            packets = new PacketBucket(PacketBucket.ReadRate(tickRate) * 3 / 4, PacketBucket.ReadRate(tickRate) / 4);
        }

        /// <summary>Whether messages may have another packet.</summary>
        public bool Open => packets.Tokens >= InputReserve + 1;

        /// <summary>
        /// False once an update has used half of the packets at hand. The rest are for inputs and messages.
        /// </summary>
        public bool HasRoomForState => packets.Tokens > stateFloor;

        /// <summary>The bytes that the packet under way has left.</summary>
        public int Room => maxDatagram - packet.Length;

        /// <summary>Returns a client's last packet.</summary>
        public static byte[] Disconnect(string reason) =>
            new Writer().Varint(DisconnectPacket).Raw(Util.ToUtf8(reason, Wire.MaxReasonBytes)).Finish();

        /// <summary>Writes an entity's state as the server reads it.</summary>
        public static Writer PackState(Writer to, int[] row, byte[][] blobs)
        {
            foreach (int lane in row) to.Varint(Util.Zig(lane));
            foreach (byte[] blob in blobs) to.Bytes(blob);
            return to;
        }

        /// <summary>Returns whether this update may send its messages, or a bare ack. Call it once in each.</summary>
        public bool Admit(double now, bool hasMessages)
        {
            packets.Refill(now);
            flushes.Refill(now);
            bool wanted = hasMessages || (mustAck && packet.Length == head.Length);
            deferred = !(wanted && Open && flushes.Take());
            return !deferred;
        }

        /// <summary>With ackDue, a packet is sent even if no section is added.</summary>
        public void Begin(ReadOnlySpan<byte> ack, bool ackDue)
        {
            packet.Clear().Raw(head.Clear().Varint(DataPacket).Raw(ack).Span);
            mustAck |= ackDue;
            stateFloor = packets.Tokens / 2;
        }

        public void Add(Writer written)
        {
            if (written.Length > Room) Flush();
            packet.Raw(written.Span);
        }

        /// <summary>
        /// Sends the sections so far. An update's last call also sends a bare ack, if one is still due.
        /// </summary>
        public void Flush(bool last = false)
        {
            if (packet.Length == head.Length && !(last && mustAck && !deferred)) return;
            if (packets.Take()) send(packet); // else it is as if lost
            packet.Clear().Raw(head.Span);
            mustAck = false;
        }

        public void Session(ReadOnlySpan<byte> secret) => Add(section.Clear().Varint(Section.Session).Raw(secret));

        /// <summary>Adds the inputs of consecutive ticks, newest first, as many as fit a packet.</summary>
        public void Inputs(int type, Span<Input> run)
        {
            int room = maxDatagram - head.Length;
            if (InputsSection(type, run).Length > room)
            {
                int fits = 1, overflows = run.Length;
                while (overflows - fits > 1)
                {
                    int count = (fits + overflows + 1) >> 1;
                    if (InputsSection(type, run[..count]).Length > room) overflows = count;
                    else fits = count;
                }
                InputsSection(type, run[..fits]);
            }
            Add(section);
        }

        /// <summary>
        /// The press waited so many ticks on the client for its own. Each drawn position is within its entity's parent.
        /// </summary>
        public void Press(int type, long number, long waited, Input input, List<(int Slot, Vec3 Pos)> drawn)
        {
            section.Clear().Varint(Section.Press).Varint(number % 256 + 256 * Math.Clamp(waited, 0, (1 << 24) - 1));
            input.Write(section.Varint(type).Varint(input.Tick)).Varint(drawn.Count);
            static uint BitsOf(float v) => (uint)BitConverter.SingleToInt32Bits(v);
            foreach (var (slot, pos) in drawn)
            {
                section.Varint(slot).Bits(BitsOf(pos.X), 32).Bits(BitsOf(pos.Y), 32).Bits(BitsOf(pos.Z), 32);
            }
            Add(section);
        }

        /// <summary>The time is the server's tick at which the entity is to be in this state.</summary>
        public void State(NetID netID, long oldestBaseline, long seq, double time, ReadOnlySpan<byte> packed)
        {
            long steps = (long)(Math.Max(time, 0) * TimeSteps);
            section.Clear().Varint(Section.State).Varint(oldestBaseline).Varint(seq).Varint(steps / TimeSteps)
                .Varint(steps % TimeSteps);
            Add(netID.Write(section).Bytes(packed));
        }

        /// <summary>
        /// Has the newest input whole, and the others as differences unless they are shorter whole too.
        /// </summary>
        private Writer InputsSection(int type, Span<Input> run)
        {
            whole.Clear();
            deltas.Clear();
            foreach (Input input in run[1..]) input.Write(whole);
            foreach (Input input in run) deltas.Add(input.WriteRecord(record.Clear()).Span);
            var differences = deltas.Finish();
            bool deltaCoded = differences.Length < whole.Length;
            section.Clear().Varint(Section.Inputs).Varint(type).Varint(run[0].Tick)
                .Varint(2 * (run.Length - 1) + (deltaCoded ? 1 : 0));
            return run[0].Write(section).Raw(deltaCoded ? differences : whole.Span);
        }
    }
}
