#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Afterimage
{
    internal sealed class StructCodec : FieldCodec
    {
        /// <summary>Each has its field, its codec, and its first cell within the struct.</summary>
        public readonly (Field Field, FieldCodec Codec, int At)[] Members;

        public StructCodec(Field[] fields, FieldCodec[] codecs)
        {
            Members = new (Field, FieldCodec, int)[fields.Length];
            Size = Size.Sum(codecs);
            HasObjects = codecs.Any(codec => codec.HasObjects);
            Width = 0;
            for (int i = 0; i < fields.Length; i++)
            {
                Members[i] = (fields[i], codecs[i], Width);
                Width += codecs[i].Width;
            }
        }

        public override void Read(ref Reader from, Value value, int at)
        {
            if (Size.Variable) from.Align();
            foreach (var member in Members) member.Codec.Read(ref from, value, at + member.At);
            if (Size.Variable) from.Align();
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            if (Size.Variable) to.Align();
            foreach (var member in Members) member.Codec.Write(to, value, at + member.At, strict);
            if (Size.Variable) to.Align();
        }

        public override void GetRefs(Value value, int at, List<long> refs)
        {
            foreach (var member in Members) member.Codec.GetRefs(value, at + member.At, refs);
        }

        public override void SetRefs(Value value, int at, List<long> refs, ref int next)
        {
            foreach (var member in Members) member.Codec.SetRefs(value, at + member.At, refs, ref next);
        }
    }

    /// <summary>An array, a slice or a map. An entry of a map is its key and then its element.</summary>
    internal abstract class ListCodec : FieldCodec
    {
        public readonly FieldCodec? Key;
        public readonly FieldCodec Elem;

        /// <summary>An array's length, and the bound of any other list.</summary>
        public readonly int Limit;

        /// <summary>The cells of one entry, and those of them that come before the element.</summary>
        public readonly int Stride, ElemAt;

        protected ListCodec(FieldCodec? key, FieldCodec elem, int limit)
        {
            (Key, Elem, Limit) = (key, elem, limit);
            ElemAt = key?.Width ?? 0;
            Stride = ElemAt + elem.Width;
            HasObjects = true;
        }

        /// <summary>Whether its elements lie in the value that holds it, and are placed one by one.</summary>
        public bool Flattens { get; protected set; }

        public Value NewList(int count) => new(count * Stride, Elem.HasObjects || Key?.HasObjects == true);

        /// <summary>Returns the value that holds the entries, where they start in it, and how many there are.</summary>
        public abstract (Value List, int Start, int Count) Entries(Value value, int at);

        public override void GetRefs(Value value, int at, List<long> refs)
        {
            if (Size.Refs == 0) return;
            var (list, start, count) = Entries(value, at);
            for (int i = 0; i < Math.Min(count, Limit); i++) Elem.GetRefs(list, start + i * Stride + ElemAt, refs);
        }

        public override void SetRefs(Value value, int at, List<long> refs, ref int next)
        {
            if (Size.Refs == 0) return;
            var (list, start, count) = Entries(value, at);
            if (!Flattens) list = list.Clone();
            for (int i = 0; i < Math.Min(count, Limit); i++)
            {
                Elem.SetRefs(list, start + i * Stride + ElemAt, refs, ref next);
            }
            if (!Flattens) value.Objects[at] = Canonical(list);
        }

        /// <summary>Returns what a cell holds for a list, so that equal values have equal cells.</summary>
        public abstract Value? Canonical(Value list);
    }

    internal sealed class ArrayCodec : ListCodec
    {
        private const int MaxFlatLanes = 16;
        private Value? zeros;

        public ArrayCodec(FieldCodec elem, int length) : base(null, elem, length)
        {
            Size = elem.Size.Times(length);
            Flattens = !Size.Variable && Size.Lanes <= MaxFlatLanes;
            if (Flattens) (Width, HasObjects) = (length * Stride, elem.HasObjects && length > 0);
        }

        public override (Value List, int Start, int Count) Entries(Value value, int at) =>
            Flattens ? (value, at, Limit) : ((Value?)value.Objects[at] ?? (zeros ??= NewList(Limit)), 0, Limit);

        public override Value? Canonical(Value list) => list.IsZero ? null : list;

        public override void Read(ref Reader from, Value value, int at)
        {
            if (Size.Variable) from.Align();
            if (Size.MinBits > from.BitsLeft) throw ProtocolException.Malformed("a value ends early");
            var (list, start) = Flattens ? (value, at) : (NewList(Limit), 0);
            for (int i = 0; i < Limit; i++) Elem.Read(ref from, list, start + i * Stride);
            if (!Flattens) value.Objects[at] = Canonical(list);
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            if (Size.Variable) to.Align();
            var (list, start, _) = Entries(value, at);
            for (int i = 0; i < Limit; i++) Elem.Write(to, list, start + i * Stride, strict);
        }
    }

    /// <summary>The count that a variable value starts with.</summary>
    internal readonly struct Counted
    {
        private readonly int limit, bits;
        private readonly Size each;

        public Counted(int limit, Size each)
        {
            (this.limit, this.each) = (limit, each);
            bits = 8 * ((Util.BitLength(limit) + 7) / 8);
        }

        public Size Size => new(bits, bits + 8 * Math.Ceiling(each.MaxBits * limit / 8), each.Refs * limit, 0, true);

        public static Counted Bytes(int limit) => new(limit, new Size(8, 8, 0, 0, false));

        /// <summary>Refuses a count that the rest could not fill, before anything is allocated for it.</summary>
        public int Read(ref Reader from)
        {
            from.Align();
            uint count = from.Bits(bits);
            if (count > limit || count * each.MinBits > from.BitsLeft)
            {
                throw ProtocolException.Malformed("a length is too great");
            }
            return (int)count;
        }

        public int Write(Writer to, int count)
        {
            to.Align();
            to.Bits((uint)Math.Min(count, limit), bits);
            return Math.Min(count, limit);
        }
    }

    internal sealed class BytesCodec : FieldCodec
    {
        private readonly int limit;
        private readonly Counted counted;

        public BytesCodec(int limit)
        {
            (this.limit, counted) = (limit, Counted.Bytes(limit));
            (Size, HasObjects) = (counted.Size, true);
        }

        public override void Read(ref Reader from, Value value, int at)
        {
            var bytes = from.Take(counted.Read(ref from));
            value.Objects[at] = bytes.IsEmpty ? null : bytes.ToArray();
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            ReadOnlySpan<byte> bytes = (byte[]?)value.Objects[at];
            if (strict && bytes.Length > limit) throw Invalid($"is longer than {limit}");
            to.Raw(bytes.Slice(0, counted.Write(to, bytes.Length)));
        }
    }

    internal sealed class StringCodec : FieldCodec
    {
        private readonly int limit;
        private readonly Counted counted;

        public StringCodec(int limit)
        {
            (this.limit, counted) = (limit, Counted.Bytes(limit));
            (Size, HasObjects) = (counted.Size, true);
        }

        public override void Read(ref Reader from, Value value, int at)
        {
            var bytes = from.Take(counted.Read(ref from));
            value.Objects[at] = bytes.IsEmpty ? null : Util.ToText(bytes);
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            string? text = (string?)value.Objects[at];
            if (strict && Encoding.UTF8.GetByteCount(text ?? "") > limit)
            {
                throw Invalid($"is longer than {limit} bytes");
            }
            var bytes = text == null ? default : Util.ToUtf8(text, limit);
            counted.Write(to, bytes.Length);
            to.Raw(bytes);
        }
    }

    /// <summary>A slice, or with a key a map, whose entries are in the order of their keys.</summary>
    internal sealed class SliceCodec : ListCodec
    {
        private readonly Counted counted;
        private readonly Value empty;

        public SliceCodec(FieldCodec? key, FieldCodec elem, int limit) : base(key, elem, limit)
        {
            counted = new Counted(limit, key == null ? elem.Size : Size.Sum(new[] { key, elem }));
            Size = counted.Size;
            empty = NewList(0);
        }

        public override (Value List, int Start, int Count) Entries(Value value, int at) =>
            value.Objects[at] is Value list ? (list, 0, list.Cells.Length / Stride) : (empty, 0, 0);

        public override Value? Canonical(Value list) => list.Cells.Length == 0 ? null : list;

        public override void Read(ref Reader from, Value value, int at)
        {
            Value list = NewList(counted.Read(ref from));
            for (int entry = 0; entry < list.Cells.Length; entry += Stride)
            {
                Key?.Read(ref from, list, entry);
                Elem.Read(ref from, list, entry + ElemAt);
                if (Key?.Size.Variable == true) from.Align();
            }
            from.Align();
            value.Objects[at] = Canonical(list);
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            var (list, _, count) = Entries(value, at);
            if (strict && count > Limit) throw Invalid($"is longer than {Limit}");
            for (int entry = 0, end = counted.Write(to, count) * Stride; entry < end; entry += Stride)
            {
                Key?.Write(to, list, entry, strict);
                Elem.Write(to, list, entry + ElemAt, strict);
                if (Key?.Size.Variable == true) to.Align();
            }
            to.Align();
        }

        /// <summary>Returns a map's first entries in the order of their keys.</summary>
        public Value Sorted(Value list, int count)
        {
            int[] order = Enumerable.Range(0, count).ToArray();
            Array.Sort(order, (a, b) => CompareKeys(list, a * Stride, b * Stride));
            Value sorted = NewList(count);
            for (int i = 0; i < count; i++) Value.Copy(list, order[i] * Stride, sorted, i * Stride, Stride);
            return sorted;
        }

        private int CompareKeys(Value list, int a, int b)
        {
            if (Key is IntCodec key)
            {
                return key.IsHuge
                    ? ((ulong)list.Cells[a]).CompareTo((ulong)list.Cells[b])
                    : list.Cells[a].CompareTo(list.Cells[b]);
            }
            // Strings sort by their UTF-8, which is not the order of .NET's UTF-16.
            return Util.ToUtf8((string?)list.Objects[a] ?? "")
                .SequenceCompareTo(Util.ToUtf8((string?)list.Objects[b] ?? ""));
        }
    }
}
