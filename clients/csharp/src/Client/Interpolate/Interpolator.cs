// Draws a replica at one render time into values. That time never runs backwards, and only entities that move or have
// new samples cost anything. Start at Interpolator.Draw; Motion.cs and Fields.cs write the values.

#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;

namespace Afterimage
{
    internal sealed class Interpolator : IListener
    {
        public readonly Scene Scene;
        public readonly Hierarchy Hierarchy;
        public readonly Handovers Handovers;
        private readonly Planner planner;
        private readonly List<RenderedEntity> entering = new();

        public Interpolator(Replica replica)
        {
            Replica = replica;
            Scene = new Scene(replica.Slots, replica.Types);
            planner = new Planner(Cadence, PoseLength);
            Hierarchy = new Hierarchy(Scene, planner);
            Handovers = new Handovers(Scene, Hierarchy, Cadence, PoseLength);
            replica.Listener = this;
        }

        public Replica Replica { get; private set; }
        public Cadence Cadence => Replica.Cadence;

        /// <summary>The render time of the last draw, in ticks.</summary>
        public double Time { get; private set; }

        /// <summary>Whether drawing later would change nothing.</summary>
        public bool Idle => Scene.Awake.Count == 0 && Handovers.Idle;

        private int PoseLength => Replica.Types.Select(type => type.PoseLength).Prepend(0).Max();

        public void Sampled(Appearance source, long frame)
        {
            if (source.Rendered == null)
            {
                if (source.Type == null || source.Retired || (source.Left != 0 && Cadence.Tick(source.Left) <= Time))
                {
                    return;
                }
                source.Rendered = new RenderedEntity(source, source.Type, Scene.ViewFor(source.Type.Name));
            }
            RenderedEntity entity = source.Rendered;
            // A sample beyond the one that the entity is heading for changes nothing yet.
            if (frame < entity.NextFrame && frame >= entity.BeforeFrame) entity.Stale = true;
            if (source.Left != 0) entity.View.AddDeparture(entity);
            Scene.Wake(entity);
        }

        public void Departed(Appearance source)
        {
            if (source.Rendered != null) Sampled(source, -1);
        }

        /// <summary>
        /// Draws a replica that will receive no more. Its entities have the ids that they had on another screen.
        /// </summary>
        public void PlayRecorded(Scene live)
        {
            Scene.PlayRecorded(live);
            foreach (Appearance source in Replica.Slots.All()) Sampled(source, 0);
        }

        /// <summary>
        /// Switches to another server's replica. An entity whose identity is there too carries on, and the rest leave.
        /// If the move is seamless, that server sends the changes of reliable fields from where the last one stopped.
        /// </summary>
        public void SwitchReplica(Replica replica, bool seamless)
        {
            long drawnFrame = replica.Cadence.Frame(Time);
            (Replica, replica.Listener, Scene.Slots) = (replica, this, replica.Slots);
            Scene.Bind(replica.Types);
            planner.Bind(Cadence, PoseLength);
            Handovers.Bind(PoseLength);
            foreach (RenderedEntity entity in Scene.Awake) entity.Gone |= entity.Id == 0;
            // A predicted spawn stays, for the next server to confirm or not.
            var onScreen =
                Scene.Views.SelectMany(view => view.All.Concat(view.Hidden)).Where(entity => entity.IsBorn).ToList();
            var byIdentity = new Dictionary<long, RenderedEntity>();
            foreach (RenderedEntity entity in onScreen)
            {
                (byIdentity[entity.Source.Identity], entity.Source.Left) = (entity, 1);
            }
            foreach (Appearance source in replica.Slots.All())
            {
                bool over = source.Left != 0 && source.Left <= drawnFrame;
                if (!over && byIdentity.TryGetValue(source.Identity, out var entity)
                    && entity.Type.Name == source.Type?.Name)
                {
                    byIdentity.Remove(source.Identity);
                    (entity.Source, source.Rendered, source.ShownAs) = (source, entity, entity.Id);
                }
                Sampled(source, 0);
            }
            foreach (RenderedEntity entity in onScreen)
            {
                if (entity.Source.Left != 1) ContinueFrom(entity, drawnFrame, seamless);
                else Scene.Exit(entity);
            }
            Scene.Referring.RemoveAll(entity => entity.Type.Codec.Size.Refs == 0);
        }

        /// <summary>Brings every value to a time, which must not be earlier than the last.</summary>
        public void Draw(double time)
        {
            long frame = Cadence.Frame(time);
            // Spawns and despawns come first, so that references resolve within one draw.
            EnterAndExit(frame);
            List<RenderedEntity> awake = Scene.Awake;
            int kept = 0;
            for (int i = 0; i < awake.Count; i++)
            {
                FetchAhead(awake, i, time);
                RenderedEntity entity = awake[i];
                if (entity.Gone || entity.Controlled) entity.Awake = false;
                else if (entity.Id != 0) DrawEntity(entity, time, frame);
                if (entity.Awake && kept++ != i) awake[kept - 1] = entity;
            }
            awake.Truncate(kept);
            Handovers.Draw(time - Time, Replica);
            (Time, Replica.DrawnFrame) = (time, frame);
            Hierarchy.MarkChildrenMoved();
            if (!Scene.Changed) return;
            Scene.Referring.RemoveAll(entity => entity.Gone);
            foreach (RenderedEntity entity in Scene.Referring) Fields.UpdateRefs(Scene, entity);
            Scene.Changed = false;
        }

        /// <summary>Follows a draw, and has the timeline make at once what is left of a correction.</summary>
        public void EndFade(RenderedEntity entity)
        {
            if (Time >= entity.Fade.End || entity.Controlled || entity.Gone) return;
            entity.Fade.End = 0;
            Pose.Copy(entity.Layout, entity.Drawn, planner.PoseAt(entity, Time));
            entity.Layout.SetPose(entity.Value, entity.Drawn);
            Scene.MarkMoved(entity);
        }

        /// <summary>Fetches what drawing the entities after one will need.</summary>
        [Conditional(Prefetch.Available)]
        private static void FetchAhead(List<RenderedEntity> entities, int i, double time)
        {
            const int Samples = 4;
            if (i + 3 * Prefetch.Ahead >= entities.Count) return;
            Prefetch.Bytes(entities[i + 3 * Prefetch.Ahead], RenderedEntity.OwnBytes);
            RenderedEntity later = entities[i + 2 * Prefetch.Ahead], next = entities[i + Prefetch.Ahead];
            // Its value and its poses were made one after another, and mostly stay so.
            Prefetch.Bytes(later.Value, 6 * Prefetch.Line);
            Prefetch.Bytes(later.Source, Appearance.OwnBytes);
            if (time >= next.Until) next.Source.Fetch(Samples);
        }

        /// <summary>Reports whether a departing entity may have changes still to show.</summary>
        private static bool AwaitsFields(RenderedEntity entity) =>
            entity.Reliable.Length > 0 && entity.IsBorn && !entity.FieldsClosed;

        /// <summary>Makes the samples of an entity's new appearance follow from what is on screen.</summary>
        private void ContinueFrom(RenderedEntity entity, long frame, bool seamless)
        {
            Appearance source = entity.Source;
            Sample sample = source.Samples[Math.Max(source.Search(frame), 0)];
            entity.Jumps = sample.Jumps;
            bool rebinds = entity.Type != source.Type;
            if (rebinds) Rebinding.Apply(Scene, entity, sample);
            entity.ReliableSince = 0;
            if (!seamless || rebinds || !entity.Type.SameAudience(sample.Header.Viewer, entity.Header.Viewer))
            {
                (entity.Reliable, entity.ReliableSince) = (source.ReliableLanes(sample), sample.Frame);
            }
            entity.ShownFrame = sample.Frame - 1;
            entity.FieldsFrame = entity.Confirmed = 0;
            (entity.FieldsClosed, entity.Stale) = (false, true);
            if (entity.Type.Attachable && !entity.Controlled) Hierarchy.Attach(entity, sample);
        }

        private void EnterAndExit(long frame)
        {
            foreach (RenderedEntity entity in Scene.Awake)
            {
                if (entity.Gone) continue;
                bool due = entity.HasLeft && (entity.Source.Left <= frame || entity.Controlled);
                if (due && (Scene.Recorded || !AwaitsFields(entity))) Scene.Exit(entity);
                else if (entity.Id == 0 && entity.Source.Samples[0].Frame <= frame) entering.Add(entity);
            }
            foreach (TypeView view in Scene.Views)
            {
                view.DropDeparted();
                if (Scene.Changed) view.All.RemoveAll(entity => entity.Gone);
            }
            int kept = 0;
            for (int i = 0; i < entering.Count; i++)
            {
                RenderedEntity entity = entering[i];
                if (entity.View.MustWait(entity)) continue;
                if (entity.Type.Attachable) entering[kept++] = entity;
                else Scene.Enter(entity);
            }
            entering.Truncate(kept);
            Hierarchy.Enter(entering, frame);
            entering.Clear();
        }

        private void DrawEntity(RenderedEntity entity, double time, long frame)
        {
            bool jumped = (entity.Stale || time >= entity.Until) && Replan(entity, time, frame);
            Layout layout = entity.Layout;
            if (Pose.Copy(layout, entity.Drawn, planner.PoseAt(entity, time)) || jumped)
            {
                layout.SetPose(entity.Value, entity.Drawn);
                Scene.MarkMoved(entity);
            }
            bool moving = entity.NextFrame != long.MaxValue || time < entity.Trajectory.End || time < entity.Fade.End;
            entity.Awake = moving || entity.Stale || entity.HasLeft;
        }

        /// <summary>Reports whether the value's pose must be written, even if what is drawn stays the same.</summary>
        private bool Replan(RenderedEntity entity, double time, long frame)
        {
            int index = NextShown(entity, time, frame);
            if (index < 0) return false;
            bool rewritten = entity.Rewritten, jumped = Fields.ShowUpTo(Scene, entity, index);
            if (jumped) entity.Fade.End = 0;
            else if (entity.Stale) planner.Correct(entity, Time);
            planner.Plan(entity, index, time);
            entity.Stale = false;
            return jumped || rewritten;
        }

        /// <summary>
        /// Returns the index of the sample to show at a time. Samples do not blend across a change of parent, of layout
        /// or of control, so there it begins a handover. Until a new parent is on screen it returns -1: the trajectory
        /// stays.
        /// </summary>
        private int NextShown(RenderedEntity entity, double time, long frame)
        {
            var (source, parent) = (entity.Source, entity.Parent);
            int index = Math.Max(source.Search(frame), 0);
            if (frame < entity.Confirmed)
            {
                // A jump that it made while controlled is not taken back: it waits there.
                int last = source.Search(entity.Confirmed);
                if (last > index && source.JumpsAt(last) != source.JumpsAt(index)) index = last;
            }
            ref readonly Sample sample = ref source.Samples[index];
            bool blends = source.JumpsAt(index) == entity.Jumps && sample.Header.Layout == entity.Layout;
            if (entity.Unshown || (blends && !entity.Released)) return index;
            if (entity.Type.Attachable && !Hierarchy.Attach(entity, sample))
            {
                entity.Stale = true;
                return -1;
            }
            if (entity.TeleportsAt(sample)) Handovers.End(entity);
            else Handovers.Begin(entity, parent, planner.PoseAt(entity, time));
            return index;
        }
    }
}
