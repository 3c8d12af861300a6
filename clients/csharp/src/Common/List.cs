#nullable enable
using System;
using System.Collections.Generic;
using System.Collections;

namespace Afterimage
{
    /// <summary>
    /// A list that holds until the next update. A loop over it allocates nothing, and unlike a span it may be used in
    /// an async method, a coroutine or a query.
    /// </summary>
    public readonly struct ReadOnlyList<T> : IReadOnlyList<T>
    {
        private readonly T[] items;

        internal ReadOnlyList(T[] items, int count) => (this.items, Count) = (items, count);

        /// <summary>How many items it has.</summary>
        public int Count { get; }

        /// <summary>The items, as a span.</summary>
        public ReadOnlySpan<T> Span => new(items, 0, Count);

        /// <summary>The item at an index.</summary>
        public T this[int index] =>
            (uint)index < (uint)Count ? items[index] : throw new ArgumentOutOfRangeException(nameof(index));

        /// <summary>Starts a loop.</summary>
        public Enumerator GetEnumerator() => new(this);

        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        /// <summary>Goes through the items in order.</summary>
        public struct Enumerator : IEnumerator<T>
        {
            private readonly ReadOnlyList<T> list;
            private int index;

            internal Enumerator(ReadOnlyList<T> list) => (this.list, index) = (list, -1);

            /// <summary>The item whose turn it is.</summary>
            public readonly T Current => list.items[index];

            readonly object? IEnumerator.Current => Current;

            /// <summary>Goes on to the next item.</summary>
            public bool MoveNext() => ++index < list.Count;

            /// <summary>Goes back to before the first item.</summary>
            public void Reset() => index = -1;

            /// <summary>Does nothing.</summary>
            public readonly void Dispose() { }
        }
    }

    /// <summary>Fills a ReadOnlyList again and again, in the same memory.</summary>
    internal sealed class ListBuilder<T>
    {
        private T[] items = Array.Empty<T>();
        public int Count { get; private set; }
        public ReadOnlyList<T> Items => new(items, Count);

        /// <summary>Makes room for as many items as another has room for.</summary>
        public void ReserveAs(ListBuilder<T> other)
        {
            if (items.Length < other.items.Length) Array.Resize(ref items, other.items.Length);
        }

        public void Add(T item)
        {
            if (Count == items.Length) Array.Resize(ref items, Math.Max(2 * Count, 8));
            items[Count++] = item;
        }

        public void Clear()
        {
            Array.Clear(items, 0, Count);
            Count = 0;
        }
    }
}
