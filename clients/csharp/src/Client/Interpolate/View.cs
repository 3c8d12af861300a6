#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>The entities of one type that are on screen, and what the last update did to them.</summary>
    internal sealed class TypeView
    {
        /// <summary>As the present server has it, or null if that lacks it.</summary>
        public EntityType? Type;

        public Smoothing Smoothing;

        /// <summary>Whether the game has set the smoothing, which is otherwise the schema's.</summary>
        public bool Overridden;

        /// <summary>In order of appearance.</summary>
        public readonly List<RenderedEntity> All = new();

        public readonly List<RenderedEntity> Spawned = new(), Moved = new(), Despawned = new();

        /// <summary>Each has the value just before and just after a change to fields that do not blend.</summary>
        public readonly List<(RenderedEntity Entity, Value Before, Value After)> Changes = new();

        /// <summary>Those that a prediction has destroyed, which are in none of the lists above.</summary>
        public readonly List<RenderedEntity> Hidden = new();

        /// <summary>
        /// Those that have left the view and are still on screen, and the earliest of their departures.
        /// </summary>
        private readonly List<RenderedEntity> leaving = new();

        private long oldestLeft = long.MaxValue;

        /// <summary>The values of changes are used again in each update.</summary>
        private readonly List<Value> copies = new();

        private int usedCopies;

        public void ClearEvents()
        {
            Spawned.Clear();
            Moved.Clear();
            Despawned.Clear();
            Changes.Clear();
            usedCopies = 0;
        }

        /// <summary>Lists an entity, and makes room for all to move and change in one update.</summary>
        public void Add(RenderedEntity entity)
        {
            All.Add(entity);
            Spawned.Add(entity);
            Moved.Capacity = Math.Max(Moved.Capacity, All.Capacity);
            Changes.Capacity = Math.Max(Changes.Capacity, All.Capacity);
            while (copies.Count < 2 * All.Count) copies.Add(entity.Type.Codec.Zero());
        }

        public Value Copy(Value value)
        {
            if (usedCopies == copies.Count) copies.Add(value.Clone());
            // One from before a move to another build may have another shape.
            if (copies[usedCopies].HasShapeOf(value)) copies[usedCopies].CopyFrom(value);
            else copies[usedCopies] = value.Clone();
            return copies[usedCopies++];
        }

        /// <summary>Follows a draw. It has the game see an entity despawn, unless it has already.</summary>
        public void Hide(RenderedEntity entity)
        {
            if (entity.Hidden || entity.Gone) return;
            entity.Hidden = true;
            Hidden.Add(entity);
            if (!Spawned.Contains(entity)) Despawned.Add(entity);
        }

        /// <summary>
        /// Follows the calls of Hide. Entities that are destroyed no longer spawn again, with the same id and value.
        /// </summary>
        public void FinishHiding(long update, HashSet<RenderedEntity> destroyed)
        {
            if (Hidden.Count == 0) return;
            All.RemoveAll(entity => entity.Hidden);
            Spawned.RemoveAll(entity => entity.Hidden);
            Moved.RemoveAll(entity => entity.Hidden);
            Despawned.RemoveAll(entity => entity.Hidden && entity.Gone);
            Changes.RemoveAll(change => change.Entity.Hidden);
            foreach (RenderedEntity entity in Hidden)
            {
                if (entity.Gone || entity.HasLeft || destroyed.Contains(entity)) continue;
                (entity.Hidden, entity.MovedIn) = (false, update);
                All.Add(entity);
                Spawned.Add(entity);
                Moved.Add(entity);
            }
            Hidden.RemoveAll(entity => entity.Gone || !entity.Hidden);
        }

        public void AddDeparture(RenderedEntity entity)
        {
            if (entity.Source.Destroyed) return;
            if (!entity.Leaving) leaving.Add(entity);
            entity.Leaving = true;
            oldestLeft = Math.Min(oldestLeft, entity.Source.Left);
        }

        public void DropDeparted()
        {
            oldestLeft = long.MaxValue;
            leaving.RemoveAll(entity => !(entity.Leaving = !entity.Gone && entity.HasLeft));
            foreach (RenderedEntity entity in leaving) oldestLeft = Math.Min(oldestLeft, entity.Source.Left);
        }

        /// <summary>
        /// An entity that comes back into view has a new NetID. So that it is never drawn twice, a new entity waits for
        /// all of its type that left the view before it was born.
        /// </summary>
        public bool MustWait(RenderedEntity entity) => entity.Id == 0 && oldestLeft < entity.Source.Born;
    }
}
