#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>What steps have done to a member, beside changing its value.</summary>
    internal enum MemberStatus { Awake, Asleep, Destroyed }

    /// <summary>A copy of a member's value after a tick, and that value as the server would send it.</summary>
    internal sealed class State : Captured
    {
        public readonly Value Value;

        /// <summary>Holds the game's own fields.</summary>
        public IBox? Box;

        public long Tick;
        public bool Teleported;
        public MemberStatus Status;

        public State(EntityType type) => Value = type.Codec.Zero();

        public long Parent => Layout!.Attachable ? Refs[0] : 0;
    }

    /// <summary>An entity in the predicted set.</summary>
    internal sealed class Member
    {
        public readonly RenderedEntity Entity;

        /// <summary>
        /// The value that the game's step changes. It is at whole ticks, while the entity's is drawn between them.
        /// </summary>
        public readonly StepValue Sim;

        /// <summary>Where a sample is unpacked, to check against.</summary>
        public readonly Value Actual;

        /// <summary>The server's latest values of the fields that stay out of prediction.</summary>
        public readonly Value Unpredicted;

        public readonly List<Part> UnpredictedParts = new();

        /// <summary>The key of a predicted spawn that the server has not confirmed, or 0.</summary>
        public long Origin;

        /// <summary>Set during a replay, until the tick that spawned it comes again.</summary>
        public bool Absent;

        public bool Corrected;

        /// <summary>Whether to jump to the next pose, and not glide.</summary>
        public bool Snaps = true;

        /// <summary>Whether the tick being run has marked its move as a jump.</summary>
        public bool Teleported;

        public MemberStatus Status;

        /// <summary>In ticks. This fade hides a change of input part-way through a tick.</summary>
        private const double PreviewFade = 1.5;

        /// <summary>Times the move of the tick before.</summary>
        private const double SuddenMove = 4;

        /// <summary>The states after consecutive ticks, up to the present one.</summary>
        private readonly List<State> past = new();

        private readonly Stack<State> spare = new();
        private readonly double[] earlier, pose, shift;

        /// <summary>
        /// A correction or a move beyond SnapDistance may be a jump. The server takes a frame's move for one by its
        /// speed.
        /// </summary>
        private readonly (double SnapDistance, double FrameSeconds) limits;

        /// <summary>The present state while a preview runs, and the preview's guess at the tick under way.</summary>
        private State? kept, next;

        private Fade fade;

        public Member(RenderedEntity entity, (double, double) limits)
        {
            EntityType type = entity.Type;
            (Entity, this.limits) = (entity, limits);
            (Sim, Actual, Unpredicted) = (new StepValue(entity), type.Codec.Zero(), type.Codec.Zero());
            (earlier, pose, shift) =
                (new double[type.PoseLength], new double[type.PoseLength], new double[type.PoseLength]);
            fade = new Fade(type.PoseLength);
        }

        /// <summary>Whether it exists at the tick being run.</summary>
        public bool Active => InView && Status != MemberStatus.Destroyed;

        public bool InView => !Absent && !Entity.Gone && !Entity.HasLeft;
        private Layout Layout => Entity.Layout;

        public State? At(long tick)
        {
            long index = past.Count > 0 ? tick - past[0].Tick : -1;
            return index >= 0 && index < past.Count && past[(int)index].Tick == tick ? past[(int)index] : null;
        }

        public void Remember(long tick, int most)
        {
            Forget(tick - most, tick);
            past.Add(Capture(tick, spare.Count > 0 ? spare.Pop() : new State(Entity.Type)));
        }

        /// <summary>Keeps only the states from one tick up to another.</summary>
        public void Forget(long from, long until)
        {
            int count = 0;
            for (int i = 0; i < past.Count; i++)
            {
                if (past[i].Tick >= from && past[i].Tick < until) past[count++] = past[i];
                else spare.Push(past[i]);
            }
            past.Truncate(count);
        }

        /// <summary>Makes a state the present one.</summary>
        public void GoBackTo(State state)
        {
            Sim.Value.CopyFrom(state.Value);
            Sim.Box?.CopyFrom(state.Box);
            Status = state.Status;
        }

        /// <summary>Goes back to the end of a tick, or takes its present state for that if it is forgotten.</summary>
        public void SetBack(long tick, int most)
        {
            if (At(tick) is State then) GoBackTo(then);
            Remember(tick, most);
            (Corrected, fade.End) = (true, 0);
        }

        public void BeginPreview() => Save(kept ??= new State(Entity.Type));

        public void EndPreview(long tick)
        {
            Capture(tick, next ??= new State(Entity.Type));
            GoBackTo(kept!);
        }

        public static double[] PoseOf(State state, double[] into) => state.Layout!.ReadPose(state.Row, 0, into);

        /// <summary>
        /// Returns the pose to draw at a time. Like the next, it is valid until another is asked for.
        /// </summary>
        public double[] PoseAt(double time)
        {
            fade.Apply(Layout, Path(time), time);
            return pose;
        }

        /// <summary>
        /// If a state leaves the parent that is on screen, returns where the pose drawn at one time would be by another
        /// within that parent. The handover starts from there, so that no frame's motion is lost.
        /// </summary>
        public double[]? CarryOn(State now, double drawnAt, double time)
        {
            if (!Layout.Attachable || Entity.Refs.Count == 0 || now.Parent == Entity.Refs[0]) return null;
            State? from = At((long)Math.Floor(drawnAt) - 1), to = At((long)Math.Floor(drawnAt));
            if (from?.Parent != Entity.Refs[0] || to?.Parent != Entity.Refs[0]) return null;
            if (IsTeleport(to, Pose.Distance(Layout, PoseOf(from, pose), PoseOf(to, shift)), 0)) return null;
            Pose.Between(Layout, shift, pose, shift);
            Pose.Move(Layout, pose, Entity.Drawn, shift, time - drawnAt);
            return pose;
        }

        /// <summary>
        /// Hides the difference between what was drawn at a time and where the path now says that it should have been.
        /// </summary>
        public void Smooth(double drawnAt, double correctionFade)
        {
            double[] due = Path(drawnAt);
            fade.Begin(Layout, due, Entity.Drawn, drawnAt,
                Math.Max(drawnAt + PreviewFade, Corrected ? drawnAt + correctionFade : fade.End));
            bool snaps = Snaps || Pose.Distance(Layout, due, Entity.Drawn) > limits.SnapDistance;
            if (snaps || !Pose.Exceeds(Layout, fade.Offset, 1e-6)) fade.End = 0;
            Snaps = Corrected = false;
        }

        private void Save(State state)
        {
            state.Value.CopyFrom(Sim.Value);
            (state.Box ??= Sim.Box?.Another())?.CopyFrom(Sim.Box);
            state.Status = Status;
        }

        private State Capture(long tick, State state)
        {
            foreach (Part part in UnpredictedParts) part.Copy(Unpredicted, Sim.Value);
            Layout.Capture(Sim.Value, state);
            Save(state);
            (state.Tick, state.Teleported, Teleported) = (tick, Teleported, false);
            return state;
        }

        private double[] Path(double time)
        {
            State from = At(Math.Max((long)Math.Floor(time), past[0].Tick)) ?? past[^1];
            State before = At(from.Tick - 1) ?? from, to = At(from.Tick + 1) ?? next ?? from;
            double lastMove = Pose.Distance(Layout, PoseOf(before, earlier), PoseOf(from, pose));
            PoseOf(to, shift);
            // Before a jump it carries on until the tick ends, as it does on others' screens.
            bool jumps = to.Parent != from.Parent || IsTeleport(to, Pose.Distance(Layout, pose, shift), lastMove);
            if (!jumps) Pose.Between(Layout, shift, pose, shift);
            else if (before.Parent != from.Parent || IsTeleport(from, lastMove, 0)) Array.Clear(shift, 0, shift.Length);
            else Pose.Between(Layout, shift, earlier, pose);
            Pose.Move(Layout, pose, pose, shift, Util.Clamp(time - from.Tick, 0, 1));
            return pose;
        }

        /// <summary>
        /// Reports whether the move to a state is a jump. A step that tells only the server of one gives the client no
        /// sign, so a long move that is out of all proportion to the one before counts too.
        /// </summary>
        private bool IsTeleport(State to, double length, double lastMove)
        {
            double speed = Layout.Position?.Field.Teleport ?? 0;
            if (speed != 0 && length > speed * limits.FrameSeconds) return true;
            return to.Teleported || (length > limits.SnapDistance && length > SuddenMove * lastMove);
        }
    }
}
