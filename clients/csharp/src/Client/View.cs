#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;

namespace Afterimage
{
    /// <summary>
    /// A client's entities of one type, as they are at the render time. Its lists hold until the next update, and its
    /// events are raised at the end of one.
    /// </summary>
    public sealed class View<T> : IView where T : struct, IEntityData
    {
        private readonly ListBuilder<Entry<T>> all = new(), moved = new(), owned = new(), delegated = new();
        private readonly Handlers<Action<Entry<T>>> spawned = new(), despawned = new();
        private readonly Handlers<Action<Entry<T>, T, T>> changed = new();
        private readonly TypeView entities;
        private readonly Scene scene;
        private readonly PredictedSet? set;

        /// <summary>Whether the owned and the delegated have been listed since the last update.</summary>
        private bool sorted;

        /// <summary>For the version of the type that was last read or written.</summary>
        private (EntityType? Type, FieldBinder Binder) bound;

        /// <summary>There is no set in a playback.</summary>
        internal View(TypeView entities, Scene scene, PredictedSet? set)
        {
            (this.entities, this.scene, this.set) = (entities, scene, set);
            if (Type != null) Load(default, Type, Type.Codec.Zero()); // so that a struct which does not fit fails here
            foreach (RenderedEntity entity in entities.All) all.Add(EntryOf(entity));
            foreach (RenderedEntity entity in entities.Moved) moved.Add(EntryOf(entity));
        }

        /// <summary>
        /// An entity has appeared, with a complete value. One that was wrongly predicted to be destroyed spawns again,
        /// as the same entry.
        /// </summary>
        public event Action<Entry<T>>? Spawned { add => spawned.Add(value); remove => spawned.Remove(value); }

        /// <summary>
        /// Fields that do not blend have changed. The handler is given the value just before and just after, for each
        /// change in order.
        /// </summary>
        public event Action<Entry<T>, T, T>? Changed { add => changed.Add(value); remove => changed.Remove(value); }

        /// <summary>An entity has gone. If it comes back into view, it is a new Entity.</summary>
        public event Action<Entry<T>>? Despawned { add => despawned.Add(value); remove => despawned.Remove(value); }

        /// <summary>How many are in view.</summary>
        public int Count => all.Count;

        /// <summary>Those in view, in the order in which they appeared.</summary>
        public ReadOnlyList<Entry<T>> All => all.Items;

        /// <summary>
        /// Once each, those that the last update spawned or whose blending fields it changed, and all their
        /// descendants.
        /// </summary>
        public ReadOnlyList<Entry<T>> Moved => moved.Items;

        /// <summary>Those that this client owns.</summary>
        public ReadOnlyList<Entry<T>> Owned => Sorted(owned);

        /// <summary>
        /// Those that the server has handed to this client. Change their values, and Update sends them.
        /// </summary>
        public ReadOnlyList<Entry<T>> Delegated => Sorted(delegated);

        /// <summary>The first in view, for a type that has only one entity, or null until that has arrived.</summary>
        public Entry<T>? First => Count > 0 ? All[0] : null;

        /// <summary>
        /// Starts as the schema's, which the server goes on assuming when it decides what is worth sending.
        /// </summary>
        public Smoothing Smoothing
        {
            get => entities.Smoothing;
            set
            {
                if (value is < Smoothing.Extrapolate or > Smoothing.Snap)
                {
                    throw new ArgumentOutOfRangeException(nameof(value));
                }
                entities.Overridden = true;
                if (value == entities.Smoothing) return;
                entities.Smoothing = value;
                foreach (RenderedEntity entity in entities.All)
                {
                    entity.Stale = true;
                    if (value == Smoothing.Snap) entity.Fade.End = 0;
                    scene.Wake(entity);
                }
            }
        }

        /// <summary>As the present server has it, or null if that lacks it.</summary>
        internal EntityType? Type => entities.Type;

        internal bool IsSimulated => set!.Types.ContainsKey(entities);

        /// <summary>Returns an entity's entry, or null if it is not in this view.</summary>
        public Entry<T>? Get(Entity entity) => Find(entity)?.Entry as Entry<T>;

        /// <summary>
        /// Gives the latest state of an entity that has arrived, with no smoothing or delay, and its tick.
        /// </summary>
        public bool TryGetNewest(Entity entity, out T value, out long tick)
        {
            (value, tick) = (default, 0);
            if (Find(entity) is not { Source: { Count: > 0 } source } found) return false;
            Value newest = Fields.WriteSample(scene, source, source.Newest, found.Type.Codec.Zero());
            (value, tick) = (Load(default, found.Type, newest), source.Newest.Tick);
            return true;
        }

        /// <summary>
        /// Adds the view to what PredictWorld moves: the client's own, and from a round trip later those of others that
        /// choose accepts.
        /// </summary>
        public void Simulate(Func<Entry<T>, bool>? choose = null)
        {
            if (set == null) throw new InvalidOperationException("a playback predicts nothing");
            if (Type != null && !Type.IsPredictedBy(Viewer.Owner))
            {
                throw new InvalidOperationException($"to predict {Type.Name}, set Prediction in its EntityConfig");
            }
            set.Types[entities] = choose == null ? null : entity => choose(EntryOf(entity));
        }

        void IPublisher.Refresh()
        {
            sorted = false;
            moved.Clear();
            foreach (RenderedEntity entity in entities.Spawned) Reload(entity);
            foreach (RenderedEntity entity in entities.Despawned) Reload(entity);
            foreach (var change in entities.Changes) Reload(change.Entity);
            for (int i = 0; i < entities.Moved.Count; i++)
            {
                FetchAhead(entities.Moved, i);
                RenderedEntity entity = entities.Moved[i];
                Entry<T> entry = EntryOf(entity);
                entry.Transfer(entity.Value, FieldBinder.Pass.LoadNumbers);
                if (!entity.Gone) moved.Add(entry);
            }
            if (entities.Spawned.Count + entities.Despawned.Count == 0) return;
            all.Clear();
            foreach (RenderedEntity entity in entities.All) all.Add(EntryOf(entity));
            moved.ReserveAs(all);
        }

        void IView.RaiseArrivals(Callbacks callbacks)
        {
            foreach (RenderedEntity entity in entities.Spawned) callbacks.Raise(spawned, EntryOf(entity));
            foreach (var (entity, before, after) in entities.Changes)
            {
                Entry<T> entry = EntryOf(entity);
                foreach (Action<Entry<T>, T, T> handler in changed.All)
                {
                    try
                    {
                        handler(entry, Load(entry.Value, entity.Type, before), Load(entry.Value, entity.Type, after));
                    }
                    catch (Exception error)
                    {
                        callbacks.Fail(error);
                    }
                }
            }
        }

        void IView.RaiseDepartures(Callbacks callbacks)
        {
            foreach (RenderedEntity entity in entities.Despawned) callbacks.Raise(despawned, EntryOf(entity));
        }

        /// <summary>An entity that did not come along to a server of another build keeps the older type.</summary>
        internal FieldBinder BinderFor(EntityType type)
        {
            if (bound.Type != type) bound = (type, new FieldBinder(type.Codec));
            return bound.Binder;
        }

        /// <summary>Fetches what refreshing the entities after one will need.</summary>
        [Conditional(Prefetch.Available)]
        private static void FetchAhead(List<RenderedEntity> list, int i)
        {
            if (i + 4 * Prefetch.Ahead >= list.Count) return;
            Prefetch.Bytes(list[i + 4 * Prefetch.Ahead], RenderedEntity.OwnBytes);
            Prefetch.Bytes(list[i + 2 * Prefetch.Ahead].Value, 2 * Prefetch.Line);
            Prefetch.Bytes(list[i + 2 * Prefetch.Ahead].Entry, Prefetch.Line);
        }

        private RenderedEntity? Find(Entity entity) =>
            scene.Find(entity.Id) is { Hidden: false } found && found.View == entities ? found : null;

        private T Load(T data, EntityType type, Value value)
        {
            data.Bind(BinderFor(type).Begin(value, 0, FieldBinder.Pass.Load));
            return data;
        }

        private Entry<T> EntryOf(RenderedEntity entity) => (Entry<T>?)entity.Entry ?? Reload(entity);

        private Entry<T> Reload(RenderedEntity entity)
        {
            var entry = (Entry<T>)(entity.Entry ??= new Entry<T>(this, entity));
            entry.Transfer(entity.Value, FieldBinder.Pass.Load);
            return entry;
        }

        private ReadOnlyList<Entry<T>> Sorted(ListBuilder<Entry<T>> wanted)
        {
            if (sorted) return wanted.Items;
            sorted = true;
            owned.Clear();
            delegated.Clear();
            foreach (Entry<T> entry in All)
            {
                if (entry.IsOwned) owned.Add(entry);
                if (entry.IsDelegated) delegated.Add(entry);
            }
            return wanted.Items;
        }
    }
}
