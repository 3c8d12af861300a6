#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// The entities on screen, found by the game's ids and by the server's NetIDs. A list of references that it returns
    /// is valid until it returns another.
    /// </summary>
    internal sealed class Scene
    {
        public readonly List<TypeView> Views = new();

        /// <summary>
        /// The entities that have new samples or are moving, those not yet on screen included. A draw visits only
        /// these.
        /// </summary>
        public readonly List<RenderedEntity> Awake = new();

        /// <summary>The entities that hold references, which can change when any other comes or goes.</summary>
        public readonly List<RenderedEntity> Referring = new();

        public Slots Slots;

        /// <summary>Counts the updates that the game has seen.</summary>
        public long Updates = 1;

        /// <summary>Whether any entity has come or gone since this was cleared.</summary>
        public bool Changed;

        /// <summary>Set for a playback, which has all its samples and no messages.</summary>
        public bool Recorded;

        /// <summary>A live screen never counts this far.</summary>
        private const long UnusedIds = 1L << 50;

        private readonly Dictionary<long, RenderedEntity> byId = new();
        private readonly Dictionary<string, TypeView> viewsByName = new();
        private readonly List<long> refs = new();
        private long lastId;

        public Scene(Slots slots, EntityType[] types)
        {
            Slots = slots;
            Bind(types);
        }

        /// <summary>Gives each view a server's version of its type.</summary>
        public void Bind(EntityType[] types)
        {
            foreach (TypeView view in Views) view.Type = null;
            foreach (EntityType type in types)
            {
                TypeView view = ViewFor(type.Name);
                view.Type = type;
                if (!view.Overridden) view.Smoothing = type.Description.Smoothing;
            }
        }

        /// <summary>It starts with the smoothing of the live screen.</summary>
        public void PlayRecorded(Scene live)
        {
            (Recorded, lastId) = (true, UnusedIds);
            foreach (var (name, view) in viewsByName) view.Smoothing = live.ViewFor(name).Smoothing;
        }

        /// <summary>A type has the same name on every server.</summary>
        public TypeView ViewFor(string name)
        {
            if (!viewsByName.TryGetValue(name, out TypeView? view)) Views.Add(view = viewsByName[name] = new());
            return view;
        }

        public void ClearEvents()
        {
            Updates++;
            foreach (TypeView view in Views) view.ClearEvents();
        }

        public RenderedEntity? Find(long id) => byId.TryGetValue(id, out var entity) ? entity : null;

        public void Wake(RenderedEntity entity)
        {
            if (!entity.Awake) Awake.Add(entity);
            entity.Awake = true;
        }

        public void Enter(RenderedEntity entity)
        {
            Appearance source = entity.Source;
            if (!Recorded || source.ShownAs == 0 || byId.ContainsKey(source.ShownAs)) source.ShownAs = ++lastId;
            entity.Id = source.ShownAs;
            byId[entity.Id] = entity;
            entity.View.Add(entity);
            if (Awake.Capacity < byId.Count) Awake.Capacity = 2 * byId.Count;
            if (entity.Type.Codec.Size.Refs > 0) Referring.Add(entity);
            Changed = true;
        }

        /// <summary>An entity that came and went between two draws is never shown.</summary>
        public void Exit(RenderedEntity entity)
        {
            (entity.Gone, entity.Source.Rendered, entity.Source.Retired) = (true, null, true);
            if (!byId.Remove(entity.Id)) return;
            entity.View.Despawned.Add(entity);
            Changed = true;
        }

        public void MarkMoved(RenderedEntity entity)
        {
            if (entity.MovedIn != Updates) entity.View.Moved.Add(entity);
            entity.MovedIn = Updates;
        }

        /// <summary>
        /// Returns the id of the entity on screen that had a slot in a frame, or 0. A reference is the slot plus one.
        /// </summary>
        public long Resolve(int reference, long frame)
        {
            Appearance? source = reference != 0 ? Slots.Find(reference - 1, frame) : null;
            return source != null && (source.Left == 0 || source.Left > frame) ? source.Rendered?.Id ?? 0 : 0;
        }

        public List<long> RefsOf(Extras extras)
        {
            refs.Clear();
            foreach (int reference in extras.Refs) refs.Add(Resolve(reference, extras.RefsFrame));
            return refs;
        }

        /// <summary>Empties the references whose targets have gone.</summary>
        public List<long> OnScreen(List<long> ids)
        {
            refs.Clear();
            foreach (long id in ids) refs.Add(byId.ContainsKey(id) ? id : 0);
            return refs;
        }

        /// <summary>
        /// Reports whether an appearance is on screen as of a frame, and gives its entity, or has ended, and gives
        /// null.
        /// </summary>
        public bool Reached(NetID netID, long frame, out RenderedEntity? entity)
        {
            Appearance? source = Slots.Exact(netID);
            entity = source?.Rendered;
            if (source == null) return netID.Born == 0 || Slots.Find(netID.Slot, long.MaxValue)?.Born > netID.Born;
            if (entity == null) return source.Left != 0;
            return entity.Id != 0 && Math.Max(entity.ShownFrame, entity.Controlled ? entity.Confirmed : 0) >= frame;
        }

        /// <summary>Returns the ids of some appearances, with 0 for each that is not on screen.</summary>
        public List<long> ShownIds(NetID[] netIDs)
        {
            refs.Clear();
            foreach (NetID netID in netIDs) refs.Add(Reached(netID, 0, out var entity) ? entity?.Id ?? 0 : 0);
            return refs;
        }

        /// <summary>Reports whether all that a message names has been reached.</summary>
        public bool HasReached(Message message)
        {
            foreach (NetID netID in message.Needs)
            {
                if (!Reached(netID, message.Frame, out var entity)
                    || (entity != null && FieldsLag(entity, message.Frame)))
                {
                    return false;
                }
            }
            foreach (NetID netID in message.Refs)
            {
                if (!Reached(netID, 0, out _)) return false;
            }
            return true;
        }

        /// <summary>
        /// Reports whether a change of reliable fields up to a frame, which the entity has reached, is still to come.
        /// </summary>
        private static bool FieldsLag(RenderedEntity entity, long frame)
        {
            if (entity.Reliable.Length == 0 || entity.FieldsClosed) return false;
            if (!entity.Source.At(Math.Max(entity.ShownFrame, entity.Confirmed), out Sample sample)) return false;
            return Math.Max(entity.FieldsFrame, entity.ReliableSince) < frame
                && !entity.Reliable.AsSpan().SequenceEqual(entity.Source.ReliableLanes(sample));
        }
    }
}
