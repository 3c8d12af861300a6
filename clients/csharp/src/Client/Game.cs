#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    internal interface IView : IPublisher
    {
        void RaiseArrivals(Callbacks callbacks);

        void RaiseDepartures(Callbacks callbacks);
    }

    /// <summary>Finds the server's type for each of the game's structs.</summary>
    internal static class GameTypes
    {
        /// <summary>Returns the index of a type among the server's, or -1 if only the game has it.</summary>
        public static int IndexOf(string name, IEnumerable<TypeSchema> served, IEnumerable<TypeSchema> own, string what)
        {
            List<string> names = served.Select(type => type.Name).ToList();
            if (names.Contains(name) || own.Any(type => type.Name == name)) return names.IndexOf(name);
            string known = names.Count > 0 ? string.Join(", ", names) : "none";
            throw new InvalidOperationException($"the game has no {what} called {name}; it has {known}");
        }
    }

    /// <summary>The views that the game has asked a client or a playback for.</summary>
    internal sealed class Views
    {
        private readonly Dictionary<Type, IView> byStruct = new();
        private readonly List<IView> all = new();
        private readonly HashSet<EntityType> viewed = new();
        private readonly Schema own;
        private readonly Interpolator interpolator;
        private readonly PredictedSet? set;

        public Views(Schema own, Interpolator interpolator, PredictedSet? set) =>
            (this.own, this.interpolator, this.set) = (own, interpolator, set);

        public View<T> Of<T>()
            where T : struct, IEntityData => byStruct.TryGetValue(typeof(T), out var view) ? (View<T>)view : Add<T>();

        public void Refresh()
        {
            foreach (IView view in all) view.Refresh();
        }

        /// <summary>A handler may ask for another view, so these go by index.</summary>
        public void RaiseArrivals(Callbacks callbacks)
        {
            for (int i = 0; i < all.Count; i++) all[i].RaiseArrivals(callbacks);
        }

        public void RaiseDepartures(Callbacks callbacks)
        {
            for (int i = 0; i < all.Count; i++) all[i].RaiseDepartures(callbacks);
        }

        private View<T> Add<T>() where T : struct, IEntityData
        {
            EntityType[] types = interpolator.Replica.Types;
            int index = GameTypes.IndexOf(
                default(T).TypeName, types.Select(type => type.Description), own.Entities, "entity type");
            if (index >= 0 && viewed.Contains(types[index]))
            {
                throw new InvalidOperationException($"{types[index].Name} has a view already, of another struct");
            }
            var view = new View<T>(index < 0 ? null : types[index], interpolator.Scene, set);
            if (index >= 0) viewed.Add(types[index]);
            byStruct[typeof(T)] = view;
            all.Add(view);
            return view;
        }
    }
}
