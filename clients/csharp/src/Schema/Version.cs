#nullable enable
using System;

namespace Afterimage {
    /// <summary>
    /// A game that was built with another schema than the server's keeps its own numbers for the values of an enum.
    /// </summary>
    internal static class Versions {
        /// <summary>
        /// Returns the game's number for each of the server's enum values. Those that it lacks follow its own.
        /// </summary>
        public static long[] Renumber(string[] served, string[] own) {
            long next = own.Length;
            return Array.ConvertAll(served, name => Array.IndexOf(own, name) is >= 0 and int index ? index : next++);
        }
    }
}
