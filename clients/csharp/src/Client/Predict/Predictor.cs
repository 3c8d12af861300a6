// Runs a set of entities ahead of the server, so that inputs show at once. The set moves as one: it is checked against
// one server tick, and if any member was wrong, all go back to that tick and replay. Start at Predictor.Update.
// Scope.cs has what a step may do, and Edit.cs what becomes of its changes to entities outside the set.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>Whatever a step keeps outside its entities, such as a physics engine.</summary>
    public interface IPhysics
    {
        /// <summary>Keeps the state as of the end of a tick. The last MaxReplay ticks may be asked for.</summary>
        void Save(long tick);

        /// <summary>Goes back to the end of a tick. Early on, that can be one that was never saved.</summary>
        void Restore(long tick);
    }

    internal sealed class Predictor
    {
        /// <summary>Each is given the tick, and whether that has run before or will run again.</summary>
        public readonly List<Action<long, bool>> Systems = new();

        public readonly List<IPhysics> Physics = new();
        public readonly PredictedSet Set;
        public readonly StepWorld World;

        /// <summary>The causes of corrections, for the caller to take.</summary>
        public readonly List<Misprediction> Unreported = new();

        public long Corrections;
        public double CorrectedDistance;

        /// <summary>The cause of the last correction.</summary>
        public Misprediction? Misprediction;

        /// <summary>Whether the preview must run again.</summary>
        public bool Stale = true;

        private const double CorrectionFadeMs = 150;

        /// <summary>For how long a guessed input counts as the cause of a correction.</summary>
        private const double GuessMemoryMs = 100;

        private readonly Controller controller;
        private readonly Interpolator interpolator;
        private readonly int maxReplay;

        /// <summary>By type, how many entities the running tick has spawned.</summary>
        private int[] spawned;

        /// <summary>The last tick that was run, or 0 while prediction is off.</summary>
        private long tick;

        private long confirmedFrame;
        private double drawnAt;

        /// <summary>The oldest tick that the physics can still restore.</summary>
        private long oldestSaved;

        /// <summary>The tick that may spawn now, or 0.</summary>
        private long spawning;

        public Predictor(PredictedSet set, Controller controller, int maxReplay)
        {
            (Set, this.controller, interpolator, this.maxReplay) =
                (set, controller, controller.Interpolator, maxReplay);
            World = new StepWorld(interpolator, set);
            spawned = new int[interpolator.Replica.Types.Length];
        }

        /// <summary>
        /// Why a tick is being run. A preview runs the tick under way with the input so far, only to draw towards it.
        /// </summary>
        private enum Pass { First, Replay, Preview }

        /// <summary>The time at which the members were last drawn, or 0 if there are none.</summary>
        public double DrawnTime => Set.Members.Count > 0 ? drawnAt : 0;

        /// <summary>
        /// Checks the set against a frame that has the true state of all its members, runs it up to a tick, and draws
        /// it.
        /// </summary>
        public void Update(long frame, long until, double time)
        {
            if (tick == 0) tick = until - 1;
            Set.Merge();
            if (frame > confirmedFrame && CanPlace(frame)) Reconcile(frame);
            if (until - tick > maxReplay) SkipTo(until - 1);
            while (tick < until) Run(++tick, Pass.First);
            Set.Edits.AskForReceipts(until);
            Draw(time);
        }

        /// <summary>
        /// Follows a move to another server, which counts frames afresh. With another schema, the members are admitted
        /// anew.
        /// </summary>
        public void SwitchReplica(bool rebound)
        {
            confirmedFrame = 0;
            Set.Requests.Forget();
            Set.Edits.SwitchReplica(rebound);
            if (!rebound) return;
            Set.ReleaseAll();
            spawned = new int[interpolator.Replica.Types.Length];
        }

        /// <summary>Undoes the ticks after one, since the server has not got that far.</summary>
        public void SetBack(long to)
        {
            if (to >= tick) return;
            (tick, drawnAt, confirmedFrame, Stale) = (to, to, 0, true);
            foreach (Member member in Set.Members)
            {
                if (!member.Entity.IsBorn && member.Origin / PredictedSet.SpawnsPerTick > to)
                {
                    controller.Remove(member.Entity);
                }
                member.SetBack(to, maxReplay + 1);
            }
            Set.Edits.UndoAfter(to);
            Restore(to);
        }

        public void Stop()
        {
            Set.ReleaseAll();
            tick = 0;
        }

        /// <summary>
        /// Returns an entity that the running tick spawns, for the caller to give a value, or null if that is left to
        /// the server.
        /// </summary>
        public Member? Spawn(EntityType type)
        {
            bool predicted = Set.Types.ContainsKey(interpolator.Scene.ViewFor(type.Name));
            if (spawning == 0 || spawned[type.Index] == PredictedSet.SpawnsPerTick || !predicted) return null;
            return Set.Spawn(type, spawning * PredictedSet.SpawnsPerTick + spawned[type.Index]++);
        }

        /// <summary>
        /// Lists where the client's oldest moving entities are on screen, leaving out what its steps have spawned.
        /// </summary>
        public void DrawnPositions(List<(Appearance Source, Vec3 Pos)> drawn)
        {
            drawn.Clear();
            foreach (Member member in Set.Members)
            {
                RenderedEntity entity = member.Entity;
                if (!member.Active || member.Origin != 0 || entity.Header.Viewer != Viewer.Owner) continue;
                Vector pos = entity.Local().Pos;
                if ((pos - Transform.Of(entity.Layout, member.Sim.Value).Pos).Length > 0)
                {
                    drawn.Add((entity.Source, pos.ToVec3()));
                }
            }
            if (drawn.Count > 1) drawn.Sort((a, b) => a.Source.ShownAs.CompareTo(b.Source.ShownAs));
            drawn.Truncate(Math.Min(drawn.Count, Input.MaxDrawn));
        }

        /// <summary>Until its parent is on screen, a member's position means nothing.</summary>
        private bool CanPlace(long frame)
        {
            foreach (Member member in Set.Members)
            {
                bool waits = member.Active && member.Entity.Source.At(frame, out Sample truth)
                    && interpolator.Hierarchy.AwaitsParent(member.Entity, truth);
                if (waits) return false;
            }
            return true;
        }

        private void Reconcile(long frame)
        {
            Cadence cadence = interpolator.Cadence;
            long then = cadence.Tick(frame);
            bool guessed =
                interpolator.Replica.GuessedFrame > Math.Min(confirmedFrame, frame - cadence.Frames(GuessMemoryMs));
            confirmedFrame = frame;
            Mismatch? unspawned = Set.RemoveUnspawned(frame, then);
            bool changed = Set.UpdateMembers(frame);
            Mismatch? firstWrong = Set.Edits.Settle(frame) ?? unspawned;
            foreach (Member member in Set.Members)
            {
                if (!member.Entity.Source.At(frame, out Sample truth)) continue;
                bool teleported = member.Entity.Confirm(frame, truth);
                var (stale, wrong) = Check.Member(interpolator.Scene, member, member.At(then), truth, frame);
                if (Check.TakeUnpredicted(interpolator.Scene, member, truth)) Recapture(member);
                if (!stale && wrong == null) continue;
                changed = true;
                firstWrong ??= wrong;
                if (!teleported) continue;
                member.Snaps = true;
                interpolator.Handovers.End(member.Entity);
            }
            if (firstWrong != null) Correct(frame, new Misprediction(firstWrong, then, guessed));
            else if (changed) Replay(frame, then);
        }

        /// <summary>Shows a member's unpredicted fields at once, with no replay.</summary>
        private void Recapture(Member member)
        {
            Stale = true;
            if (member.At(tick) is not State now) return;
            member.Teleported = now.Teleported;
            member.Remember(tick, maxReplay + 1);
        }

        /// <summary>Replays, and measures how far that moved the present.</summary>
        private void Correct(long frame, Misprediction wrong)
        {
            double[]? Present(Member member) =>
                member.At(tick) is State now ? Member.PoseOf(now, member.Entity.CopyDrawn()) : null;
            var before = Set.Members.Select(member => (member, Present(member))).ToList();
            Replay(frame, wrong.Tick);
            double farthest = 0;
            foreach (var (member, was) in before)
            {
                if (was != null && Present(member) is double[] pose)
                {
                    farthest = Math.Max(farthest, Pose.Distance(member.Entity.Layout, was, pose));
                }
            }
            Corrections++;
            CorrectedDistance += farthest;
            Unreported.Add(Misprediction = wrong);
        }

        /// <summary>With more to replay than is allowed, the oldest inputs are skipped.</summary>
        private void Replay(long frame, long then)
        {
            long start = Math.Min(Math.Max(then, tick - maxReplay), tick);
            foreach (Member member in Set.Members) Rewind(member, frame, then, start);
            Set.Edits.UndoAfter(start);
            Restore(start);
            for (long t = start + 1; t <= tick; t++) Run(t, Pass.Replay);
            Stale = true;
            foreach (Member member in Set.Members)
            {
                member.Corrected = true;
                if (member.Absent && !member.Entity.IsBorn) controller.Remove(member.Entity); // not spawned this time
            }
        }

        private void Rewind(Member member, long frame, long then, long start)
        {
            State? predicted = member.At(then);
            bool known = member.Entity.Source.At(frame, out Sample truth);
            member.Absent = predicted == null && !known;
            // What was predicted for that tick supplies the fields that never travel.
            if (predicted != null) member.GoBackTo(predicted);
            member.Forget(0, 0);
            if (known)
            {
                member.Status = truth.Header.Asleep ? MemberStatus.Asleep : MemberStatus.Awake;
                Fields.WriteSample(interpolator.Scene, member.Entity.Source, truth, member.Sim.Value);
            }
            if (!member.Absent) member.Remember(start, 0);
        }

        /// <summary>Leaves out ticks that are too many to be worth running. The next correction catches up.</summary>
        private void SkipTo(long to)
        {
            tick = oldestSaved = to;
            foreach (Member member in Set.Members) member.Remember(to, 0);
            foreach (IPhysics physics in Physics) physics.Save(to);
        }

        /// <summary>
        /// Takes the physics back to a tick. If it cannot have kept that, its present state stands in.
        /// </summary>
        private void Restore(long to)
        {
            bool kept = to >= oldestSaved;
            oldestSaved = Math.Min(oldestSaved, to);
            foreach (IPhysics physics in Physics)
            {
                if (kept) physics.Restore(to);
                else physics.Save(to);
            }
        }

        private void Run(long number, Pass pass)
        {
            Stale = true;
            spawning = pass == Pass.Preview ? 0 : number;
            Array.Clear(spawned, 0, spawned.Length);
            World.Begin(number);
            for (int i = 0; i < Systems.Count; i++) Systems[i](number, pass != Pass.First);
            World.End(pass == Pass.Preview);
            spawning = 0;
            if (pass == Pass.Preview) return;
            foreach (Member member in Set.Members)
            {
                if (!member.Absent) member.Remember(number, maxReplay + 1);
            }
            oldestSaved = Math.Max(oldestSaved, number - maxReplay);
            foreach (IPhysics physics in Physics) physics.Save(number);
        }

        /// <summary>Runs the next tick, and takes it back.</summary>
        private void Preview()
        {
            foreach (Member member in Set.Members) member.BeginPreview();
            Run(tick + 1, Pass.Preview);
            foreach (Member member in Set.Members) member.EndPreview(tick + 1);
            foreach (IPhysics physics in Physics) physics.Restore(tick);
            Stale = false;
        }

        /// <summary>
        /// Draws towards a preview of the tick under way, so that an input shows in the frame in which it is given.
        /// </summary>
        private void Draw(double time)
        {
            bool changed = Stale;
            if (changed) Preview();
            foreach (Member member in Set.Members)
            {
                if (member.At(tick) is not State now || !member.InView) continue;
                if (member.CarryOn(now, drawnAt, time) is double[] carried) controller.SetPose(member.Entity, carried);
                controller.SetDiscrete(member.Entity, now);
                if (changed)
                {
                    member.Snaps |= Handovers.IsPending(member.Entity);
                    member.Smooth(drawnAt, interpolator.Cadence.Ticks(CorrectionFadeMs));
                }
                controller.SetPose(member.Entity, member.PoseAt(time));
            }
            drawnAt = time;
        }
    }
}
