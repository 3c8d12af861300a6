#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Motion at a steady rate, from one time to another and still after that.</summary>
    internal struct Trajectory
    {
        public readonly double[] Origin;
        public double End;

        /// <summary>
        /// A velocity taken from two samples is trusted for this many times the gap between them, or the minimum if
        /// longer.
        /// </summary>
        private const int CoastGaps = 8;

        private const double MinCoastSeconds = 0.25;
        private readonly double[] rate;
        private double start;

        public Trajectory(int poseLength) =>
            (Origin, rate, start, End) = (new double[poseLength], new double[poseLength], 0, 0);

        public readonly void At(Layout layout, double[] result, double time) =>
            Pose.Move(layout, result, Origin, rate, Util.Clamp(time, start, End) - start);

        /// <summary>Stays at the origin from a tick on.</summary>
        public void Hold(double tick)
        {
            start = End = tick;
            for (int i = 0; i < rate.Length; i++) rate[i] = 0;
        }

        /// <summary>Leaves the trajectory at a time, and heads straight for a pose at a later tick.</summary>
        public void Steer(Layout layout, double time, double[] to, double tick)
        {
            if (time > start) At(layout, Origin, time);
            (start, End) = (time, tick);
            Pose.Between(layout, rate, Origin, to, 1 / (tick - time));
        }

        /// <summary>
        /// Follows Hold. Positions and rotations keep their velocity since any pose before, a gap of ticks earlier.
        /// </summary>
        public void Coast(Layout layout, int tickRate, double limit, double[]? before, double gap)
        {
            if (before != null)
            {
                Pose.Between(layout, rate, before, Origin, 1 / gap);
                foreach (Motion motion in layout.Motions)
                {
                    FloatCodec codec = motion.Floats;
                    if (!codec.IsAngle && !codec.IsRotation && motion != layout.Position)
                    {
                        Array.Clear(rate, motion.Pose, codec.Dims);
                    }
                }
                End += Math.Min(limit, Math.Max(CoastGaps * gap, MinCoastSeconds * tickRate));
            }
            if (layout.Position is Motion position && layout.Velocity is Motion velocity)
            {
                int dims = Math.Min(position.Floats.Dims, velocity.Floats.Dims);
                for (int d = 0; d < dims; d++) rate[position.Pose + d] = Origin[velocity.Pose + d] / tickRate;
                End = start + limit;
            }
        }
    }

    /// <summary>Hides a correction behind an offset that shrinks to nothing over a time.</summary>
    internal struct Fade
    {
        public readonly double[] Offset;
        public double Start, End;

        public Fade(int poseLength) => (Offset, Start, End) = (new double[poseLength], 0, 0);

        /// <summary>Starts from one pose where another is due.</summary>
        public void Begin(Layout layout, double[] due, double[] drawn, double start, double end)
        {
            Pose.Between(layout, Offset, due, drawn);
            (Start, End) = (start, end);
        }

        public readonly void Apply(Layout layout, double[] pose, double time)
        {
            if (time < End) Pose.Move(layout, pose, pose, Offset, (End - time) / (End - Start));
        }
    }
}
