// Acks and reliable streams over datagrams that may be lost, repeated or reordered. All acks that name one packet say
// the same, so both ends agree on what the server knows. Start at Receiver, then read Stream.cs.

#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Records which of the server's packets have come, and in what order.</summary>
    internal class Receiver
    {
        /// <summary>How far a sender may run ahead of its basis.</summary>
        public const int Window = 512;

        /// <summary>Enough packets for any that a sender may still name.</summary>
        protected const int Memory = 2 * Window;

        /// <summary>The arrival of a packet that has not come.</summary>
        protected const long Never = long.MaxValue;

        /// <summary>How many later packets may overtake one before it is lost for good.</summary>
        private const int LateLimit = 64;

        private const int MaxMissingBytes = (Window + LateLimit) / 8;
        private const double LossWeight = 1.0 / 200;

        private readonly (long Seq, long Arrival)[] packets = new (long, long)[Memory];

        private readonly byte[] ack = new byte[4 + MaxMissingBytes];
        private long count, highestBasis;
        private double newestAt, missed;
        public long Newest { get; private set; }

        /// <summary>The recent share of packets that never came.</summary>
        public double Loss => Math.Max(missed, 0);

        /// <summary>Describes what had come when the newest packet did. It is valid until the next call.</summary>
        public ReadOnlySpan<byte> Ack(double now)
        {
            Array.Clear(ack, 0, ack.Length);
            (ack[0], ack[1], ack[2]) = ((byte)Newest, (byte)(Newest >> 8), (byte)Util.Clamp(now - newestAt, 0, 255));
            long asOf = ArrivalOf(Newest);
            long oldest = Math.Max(Math.Max(highestBasis - LateLimit + 1, Newest - 8 * MaxMissingBytes), 1);
            for (int i = 0; Newest - 1 - i >= oldest; i++)
            {
                if (ArrivalOf(Newest - 1 - i) <= asOf) continue;
                ack[4 + (i >> 3)] |= (byte)(1 << (i & 7));
                ack[3] = (byte)((i >> 3) + 1);
            }
            return ack.AsSpan(0, 4 + ack[3]);
        }

        protected long ArrivalOf(long seq)
        {
            if (seq == 0) return 0;
            return seq > 0 && packets[seq % Memory].Seq == seq ? packets[seq % Memory].Arrival : Never;
        }

        protected bool Wants(long seq) => ArrivalOf(seq) == Never && seq > Newest - LateLimit;

        protected long Accept(long seq, long basis, double at)
        {
            packets[seq % Memory] = (seq, ++count);
            highestBasis = Math.Max(highestBasis, basis);
            if (seq < Newest)
            {
                missed -= LossWeight; // it was counted as lost
            }
            else
            {
                // An outage is not the kind of loss that more delay would bridge.
                missed += LossWeight * (Math.Min(seq - Newest - 1, 8) - missed);
                (Newest, newestAt) = (seq, at);
            }
            return count;
        }
    }
}
