#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>Keeps track of which entities are predicted.</summary>
    internal sealed class PredictedSet
    {
        /// <summary>
        /// A predicted spawn's key is its tick times this, plus its rank among the tick's spawns of its type.
        /// </summary>
        public const int SpawnsPerTick = 64;

        public readonly List<Member> Members = new();

        /// <summary>The types that are predicted, each with what chooses among other clients' entities.</summary>
        public readonly Dictionary<TypeView, Predicate<RenderedEntity>?> Types = new();

        public readonly ControlRequests Requests;

        /// <summary>What steps have done to the entities outside it.</summary>
        public readonly Edits Edits;

        private readonly HashSet<RenderedEntity> destroyed = new();
        private readonly Controller controller;
        private readonly Scene scene;
        private readonly Recorder recorder;
        private readonly Delegation delegation;
        private readonly double snapDistance;

        public PredictedSet(Controller controller, Recorder recorder, Delegation delegation, double snapDistance,
            ControlRequests requests, Edits edits)
        {
            (this.controller, scene, this.recorder) = (controller, controller.Interpolator.Scene, recorder);
            (this.delegation, this.snapDistance, Requests, Edits) = (delegation, snapDistance, requests, edits);
        }

        /// <summary>Returns the member that stands for a predicted spawn, which a replay finds there already.</summary>
        public Member Spawn(EntityType type, long origin)
        {
            Member member = SpawnedAs(type, origin, each => each.Absent) ?? Add(controller.SpawnPredicted(type));
            (member.Origin, member.Absent, member.Status) = (origin, false, MemberStatus.Awake);
            return member;
        }

        /// <summary>
        /// Gives each predicted spawn the server's entity as soon as that is heard of, before it could be shown twice.
        /// </summary>
        public void Merge()
        {
            for (int i = 0; i < scene.Awake.Count; i++)
            {
                RenderedEntity arrived = scene.Awake[i];
                if (arrived.Id != 0 || arrived.Source.Origin == 0 || arrived.Gone) continue;
                Member? predicted = SpawnedAs(arrived.Type, arrived.Source.Origin, each => !each.Entity.IsBorn);
                if (predicted != null) controller.Merge(predicted.Entity, arrived);
            }
        }

        /// <summary>
        /// Removes the predicted spawns of ticks that the server has run without them, and names the first.
        /// </summary>
        public Mismatch? RemoveUnspawned(long frame, long tick)
        {
            Mismatch? wrong = null;
            foreach (Member member in Members)
            {
                long made = member.Origin / SpawnsPerTick;
                if (member.Entity.IsBorn || member.Entity.HasLeft || made > tick || recorder.Awaits(made, frame))
                {
                    continue;
                }
                controller.Remove(member.Entity);
                if (member.Status != MemberStatus.Destroyed)
                {
                    wrong ??= new Mismatch(member.Entity.Type.Name, "spawned", "absent");
                }
            }
            return wrong;
        }

        /// <summary>Brings the membership up to a frame, and reports whether that calls for a replay.</summary>
        public bool UpdateMembers(long frame)
        {
            Requests.Choose(Types, frame);
            bool released = false;
            foreach (Member member in Members)
            {
                bool inView = !member.Entity.Gone && !member.Entity.HasLeft;
                if (inView && Keeps(member, frame)) continue;
                member.Entity.Member = null;
                released |= inView; // the later changes to it become edits
            }
            Members.RemoveAll(member => member.Entity.Member == null);
            int before = Members.Count;
            for (int i = 0; i < scene.Awake.Count; i++)
            {
                if (scene.Awake[i].Id == 0 && Types.ContainsKey(scene.Awake[i].View)) Admit(scene.Awake[i], frame);
            }
            foreach (var (view, _) in Types)
            {
                foreach (RenderedEntity entity in view.All) Admit(entity, frame);
            }
            return released || Members.Count > before;
        }

        /// <summary>Hands every member back to the timeline.</summary>
        public void ReleaseAll()
        {
            foreach (Member member in Members)
            {
                member.Entity.Member = null;
                if (!member.Entity.IsBorn) controller.Remove(member.Entity);
                else if (!member.Entity.HasLeft) controller.ReleaseControl(member.Entity);
            }
            Members.Clear();
            Requests.Release(long.MaxValue);
            Edits.Forget();
        }

        /// <summary>Ends a frame: it shows the edits, and hides what has been destroyed.</summary>
        public void ShowChanges()
        {
            Edits.Show(destroyed);
            foreach (Member member in Members)
            {
                if (member.Status == MemberStatus.Destroyed) destroyed.Add(member.Entity);
            }
            foreach (RenderedEntity entity in destroyed) entity.View.Hide(entity);
            foreach (TypeView view in scene.Views) view.FinishHiding(scene.Updates, destroyed);
            destroyed.Clear();
        }

        private Member Add(RenderedEntity entity)
        {
            Cadence cadence = controller.Interpolator.Cadence;
            double frameSeconds = (double)cadence.Tick(1) / cadence.TickRate;
            Members.Add(entity.Member = new Member(entity, (snapDistance, frameSeconds)));
            return entity.Member;
        }

        private Member? SpawnedAs(EntityType type, long origin, Predicate<Member> wanted)
        {
            foreach (Member member in Members)
            {
                if (member.Entity.Type == type && member.Origin == origin && !member.Entity.HasLeft && wanted(member))
                {
                    return member;
                }
            }
            return null;
        }

        private void Admit(RenderedEntity entity, long frame)
        {
            if (entity.Controlled || entity.Gone || entity.HasLeft || !entity.Source.At(frame, out Sample sample))
            {
                return;
            }
            if (!Wants(entity, sample.Header, frame) || !controller.CanTakeControl(entity, sample)) return;
            Edits.BeforeControl(entity, sample);
            controller.TakeControl(entity, sample);
            Add(entity);
        }

        private bool Wants(RenderedEntity entity, RecordHeader header, long frame)
        {
            if (header.Delegated || !entity.Type.IsPredictedBy(header.Viewer)) return false;
            return header.Viewer == Viewer.Owner
                || (Requests.Chosen.TryGetValue(entity, out long chosenIn) && chosenIn == frame);
        }

        private bool Keeps(Member member, long frame)
        {
            RenderedEntity entity = member.Entity;
            if (!entity.Source.At(frame, out Sample truth)) return true;
            member.Origin = 0;
            if (Wants(entity, truth.Header, frame) && truth.Header.Viewer == entity.Header.Viewer) return true;
            if (truth.Header.Delegated)
            {
                delegation.BeginGrant(entity, truth, true);
                return false;
            }
            if (entity.ChangesParent(truth)) entity.Confirm(truth.Frame, truth);
            controller.ReleaseControl(entity);
            Edits.StandIn(entity, truth);
            return false;
        }
    }
}
