#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Where each flag's probabilities, and each count's ten, lie in a model.</summary>
    internal static class Prob
    {
        public const int Extras = 0, Segment = 1, Arrival = 2, Resumes = 3, Known = 4, Period = 5;
        public const int FirstException = 6, LaterException = 7, Ops = 8, Seq = 32, Frame = 42, Age = 52, Id =
            62, Length = 72;
    }

    internal struct Status
    {
        public int RoundTrip, InputMargin, PressesRun, Guesses, Predicted, Round;
        private int flags;
        public readonly bool Loaded => (flags & 1) != 0;
        public readonly bool Paused => (flags & 2) != 0;

        /// <summary>Whether the server has the session's secret.</summary>
        public readonly bool Resumable => (flags & 4) != 0;

        /// <summary>
        /// The share of its tick rate at which the server runs. The slowdown lies above the flags, in 256ths.
        /// </summary>
        public readonly double Speed => 1 - (flags >> 3) / 256.0;

        public void ReadChanges(RangeDecoder from)
        {
            int Read(int was, int bits) => from.Bits(1) == 1 ? from.Bits(bits) : was;
            RoundTrip = Read(RoundTrip, 16);
            InputMargin = Read(InputMargin, 8);
            PressesRun = Read(PressesRun, 8);
            Guesses = Read(Guesses, 8);
            Predicted = Read(Predicted, 16);
            Round = Read(Round, 8);
            flags = Read(flags, 11);
        }
    }

    /// <summary>
    /// With the probabilities, the state that a packet is coded with. Each starts from the one that its basis ended
    /// with.
    /// </summary>
    internal struct Model
    {
        /// <summary>The means of the Rice codes.</summary>
        public int ArrivalSkip, Skip;

        public long Frame;
        public Status Status;
    }

    /// <summary>The packet being read.</summary>
    internal sealed class Packet
    {
        public readonly RangeDecoder From = new();
        public readonly ushort[] Probs = new ushort[Prob.Length];
        public readonly Writer MessageAck = new(256);
        public Model Model;
        public long Seq, BasisFrame;

        /// <summary>
        /// This packet's arrival, and that of its basis: what came no later is what the server built on.
        /// </summary>
        public long Arrival, Known;

        /// <summary>Whether it is the first of its frame to arrive.</summary>
        public bool Fresh;

        public long Frame => Model.Frame;

        public bool Flag(int prob) => From.Flag(Probs, prob);

        /// <summary>The greatest count of slots that 16 bits hold says that the count follows in 24.</summary>
        public int Widen(int slots) => slots == 0xffff ? From.Bits(24) : slots;
    }

    /// <summary>
    /// Reads the headers of the server's packets, and keeps the model of each for those that build on it.
    /// </summary>
    internal sealed class PacketReader : Receiver
    {
        private const int BasisCodes = 2047;

        /// <summary>
        /// A packet whose basis is this much older than one already seen is dropped. That bounds what must be kept.
        /// </summary>
        private const double LateBasisMs = 500;

        /// <summary>By packet, and after those the model of packet 0.</summary>
        private readonly Model[] models = new Model[Memory + 1];

        private readonly ushort[] probs = new ushort[(Memory + 1) * Prob.Length];
        private readonly long[] framesSeen = new long[64];
        private readonly Cadence cadence;
        private long oldestBasis;

        public PacketReader(Cadence cadence)
        {
            this.cadence = cadence;
            models[Memory] = new Model { ArrivalSkip = 8, Skip = 32 };
            Span<ushort> first = ProbsOf(0);
            first.Fill(32768);
            first[..Prob.Known].Fill(4096);
            first[Prob.Known] = 61440;
        }

        /// <summary>The earliest known arrival that a future packet can have.</summary>
        public long Horizon { get; private set; }

        /// <summary>
        /// Reads a packet up to its segments. It returns false for a duplicate or a late one, and throws a disconnect.
        /// </summary>
        public bool Read(ReadOnlySpan<byte> data, double at, Packet packet)
        {
            RangeDecoder from = packet.From.Start(data);
            int code = from.Bits(11);
            if (code == BasisCodes) throw new DisconnectException(Util.ToText(from.Bytes(from.Bits(8))));
            long basis = Newest - Util.Mod(Newest - code, BasisCodes);
            packet.Known = ArrivalOf(basis);
            if (packet.Known == Never || basis < oldestBasis) return false;
            packet.Model = models[IndexOf(basis)];
            packet.BasisFrame = packet.Frame;
            ProbsOf(basis).CopyTo(packet.Probs);
            long ahead = from.Count(packet.Probs, Prob.Seq) + 1;
            long frame = packet.Model.Frame += ahead + Util.Unzig(from.Long(packet.Probs, Prob.Frame));
            if (ahead > Window || frame < Math.Max(packet.BasisFrame, 1) || frame > Wire.MaxFrame)
            {
                throw ProtocolException.Malformed("its header is out of range");
            }
            packet.Seq = basis + ahead;
            if (!Wants(packet.Seq)) return false;
            packet.MessageAck.Clear();
            if (packet.Flag(Prob.Extras))
            {
                packet.Model.Status.ReadChanges(from);
                for (int left = from.Bits(1) == 1 ? from.Bits(7) : 0; left > 0; left--)
                {
                    packet.MessageAck.Bits((uint)from.Bits(8), 8);
                }
            }
            ForgetBases(basis, packet.BasisFrame);
            packet.Fresh = framesSeen[frame % framesSeen.Length] != frame;
            framesSeen[frame % framesSeen.Length] = frame;
            packet.Arrival = Accept(packet.Seq, basis, at);
            return true;
        }

        /// <summary>Keeps the model that a packet has ended with.</summary>
        public void End(Packet packet)
        {
            models[IndexOf(packet.Seq)] = packet.Model;
            packet.Probs.AsSpan().CopyTo(ProbsOf(packet.Seq));
        }

        private static int IndexOf(long seq) => seq == 0 ? Memory : (int)(seq % Memory);

        private Span<ushort> ProbsOf(long seq) => probs.AsSpan(IndexOf(seq) * Prob.Length, Prob.Length);

        private void ForgetBases(long basis, long basisFrame)
        {
            long oldestFrame = basisFrame - cadence.Frames(LateBasisMs) - 1;
            bool Usable(long seq) =>
                ArrivalOf(seq) != Never && models[IndexOf(seq)].Frame >= oldestFrame && basis - seq < Window / 2;
            while (oldestBasis < basis && !Usable(oldestBasis)) oldestBasis++;
            // A packet that was overtaken never becomes a basis, and arrived after some that may.
            Horizon = Never;
            for (long seq = oldestBasis; seq <= basis; seq++) Horizon = Math.Min(Horizon, ArrivalOf(seq));
        }
    }
}
