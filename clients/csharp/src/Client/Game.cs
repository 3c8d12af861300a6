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

    internal static class GameTypes
    {
        /// <summary>Throws unless the server or the game's own schema has a type.</summary>
        public static void Check(string name, IEnumerable<TypeSchema> served, IEnumerable<TypeSchema> own, string what)
        {
            List<string> names = served.Select(type => type.Name).ToList();
            if (names.Contains(name) || own.Any(type => type.Name == name)) return;
            string known = names.Count > 0 ? string.Join(", ", names) : "none";
            throw new InvalidOperationException($"the game has no {what} called {name}; it has {known}");
        }
    }

    /// <summary>The views that the game has asked a client or a playback for.</summary>
    internal sealed class Views
    {
        private readonly Dictionary<Type, IView> byStruct = new();
        private readonly List<IView> all = new();
        private readonly HashSet<string> viewed = new();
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
            string name = default(T).TypeName;
            var served = interpolator.Replica.Types.Select(type => type.Description);
            GameTypes.Check(name, served, own.Entities, "entity type");
            if (viewed.Contains(name))
            {
                throw new InvalidOperationException($"{name} has a view already, of another struct");
            }
            var view = new View<T>(interpolator.Scene.ViewFor(name), interpolator.Scene, set);
            viewed.Add(name);
            byStruct[typeof(T)] = view;
            all.Add(view);
            return view;
        }
    }
}
