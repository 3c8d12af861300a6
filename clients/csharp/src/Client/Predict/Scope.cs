#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>What a step may do to any entity on screen, as the server's own methods do it.</summary>
    internal sealed class StepWorld
    {
        private readonly Interpolator interpolator;
        private readonly PredictedSet set;
        private readonly List<Touch> touches = new();

        /// <summary>The values of which the game has a copy.</summary>
        private readonly List<StepValue> opened = new();

        /// <summary>The ids of what the running tick has destroyed.</summary>
        private readonly HashSet<long> ended = new();

        private readonly List<long> refs = new();

        /// <summary>The lists that steps go through are used again in each tick.</summary>
        private readonly List<List<RenderedEntity>> lists = new();

        private readonly Comparison<RenderedEntity> byOrder;
        private int usedLists;
        private long running;

        public StepWorld(Interpolator interpolator, PredictedSet set)
        {
            (this.interpolator, this.set) = (interpolator, set);
            byOrder = (a, b) => Rank(a) != Rank(b) ? Rank(a).CompareTo(Rank(b)) : a.Id.CompareTo(b.Id);
        }

        public bool IsRunning { get; private set; }

        /// <summary>Marks a member's move in the tick being run as a jump.</summary>
        public static void Teleport(RenderedEntity? entity)
        {
            if (entity?.Member is { Active: true } member) member.Teleported = true;
        }

        public static void Sleep(RenderedEntity? entity)
        {
            if (entity?.Member is { Active: true } member) member.Status = MemberStatus.Asleep;
        }

        public RenderedEntity? Find(long id) => interpolator.Scene.Find(id);

        public void Begin(long tick) => (running, IsRunning) = (tick, true);

        /// <summary>Ends a tick. What its steps changed outside the set is kept, unless it is a preview.</summary>
        public void End(bool preview)
        {
            foreach (StepValue value in opened) value.Close();
            if (ended.Count > 0) ClearRefsToEnded();
            foreach (Touch touch in touches)
            {
                if (touch.End(running, preview) is Edit edit) set.Edits.Add(touch.Entity, edit);
            }
            for (; usedLists > 0; usedLists--) lists[usedLists - 1].Clear();
            opened.Clear();
            touches.Clear();
            ended.Clear();
            IsRunning = false;
        }

        /// <summary>Returns an entity's value in the tick being run, if it is there then.</summary>
        public StepValue? Peek(RenderedEntity? entity)
        {
            if (entity == null || entity.Gone) return null;
            if (entity.Member is Member member) return member.Active ? member.Sim : null;
            // The server may be known to have destroyed one that is still on the timeline.
            bool over = entity.Controlled
                || (entity.Source.Destroyed && interpolator.Cadence.Tick(entity.Source.Left) < running);
            if (entity.HasLeft && over) return null;
            Touch touch = entity.Touch ??= new Touch(entity);
            if (touch.Begin()) touches.Add(touch);
            return touch.Destroyed ? null : touch;
        }

        /// <summary>Is Peek for changing, and wakes the entity.</summary>
        public StepValue? Get(RenderedEntity? entity)
        {
            StepValue? value = Peek(entity);
            if (value != null && entity!.Member != null) entity.Member.Status = MemberStatus.Awake;
            return value;
        }

        /// <summary>Fills the game's copy of a value, which is written back when the tick ends.</summary>
        public void Open(StepValue value)
        {
            if (value.Open()) opened.Add(value);
        }

        /// <summary>
        /// Lists a type's members or all its entities, in the server's order. What that has yet to place goes last, by
        /// appearance.
        /// </summary>
        public List<RenderedEntity> List(EntityType type, bool onlyMembers)
        {
            if (usedLists == lists.Count) lists.Add(new List<RenderedEntity>());
            List<RenderedEntity> list = lists[usedLists++];
            if (onlyMembers)
            {
                foreach (Member member in set.Members)
                {
                    if (member.Entity.Type == type) list.Add(member.Entity);
                }
            }
            else
            {
                list.Assign(interpolator.Scene.ViewFor(type.Name).All);
                foreach (RenderedEntity entity in interpolator.Scene.ViewFor(type.Name).Hidden) list.Add(entity);
            }
            if (list.Count <= 1) return list;
            set.Requests.AskOrder(type);
            list.Sort(byOrder);
            return list;
        }

        /// <summary>Ends an entity, and leaves its children where they are in the world.</summary>
        public void Destroy(RenderedEntity? entity)
        {
            if (entity == null || Peek(entity) == null) return;
            foreach (RenderedEntity child in WithPredicted(interpolator.Hierarchy.Children))
            {
                if (ParentOf(child) == entity) MoveUnder(child, null);
            }
            if (entity.Member != null) entity.Member.Status = MemberStatus.Destroyed;
            else entity.Touch!.Destroyed = true;
            ended.Add(entity.Id);
        }

        /// <summary>Returns where an entity is in the world, or the identity if it is not there.</summary>
        public Transform Place(RenderedEntity? entity)
        {
            Transform place = Transform.Identity;
            for (int depth = 0; entity != null && depth <= RenderedEntity.MaxAncestors; depth++)
            {
                if (Peek(entity) is StepValue value) place = Transform.Of(PublicLayout(entity), value.Read()) * place;
                entity = ParentOf(entity);
            }
            return place;
        }

        /// <summary>Gives an entity a parent, and leaves it where it is. Otherwise it returns why not.</summary>
        public string? Attach(RenderedEntity? child, RenderedEntity? parent)
        {
            if (child == null || Peek(child) == null) return "the child does not exist";
            if (!child.Type.Attachable)
            {
                return $"{child.Type.Name} cannot have a parent; give it an Entity field tagged net:\"parent\"";
            }
            if (parent == null || Peek(parent) == null) return "the parent does not exist";
            if (PublicLayout(parent).Position == null) return "the parent has no position";
            int depth = 1;
            for (RenderedEntity? above = parent; above != null; above = ParentOf(above), depth++)
            {
                if (above == child) return "the entity would be its own ancestor, in a cycle";
                if (depth > RenderedEntity.MaxAncestors)
                {
                    return $"an entity would have over {RenderedEntity.MaxAncestors} ancestors";
                }
            }
            MoveUnder(child, parent);
            return null;
        }

        public void MoveUnder(RenderedEntity? child, RenderedEntity? parent)
        {
            if (child == null || ParentOf(child) == parent) return;
            StepValue value = Peek(child)!;
            Layout layout = PublicLayout(child);
            Place(child).Within(Place(parent)).Write(layout, value.Value);
            value.Value.Cells[layout.Parent!.At] = parent?.Id ?? 0;
            value.Written();
        }

        private static Layout PublicLayout(RenderedEntity entity) => entity.Type.Layouts[Viewer.Stranger];

        private int Rank(RenderedEntity entity) =>
            entity.IsBorn ? interpolator.Replica.Order.Rank(entity.Source.Slot) : SlotOrder.Unplaced;

        /// <summary>Adds to some entities all those that steps may have changed.</summary>
        private List<RenderedEntity> WithPredicted(List<RenderedEntity> entities) =>
            entities.Concat(set.Edits.Logs.Select(log => log.Entity)).Concat(touches.Select(touch => touch.Entity))
            .Concat(set.Members.Select(member => member.Entity)).ToList();

        /// <summary>The server sends a reference to what it has destroyed as zero.</summary>
        private void ClearRefsToEnded()
        {
            foreach (RenderedEntity entity in WithPredicted(interpolator.Scene.Referring))
            {
                if (entity.Layout.MaxRefs == 0 || Peek(entity) is not StepValue value) continue;
                entity.Layout.GetRefs(value.Value, refs);
                bool found = false;
                for (int i = 0; i < refs.Count; i++)
                {
                    if (ended.Contains(refs[i])) (refs[i], found) = (0, true);
                }
                if (found) entity.Layout.SetRefs(value.Value, refs);
            }
        }

        private RenderedEntity? ParentOf(RenderedEntity entity) =>
            PublicLayout(entity).Parent is Part parent && Peek(entity) is StepValue value
            ? interpolator.Scene.Find(value.Read().Cells[parent.At])
            : null;
    }
}
