#nullable enable

namespace Afterimage
{
    /// <summary>Holds one of the game's structs.</summary>
    internal interface IBox
    {
        void Transfer(Value value, FieldBinder.Pass pass);

        /// <summary>Returns an empty box for the same entity.</summary>
        IBox Another();

        /// <summary>Takes another's struct, or for none an empty one.</summary>
        void CopyFrom(IBox? other);
    }

    /// <summary>An entity and its value. In a view, it is one object for as long as the entity is there.</summary>
    public sealed class Entry<T> : IBox where T : struct, IEntityData
    {
        private readonly View<T> view;
        private readonly RenderedEntity rendered;
        private T value;

        internal Entry(View<T> view, RenderedEntity rendered) => (this.view, this.rendered) = (view, rendered);

        /// <summary>What names it in references.</summary>
        public Entity Entity => new(rendered.Id);

        /// <summary>
        /// Its fields. In a view, change those that travel only if it is delegated. Fields that the game has added to
        /// the struct are left alone.
        /// </summary>
        public ref T Value => ref value;

        /// <summary>For the game's own use, such as the object that draws it.</summary>
        public object? Tag { get => rendered.Tag; set => rendered.Tag = value; }

        /// <summary>Whether this client owns it.</summary>
        public bool IsOwned => rendered.Header.Viewer == Viewer.Owner;

        /// <summary>
        /// Whether the server has handed it to this client. Update then sends the changes to its value, and a
        /// correction overwrites them.
        /// </summary>
        public bool IsDelegated => rendered.Grant != null;

        /// <summary>Once it has despawned, whether it was destroyed. Otherwise it only left the view.</summary>
        public bool WasDestroyed => rendered.Hidden || (rendered.Gone && rendered.Source.Destroyed);

        /// <summary>
        /// Its position and orientation in the world, through all its parents, as the last update drew it.
        /// </summary>
        public Transform3 Transform => RenderedEntity.World(rendered).ToPublic();

        void IBox.Transfer(Value cells, FieldBinder.Pass pass) => Transfer(cells, pass);

        IBox IBox.Another() => new Entry<T>(view, rendered);

        void IBox.CopyFrom(IBox? other) => value = other == null ? default : ((Entry<T>)other).value;

        internal void Transfer(Value cells, FieldBinder.Pass pass) =>
            value.Bind(view.BinderFor(rendered.Type).Begin(cells, 0, pass));
    }
}
