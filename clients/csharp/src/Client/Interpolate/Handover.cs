#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    internal sealed class Handover
    {
        public readonly RenderedEntity Entity;
        public readonly double[] Offset;

        /// <summary>The ticks between the two timelines, or 0 if they are the same.</summary>
        public double Lead;

        /// <summary>
        /// Until the end of its first draw, where the entity would have been without the change: at a pose within a
        /// parent.
        /// </summary>
        public (Layout Layout, double[] Pose, RenderedEntity? Parent)? Pending;

        /// <summary>How much of the offset is left.</summary>
        public double Share;

        /// <summary>
        /// In the world: the entity's last position without the offset, its latest moves, and the whole offset.
        /// </summary>
        public Vector Position, Heading, Shift;

        public double Waited;

        public Handover(RenderedEntity entity) => (Entity, Offset) = (entity, new double[entity.Type.PoseLength]);
    }

    /// <summary>
    /// Hides each change in what moves an entity: the timeline, prediction, the game, or a parent. The entity starts
    /// from where it was on screen, and that offset shrinks to nothing. What a client controls is ahead of the render
    /// time, so on its way back to the timeline it is ahead of where it should be. Fading that out in a set time would
    /// move it backwards. So the offset then shrinks only as the entity moves.
    /// </summary>
    internal sealed class Handovers
    {
        /// <summary>How many ticks ahead of the render time the controlled entities are.</summary>
        public double Lead;

        /// <summary>
        /// An entity makes up an offset by moving this much faster or slower than it otherwise would.
        /// </summary>
        private const double CatchUp = 0.5;

        /// <summary>
        /// One that is ahead, and has stopped, waits this much longer than the lead for its motion to go on.
        /// </summary>
        private const double ExtraPatienceMs = 400;

        /// <summary>Those that have ended stay until the next draw.</summary>
        private readonly List<Handover> all = new();

        private readonly Dictionary<RenderedEntity, (RenderedEntity?, Transform)> former = new();

        private readonly List<(Handover, Transform)> starting = new();

        private readonly Scene scene;
        private readonly Hierarchy hierarchy;
        private readonly Cadence cadence;
        private double[] shown;

        public Handovers(Scene scene, Hierarchy hierarchy, Cadence cadence, int poseLength) =>
            (this.scene, this.hierarchy, this.cadence, shown) = (scene, hierarchy, cadence, new double[poseLength]);

        public bool Idle => all.Count == 0;

        /// <summary>Reports whether the next draw will hide a jump of an entity's pose.</summary>
        public static bool IsPending(RenderedEntity entity) => entity.Handover?.Pending != null;

        /// <summary>Takes the length of another server's longest pose.</summary>
        public void Bind(int poseLength) => shown = new double[poseLength];

        /// <summary>Notes where an entity would be without a change.</summary>
        public void Begin(RenderedEntity entity, RenderedEntity? parent, double[] at)
        {
            double lead = entity.Released || entity.CarriedByControl || parent?.CarriedByControl == true ? Lead : 0;
            if (lead == 0 && entity.View.Smoothing == Smoothing.Snap && entity.Handover == null) return;
            if (entity.Handover == null) all.Add(entity.Handover = new Handover(entity));
            Handover handover = entity.Handover;
            handover.Lead = Math.Max(handover.Lead, lead);
            if (handover.Pending != null) return;
            double[] pose = (double[])at.Clone();
            Pose.Move(entity.Layout, pose, pose, handover.Offset, handover.Share);
            handover.Pending = (entity.Layout, pose, parent);
        }

        /// <summary>Lets an entity jump to where it should be.</summary>
        public void End(RenderedEntity entity)
        {
            if (entity.Handover == null) return;
            entity.Handover = null;
            entity.Layout.SetPose(entity.Value, entity.Drawn);
            scene.MarkMoved(entity);
        }

        /// <summary>Ends a pending handover by making the pose on screen the entity's own.</summary>
        public void KeepPose(RenderedEntity entity)
        {
            FindFormer();
            StartPose(entity.Handover!, RenderedEntity.World(entity, former), entity.Drawn);
            End(entity);
        }

        /// <summary>
        /// Adds the offsets to what has been drawn, parents first. The replica's drawn frame is still that of the last
        /// draw.
        /// </summary>
        public void Draw(double elapsed, Replica replica)
        {
            if (Idle) return;
            all.RemoveAll(handover => handover.Entity.Gone || handover.Entity.Handover != handover);
            all.Sort((a, b) => a.Entity.Depth - b.Entity.Depth);
            foreach (Handover handover in all)
            {
                if (handover.Pending != null) continue;
                Shrink(handover, elapsed);
                DrawOffset(handover);
            }
            FindFormer();
            foreach (Handover handover in all)
            {
                if (handover.Pending != null) starting.Add((handover, RenderedEntity.World(handover.Entity, former)));
            }
            foreach (var (handover, world) in starting) Measure(handover, world, replica);
            starting.Clear();
            former.Clear();
        }

        /// <summary>
        /// Sets those of a pose's motions that were on screen before a pending handover, within the present parent.
        /// </summary>
        private static void StartPose(Handover handover, Transform world, double[] at)
        {
            var (entity, (layout, pose, _)) = (handover.Entity, handover.Pending!.Value);
            Pose.CopyMotions(entity.Layout, at, layout, pose);
            if (entity.Type.Attachable) world.Within(RenderedEntity.World(entity.Parent)).Write(entity.Layout, at);
        }

        private static Vector PositionWithoutOffset(RenderedEntity entity)
        {
            entity.Layout.SetPose(entity.Value, entity.Drawn);
            return RenderedEntity.World(entity).Pos;
        }

        private void FindFormer()
        {
            former.Clear();
            foreach (Handover handover in all)
            {
                if (handover.Entity.Handover != handover || handover.Pending is not { } start) continue;
                former[handover.Entity] = (start.Parent, Transform.Of(start.Layout, start.Pose));
            }
        }

        /// <summary>Works out the offset of a pending handover, and draws it.</summary>
        private void Measure(Handover handover, Transform world, Replica replica)
        {
            RenderedEntity entity = handover.Entity;
            double[] start = entity.CopyDrawn();
            StartPose(handover, world, start);
            Pose.Between(entity.Layout, handover.Offset, entity.Drawn, start);
            (handover.Pending, handover.Share, handover.Waited) = (null, 1, 0);
            handover.Position = PositionWithoutOffset(entity);
            // It may be pausing already, as a delegated entity does until its client has heard of a new parent.
            handover.Heading = hierarchy.SampledPosition(entity.Source, replica.NewestFrame)
                - hierarchy.SampledPosition(entity.Source, replica.DrawnFrame - 2);
            DrawOffset(handover);
            handover.Shift = RenderedEntity.World(entity).Pos - handover.Position;
            // Perhaps only this client has seen it move.
            if (handover.Lead > 0 && !entity.Controlled && handover.Heading.Length == 0)
            {
                handover.Heading = handover.Shift;
            }
            // It may have been put somewhere, as in a hand, and is then not ahead.
            if (handover.Lead == 0 && handover.Shift.Length > handover.Heading.Length) handover.Shift = default;
        }

        private void Shrink(Handover handover, double elapsed)
        {
            RenderedEntity entity = handover.Entity;
            Vector position = PositionWithoutOffset(entity), step = position - handover.Position;
            handover.Position = position;
            // So that a small correction does not turn it.
            if (step.Length > 0) handover.Heading = step + handover.Heading * 0.75;
            double byTime = elapsed / Math.Max(handover.Lead, cadence.Ticks(Planner.MinFadeMs));
            if (handover.Shift.Dot(handover.Heading) <= 0)
            {
                handover.Share -= byTime;
                return;
            }
            // One that comes to rest waits where it is, and does not pass the stop.
            bool stops = !entity.Controlled && entity.Source.RestsAt(entity.Source.Count - 1);
            double byMotion = (stops ? 1 : CatchUp) * step.Length / handover.Shift.Length;
            handover.Waited = byMotion < byTime / 8 ? handover.Waited + elapsed : 0;
            bool endedUpBehind = handover.Waited > Lead + cadence.Ticks(ExtraPatienceMs);
            handover.Share -= endedUpBehind ? byTime : Math.Min(byMotion, byTime);
        }

        private void DrawOffset(Handover handover)
        {
            RenderedEntity entity = handover.Entity;
            if (handover.Share <= 0)
            {
                End(entity);
                return;
            }
            Pose.Move(entity.Layout, shown, entity.Drawn, handover.Offset, handover.Share);
            entity.Layout.SetPose(entity.Value, shown);
            scene.MarkMoved(entity);
        }
    }
}
