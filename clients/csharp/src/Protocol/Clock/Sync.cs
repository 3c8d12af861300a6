#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// Estimates from the arrival of frames what tick it is on the server. Its results are in ticks. A frame's offset
    /// is the local time of its arrival less its tick. That is a base, which stalls and changes of route shift for
    /// good, plus jitter, which passes. The base is the lowest offset of late, so a bunch of packets leaves it alone:
    /// the last of them was hardly held.
    /// </summary>
    internal sealed class Sync
    {
        /// <summary>
        /// Packets that all come later for this long show a new delay, as after a stall or a change of route.
        /// </summary>
        private const double ShiftMs = 200;

        /// <summary>A shift that is small beside the jitter takes this long to show.</summary>
        private const double BaseMemoryMs = 1500;

        private const int MaxArrivals = 512;

        /// <summary>
        /// A late packet counts as jitter only if the delay then comes back to within this of what it was.
        /// </summary>
        private const double SmallShiftMs = 50;

        private readonly Cadence cadence;
        private readonly Jitter lateness;

        /// <summary>Each has the base from before it came.</summary>
        private readonly List<(double At, double Offset, double Base)> arrivals = new(MaxArrivals + 1);

        /// <summary>How many of them have had their jitter noted.</summary>
        private int judged;

        /// <summary>Local time runs at the server's speed. It was local at localAt.</summary>
        private double local, localAt;

        private double baseOffset, newestOffset;
        private long newestFrame;

        public Sync(Cadence cadence) => (this.cadence, lateness) = (cadence, new Jitter(cadence));

        /// <summary>The share of its tick rate at which the server runs.</summary>
        public double Speed { get; private set; } = 1;

        /// <summary>How much later than usual a slow frame arrives.</summary>
        public double Jitter => MostJitter - Speed * lateness.Median;

        /// <summary>How much later the newest frame came than Covered allows for.</summary>
        public double Overdue => Math.Max(newestOffset - baseOffset - MostJitter, 0);

        private double MostJitter => Speed * lateness.Most;

        public void SetSpeed(double speed, double at)
        {
            if (speed != Speed) (local, localAt, Speed) = (LocalTime(at), at, speed);
        }

        /// <summary>Returns how many ticks the server runs in a time.</summary>
        public double Ticks(double ms) => Speed * cadence.Ticks(ms);

        public void Observe(long frame, double at)
        {
            double offset = LocalTime(at) - cadence.Tick(frame);
            if (arrivals.Count == 0) baseOffset = offset;
            if (frame > newestFrame) (newestFrame, newestOffset) = (frame, offset);
            arrivals.Add((at, offset, baseOffset));
            Judge(at);
            int old = Math.Max(LastBefore(at - BaseMemoryMs), arrivals.Count - MaxArrivals);
            arrivals.RemoveRange(0, old);
            judged = Math.Max(judged - old, 0);
            baseOffset = Math.Max(LowestOffset(0), LowestOffset(LastBefore(at - ShiftMs)) - MostJitter / 2);
        }

        public double Present(double now, double roundTrip) =>
            LocalTime(now) - baseOffset - Speed * lateness.Median + Ticks(roundTrip / 2);

        /// <summary>
        /// The latest time for which the frames on both sides have very likely arrived. Loss adds up to two frames.
        /// </summary>
        public double Covered(double now, double loss)
        {
            double frames = 1.1 + Math.Min(Math.Sqrt(100 * loss), 2);
            return LocalTime(now) - baseOffset - MostJitter - frames * cadence.Tick(1);
        }

        private double LocalTime(double at) => local + Ticks(at - localAt);

        /// <summary>Returns the index of the last arrival before a time, or 0.</summary>
        private int LastBefore(double time)
        {
            int i = arrivals.Count - 1;
            while (i > 0 && arrivals[i].At >= time) i--;
            return i;
        }

        private double LowestOffset(int from)
        {
            double lowest = double.PositiveInfinity;
            for (int i = from; i < arrivals.Count; i++) lowest = Math.Min(lowest, arrivals[i].Offset);
            return lowest;
        }

        /// <summary>
        /// Notes the jitter of the arrivals that are old enough for later ones to tell it from a shift.
        /// </summary>
        private void Judge(double now)
        {
            for (; arrivals[judged].At < now - ShiftMs; judged++)
            {
                var (at, offset, before) = arrivals[judged];
                double after = LowestOffset(judged);
                bool passed = after - before < Ticks(SmallShiftMs);
                lateness.Add(at, passed ? Math.Max(offset - Math.Max(before, after), 0) / Speed : 0);
            }
        }
    }
}
