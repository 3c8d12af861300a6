#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// A game that was built with another schema than the server's keeps its own numbers for the values of an enum.
    /// </summary>
    internal static class Versions
    {
        /// <summary>Marks the fields of the server's entities that the game lacks, at any depth.</summary>
        public static void MarkUnknown(Schema served, Schema own)
        {
            foreach (TypeSchema type in served.Entities)
            {
                MarkUnknown(type.Fields, Array.Find(own.Entities, each => each.Name == type.Name)?.Fields);
            }
        }

        /// <summary>
        /// Returns the game's number for each of the server's enum values. Those that it lacks follow its own.
        /// </summary>
        public static long[] Renumber(string[] served, string[] own)
        {
            long next = own.Length;
            return Array.ConvertAll(served, name => Array.IndexOf(own, name) is >= 0 and int index ? index : next++);
        }

        private static void MarkUnknown(Field[] served, Field[]? declared)
        {
            foreach (Field member in served)
            {
                Field? own = Array.Find(declared ?? Array.Empty<Field>(), each =>
                    each.Name == member.Name && each.Audience != "server");
                for (Field? field = member; field != null; field = field.Elem, own = own?.Elem)
                {
                    field.Unknown = own == null;
                    MarkUnknown(field.Fields, own?.Fields);
                }
            }
        }
    }
}
