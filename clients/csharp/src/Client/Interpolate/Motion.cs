#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Sets the trajectories of entities from their samples.</summary>
    internal sealed class Planner
    {
        /// <summary>A correction fades over the gap between the samples that caused it, within these bounds.</summary>
        public const double MinFadeMs = 100, MaxFadeMs = 600;

        private Cadence cadence;
        private double[] pose, scratch;
        private Trajectory course;

        public Planner(Cadence cadence, int poseLength) =>
            (this.cadence, pose, scratch, course) =
                (cadence, new double[poseLength], new double[poseLength], new Trajectory(poseLength));

        /// <summary>Takes another server's rates, and the length of its longest pose.</summary>
        public void Bind(Cadence rates, int poseLength) =>
            (cadence, pose, scratch, course) =
                (rates, new double[poseLength], new double[poseLength], new Trajectory(poseLength));

        /// <summary>Returns the pose on an entity's trajectory, faded. It is valid until the next call.</summary>
        public double[] PoseAt(RenderedEntity entity, double time)
        {
            entity.Trajectory.At(entity.Layout, pose, time);
            entity.Fade.Apply(entity.Layout, pose, time);
            return pose;
        }

        /// <summary>
        /// Returns where the sample at an index would be in a frame, if it were the newest. It is valid until the next
        /// call.
        /// </summary>
        public double[] SampledPose(Appearance source, int index, long frame)
        {
            source.ReadPose(index, course.Origin);
            course.Hold(source.Samples[index].Tick);
            Coast(source, index, ref course);
            course.At(source.Samples[index].Header.Layout, course.Origin, cadence.Tick(frame));
            return course.Origin;
        }

        /// <summary>Sets the trajectory for a time at which the sample at an index is the latest.</summary>
        public void Plan(RenderedEntity entity, int index, double time)
        {
            Appearance source = entity.Source;
            bool hasNext = index + 1 < source.Count;
            ref readonly Sample sample = ref source.Samples[index];
            ref readonly Sample next = ref source.Samples[hasNext ? index + 1 : index];
            Layout layout = sample.Header.Layout;
            entity.BeforeFrame = sample.Frame;
            entity.NextFrame = hasNext ? next.Frame : long.MaxValue;
            entity.Until = hasNext ? next.Tick : double.PositiveInfinity;
            source.ReadPose(index, entity.Trajectory.Origin);
            entity.Trajectory.Hold(sample.Tick);
            bool continuous = hasNext && next.Header.Layout == layout
                && source.JumpsAt(index) == source.JumpsAt(index + 1);
            bool blends = continuous && entity.View.Smoothing != Smoothing.Snap;
            if (!blends || next.Onset != 0) entity.BeforeFrame = Coast(source, index, ref entity.Trajectory);
            if (!blends) return;
            long turn = OnsetTick(source, index + 1);
            if (next.Onset != 0 && time < turn) entity.Until = turn;
            else entity.Trajectory.Steer(layout, turn, source.ReadPose(index + 1, scratch), next.Tick);
        }

        /// <summary>
        /// Hides the difference between what was drawn at a time and what would have been, had the samples come in
        /// time.
        /// </summary>
        public void Correct(RenderedEntity entity, double then)
        {
            var (source, layout) = (entity.Source, entity.Layout);
            int index = source.Search(cadence.Frame(then));
            if (index < 0 || entity.View.Smoothing == Smoothing.Snap) return;
            if (source.Samples[index].Header.Layout != layout || source.JumpsAt(index) != entity.Jumps) return;
            Plan(entity, index, then);
            entity.Trajectory.At(layout, pose, then);
            Pose.Between(layout, scratch, pose, entity.Drawn);
            if (!Pose.Exceeds(layout, scratch, 1e-9)) return;
            long gap = source.Count > 1 ? source.Newest.Tick - OnsetTick(source, source.Count - 1) : 0;
            entity.Fade.Begin(layout, pose, entity.Drawn, then,
                then + Util.Clamp(gap, cadence.Ticks(MinFadeMs), cadence.Ticks(MaxFadeMs)));
        }

        /// <summary>
        /// Returns the tick from which an entity heads for the sample at an index, which is not its first.
        /// </summary>
        private long OnsetTick(Appearance source, int index)
        {
            ref readonly Sample sample = ref source.Samples[index];
            long before = source.Samples[index - 1].Tick;
            return sample.Onset != 0 ? Math.Max(cadence.Tick(sample.Frame - sample.Onset), before) : before;
        }

        /// <summary>
        /// Extrapolates a trajectory that holds a sample. It returns the frame of the one before, if that is usable.
        /// </summary>
        private long Coast(Appearance source, int index, ref Trajectory trajectory)
        {
            EntityType type = source.Type!;
            Smoothing smoothing = source.Rendered?.View.Smoothing ?? type.Description.Smoothing;
            ref readonly Sample sample = ref source.Samples[index];
            ref readonly Sample before = ref source.Samples[Math.Max(index - 1, 0)];
            bool usable = index > 0 && before.Frame >= sample.Header.OldestBaseline;
            if (smoothing == Smoothing.Extrapolate && !source.RestsAt(index))
            {
                long gap = usable && source.JumpsAt(index - 1) == source.JumpsAt(index) ? sample.Tick - before.Tick : 0;
                double[]? earlier = gap != 0 ? source.ReadPose(index - 1, scratch) : null;
                trajectory.Coast(
                    sample.Header.Layout, cadence.TickRate, type.CoastSeconds * cadence.TickRate, earlier, gap);
            }
            return usable ? before.Frame : 0;
        }
    }
}
