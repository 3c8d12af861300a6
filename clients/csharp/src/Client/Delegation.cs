#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    internal sealed class Grant
    {
        public readonly Captured State = new();
        public readonly double[] Pose;

        /// <summary>It identifies the grant. Every correction starts a new one.</summary>
        public long OldestBaseline;

        public long Seq;

        /// <summary>
        /// After a change of hands the entity is ahead of the server's copy. That is sent with an offset, which fades,
        /// so that it catches up and does not leap.
        /// </summary>
        public Fade Fade;

        public Grant(int poseLength) => (Pose, Fade) = (new double[poseLength], new Fade(poseLength));
    }

    /// <summary>The client's side of the entities that the server has handed to it.</summary>
    internal sealed class Delegation
    {
        private readonly List<RenderedEntity> granted = new();
        private readonly Writer packed = new();
        private readonly Controller controller;
        private readonly Interpolator interpolator;
        private readonly Slew inputClock;
        private long sentTick;

        /// <summary>The first grant that found no room, and so goes first in the next tick.</summary>
        private int first;

        public Delegation(Controller controller, Slew inputClock) =>
            (this.controller, interpolator, this.inputClock) = (controller, controller.Interpolator, inputClock);

        public bool MovesAny => granted.Count > 0;

        /// <summary>Counts the ticks in which a grant found no room.</summary>
        public long Deferred { get; private set; }

        /// <summary>Takes what the game has changed in its copies since the last update.</summary>
        public void Collect()
        {
            foreach (RenderedEntity entity in granted) entity.Entry?.Transfer(entity.Value, FieldBinder.Pass.Store);
        }

        /// <summary>Starts and ends grants as the newest samples say.</summary>
        public void Follow()
        {
            foreach (RenderedEntity entity in granted)
            {
                if (entity.HasLeft || !entity.Source.Newest.Header.Delegated) Release(entity);
            }
            granted.RemoveAll(entity => entity.Grant == null);
            List<Appearance> delegated = interpolator.Replica.Delegated;
            delegated.RemoveAll(each =>
                !(each.ListedAsDelegated = each.Left == 0 && each.Rendered != null && each.Newest.Header.Delegated));
            foreach (Appearance source in delegated) Take(source.Rendered!);
        }

        /// <summary>
        /// Follows a move to another server. It keeps what that has delegated from the start, as the game has it, and
        /// gives up the rest: a server that has failed never revokes it.
        /// </summary>
        public void CarryOver(bool seamless)
        {
            foreach (RenderedEntity entity in granted)
            {
                Appearance source = entity.Source;
                RecordHeader header = source.Newest.Header;
                var grant = new Grant(entity.Type.PoseLength) { Seq = entity.Grant!.Seq };
                (entity.Grant, grant.OldestBaseline) = (grant, header.OldestBaseline);
                bool fromStart = header.Delegated && header.OldestBaseline == source.Born;
                if (!seamless || entity.HasLeft || !fromStart || header.Viewer != entity.Header.Viewer)
                {
                    Release(entity);
                    continue;
                }
                NotePose(entity);
                entity.Header = header;
                // The server's copy has stood still for twice as long as at a change of hands.
                BeginFade(entity, source.ReadPose(source.Count - 1, entity.CopyDrawn()), 4);
            }
            granted.RemoveAll(entity => entity.Grant == null);
        }

        /// <summary>
        /// Overwrites an entity with a sample, which is a round trip older than what the client has made of it. So one
        /// that only changes hands or parents stays where it is on screen, unless the server has also moved it.
        /// </summary>
        public void BeginGrant(RenderedEntity entity, in Sample sample, bool changesHands)
        {
            if (entity.Grant == null) granted.Add(entity);
            Grant grant = entity.Grant ??= new Grant(entity.Type.PoseLength);
            (grant.OldestBaseline, grant.Fade.End) = (sample.Header.OldestBaseline, 0);
            Edits.BeforeControl(entity, sample);
            controller.TakeControl(entity, sample);
            if (!changesHands || !Handovers.IsPending(entity)
                || !interpolator.Hierarchy.FollowsOn(entity.Source, sample))
            {
                controller.SnapTo(entity, sample);
                return;
            }
            double[] servers = entity.CopyDrawn();
            interpolator.Handovers.KeepPose(entity);
            BeginFade(entity, servers, 2);
        }

        /// <summary>
        /// Sends what the game has changed, once a tick. It set the values in the frame before, when the input clock
        /// was at then. A frame takes frameTicks.
        /// </summary>
        public void Send(Uplink to, long tick, double then, double frameTicks)
        {
            bool due = tick != sentTick;
            sentTick = tick;
            // The server blends between updates. With one more in hand, it can bridge a lost one.
            double time = then + frameTicks + Math.Max(frameTicks, 1);
            for (int i = 0, start = first; i < granted.Count; i++)
            {
                int turn = (start + i) % granted.Count;
                RenderedEntity entity = granted[turn];
                var (source, layout, grant) = (entity.Source, entity.Layout, entity.Grant!);
                NotePose(entity);
                Confirm(entity, grant);
                if (!due) continue;
                if (then < grant.Fade.End)
                {
                    Value value = entity.CopyValue();
                    grant.Fade.Apply(layout, grant.Pose, Math.Max(then, grant.Fade.Start));
                    layout.SetPose(value, grant.Pose);
                    layout.Capture(value, grant.State);
                }
                // An entity is sent until the server's copy is seen to be the same.
                if (source.HasRow(source.Newest, grant.State.Row)
                    && StoredBlob.Hold(source.Newest.Extras.Blobs, grant.State.Blobs))
                {
                    continue;
                }
                if (!to.HasRoomForState)
                {
                    (due, first) = (false, turn);
                    Deferred++;
                    continue;
                }
                Uplink.PackState(packed.Clear(), grant.State.Row, grant.State.Blobs);
                to.State(source.NetID, grant.OldestBaseline, ++grant.Seq, time, packed.Span);
            }
        }

        private void BeginFade(RenderedEntity entity, double[] servers, int leads)
        {
            double end = inputClock.Time + leads * interpolator.Handovers.Lead;
            entity.Grant!.Fade.Begin(entity.Layout, entity.Drawn, servers, inputClock.Time, end);
        }

        private void Release(RenderedEntity entity)
        {
            if (!entity.HasLeft)
            {
                NotePose(entity);
                controller.ReleaseControl(entity);
            }
            entity.Grant = null;
        }

        private void Take(RenderedEntity entity)
        {
            Sample newest = entity.Source.Newest;
            bool begins = entity.Grant != null
                ? entity.Grant.OldestBaseline != newest.Header.OldestBaseline
                : !entity.Controlled && controller.CanTakeControl(entity, newest)
                    && Controller.HasReached(entity, newest);
            if (!begins) return;
            if (entity.Grant != null) NotePose(entity);
            BeginGrant(entity, newest, entity.Controlled && entity.ChangesParent(newest));
        }

        /// <summary>
        /// Captures an entity into its grant, and takes the pose that the game has given it for the one on screen.
        /// </summary>
        private void NotePose(RenderedEntity entity)
        {
            var (layout, grant) = (entity.Layout, entity.Grant!);
            layout.ReadPose(layout.Capture(entity.Value, grant.State).Row, 0, grant.Pose);
            if (Pose.Copy(layout, entity.Drawn, grant.Pose)) interpolator.Scene.MarkMoved(entity);
        }

        private void Confirm(RenderedEntity entity, Grant grant)
        {
            ref readonly Sample newest = ref entity.Source.Newest;
            entity.Confirm(newest.Frame, newest);
            // References are not the client's to choose, and they change as their targets come into view.
            if (entity.Layout.MaxRefs == 0 || newest.Header.OldestBaseline != grant.OldestBaseline) return;
            entity.Extras = newest.Extras;
            Fields.UpdateRefs(interpolator.Scene, entity);
        }
    }
}
