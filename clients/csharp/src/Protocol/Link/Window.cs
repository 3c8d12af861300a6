#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// The congestion window of a client's messages. It grows by a quarter in a round trip that filled it, and loses a
    /// third in one in which a queue overflowed. Delay alone may be a longer route, and light loss alone may be random.
    /// </summary>
    internal sealed class CongestionWindow
    {
        public double Bytes = 2 * MinWindow;
        public int InFlight;

        /// <summary>In bytes. Much loss is not congestion, so the minimum is generous.</summary>
        private const int MinWindow = 32 * Streams.SegmentBytes, MaxWindow = 1024 * Streams.SegmentBytes;

        /// <summary>Delay beyond this, and beyond half the shortest round trip, may be a queue.</summary>
        private const double QueueMs = 80;

        /// <summary>
        /// A queue that is too short to show as delay shows as this much loss, in at least RoundPackets.
        /// </summary>
        private const double HeavyLoss = 0.4;

        private const int RoundPackets = 24;
        private double shortestTrip = double.PositiveInfinity;

        private (long End, int Packets, int Lost, double ShortestTrip) round = (0, 0, 0, double.PositiveInfinity);

        public void Measure(double trip)
        {
            shortestTrip = Math.Min(shortestTrip, trip);
            round.ShortestTrip = Math.Min(round.ShortestTrip, trip);
        }

        /// <summary>Takes the fate of packet seq. The newest that was sent is last.</summary>
        public void Settle(long seq, long last, int bytes, bool arrived)
        {
            if (arrived && 2 * InFlight > Bytes) Bytes = Math.Min(Bytes + bytes / 4.0, MaxWindow);
            InFlight -= bytes;
            round.Packets++;
            if (!arrived) round.Lost++;
            if (seq <= round.End || double.IsInfinity(round.ShortestTrip)) return;
            bool queued = round.ShortestTrip > 1.5 * shortestTrip + QueueMs;
            if (!queued && round.Packets < RoundPackets) return;
            if (round.Lost > (queued ? 0 : HeavyLoss * round.Packets))
            {
                // If the smallest window has not shortened the delay, it is the route's.
                if (Bytes < 1.5 * MinWindow) shortestTrip = round.ShortestTrip;
                Bytes = Math.Max(2 * Bytes / 3, MinWindow);
            }
            round = (last, 0, 0, double.PositiveInfinity);
        }
    }
}
