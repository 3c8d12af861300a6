#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// Estimates how late packets come, in ticks at full speed. Bunches are too rare for a percentile to show, so it
    /// goes by the highest peak of late, as far as the second highest bears that out: one hitch buys no delay.
    /// </summary>
    internal sealed class Jitter
    {
        public double Most, Median;
        private const double PeakMemoryMs = 12_000;

        /// <summary>Late packets that are closer together than this are one peak.</summary>
        private const double PeakWidthMs = 300;

        private const double MaxJitterMs = 500;

        /// <summary>
        /// The estimate falls by this much of the time that passes, so that the picture speeds up too little to notice.
        /// </summary>
        private const double Fall = 0.05;

        private readonly List<(double At, double Late)> peaks = new((int)(PeakMemoryMs / PeakWidthMs) + 2);

        private readonly Cadence cadence;
        private double last;

        public Jitter(Cadence cadence) => this.cadence = cadence;

        public void Add(double at, double late)
        {
            while (peaks.Count > 0 && at - peaks[0].At > PeakMemoryMs) peaks.RemoveAt(0);
            if (peaks.Count == 0 || at - peaks[^1].At > PeakWidthMs) peaks.Add((at, late));
            else if (late > peaks[^1].Late) peaks[^1] = (at, late);
            double highest = 0, second = 0;
            foreach (var peak in peaks)
            {
                second = Math.Max(second, Math.Min(highest, peak.Late));
                highest = Math.Max(highest, peak.Late);
            }
            double fallen = Most - Fall * cadence.Ticks(Math.Max(at - last, 0));
            Most = Math.Max(Math.Min(Math.Min(highest, 1.5 * second), cadence.Ticks(MaxJitterMs)), fallen);
            last = at;
            // Small steps towards each sample settle on the median.
            double step = Most / 64;
            Median = Util.Clamp(Median + Util.Clamp(late - Median, -step, step), 0, Most);
        }
    }
}
