#nullable enable
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>The server's order of the entities that it was asked about, as a list of their slots.</summary>
    internal sealed class SlotOrder
    {
        /// <summary>The rank of a slot that is not in the list.</summary>
        public const int Unplaced = int.MaxValue;

        private readonly LinkedList<int> slots = new();
        private readonly Dictionary<int, LinkedListNode<int>> nodes = new();
        private readonly Dictionary<int, int> ranks = new();

        /// <summary>Moves a slot to just before another, or to the end if that is not in the list.</summary>
        public void Place(int slot, int before)
        {
            if (nodes.Remove(slot, out var node)) slots.Remove(node);
            nodes[slot] = nodes.TryGetValue(before, out var following)
                ? slots.AddBefore(following, slot)
                : slots.AddLast(slot);
            ranks.Clear();
        }

        /// <summary>Returns a number by which slots sort.</summary>
        public int Rank(int slot)
        {
            if (ranks.Count == 0)
            {
                foreach (int each in slots) ranks.Add(each, ranks.Count);
            }
            return ranks.TryGetValue(slot, out int rank) ? rank : Unplaced;
        }
    }
}
