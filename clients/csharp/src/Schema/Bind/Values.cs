#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>
    /// Copies of some parts of a value, which never change. A prediction changes, compares and undoes a value part by
    /// part.
    /// </summary>
    internal sealed class Values
    {
        public static readonly Values None = new(Array.Empty<Part>(), new Value(0, false));
        public readonly Part[] Parts;

        /// <summary>Only the cells of the parts count.</summary>
        public readonly Value Value;

        private Values(Part[] parts, Value value) => (Parts, Value) = (parts, value);

        /// <summary>The reference in the parent field, if that is among them.</summary>
        public long? Parent =>
            Array.Find(Parts, part => part.Field.Role == "parent") is Part parent ? Value.Cells[parent.At] : null;

        public bool AnyBlends => Array.Exists(Parts, part => part.Blends);

        public static Values Save(IEnumerable<Part> parts, Value value) => new(parts.ToArray(), value.Clone());

        /// <summary>Lists the parts in which two values differ.</summary>
        public static Part[] Unlike(Part[] parts, Value a, Value b) => Array.FindAll(parts, part => !part.Equal(a, b));

        public bool Has(Part part) => Array.IndexOf(Parts, part) >= 0;

        public Values Only(Predicate<Part> wanted) => new(Array.FindAll(Parts, wanted), Value);

        public void WriteTo(Value value)
        {
            foreach (Part part in Parts) part.Copy(Value, value);
        }

        /// <summary>Later values replace those of the same parts.</summary>
        public Values Merge(Values later)
        {
            if (Parts.Length == 0 || later.Parts.Length == 0) return Parts.Length == 0 ? later : this;
            Values merged = Save(Parts.Union(later.Parts), Value);
            later.WriteTo(merged.Value);
            return merged;
        }
    }
}
