#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>The bounds of a packed value. They are doubles so that no schema can overflow them.</summary>
    internal readonly struct Size
    {
        public readonly double MinBits, MaxBits, Refs, Lanes;
        public readonly bool Variable;

        public Size(double minBits, double maxBits, double refs, double lanes, bool variable) =>
            (MinBits, MaxBits, Refs, Lanes, Variable) = (minBits, maxBits, refs, lanes, variable);

        public int MaxBytes => (int)Math.Min(Math.Ceiling(MaxBits / 8), int.MaxValue);

        public static Size Sum(IEnumerable<FieldCodec> codecs)
        {
            Size a = default;
            foreach (Size b in codecs.Select(codec => codec.Size))
            {
                double maxBits = (b.Variable ? 8.0 * a.MaxBytes : a.MaxBits) + b.MaxBits;
                a = new Size(a.MinBits + b.MinBits, maxBits, a.Refs + b.Refs, a.Lanes + b.Lanes, a.Variable
                    || b.Variable);
            }
            // A variable value ends in padding.
            return a.Variable ? new Size(a.MinBits, 8.0 * a.MaxBytes, a.Refs, a.Lanes, true) : a;
        }

        public Size Times(int n) => new(MinBits * n, MaxBits * n, Refs * n, Lanes * n, Variable);
    }

    /// <summary>
    /// Moves one field between its cells in a value and its packed bytes. A write that is strict throws an
    /// ArgumentException for what does not fit the field. Any other takes the nearest value that does.
    /// </summary>
    internal abstract class FieldCodec
    {
        /// <summary>As in "Ship.Guns.Ammo".</summary>
        public string Path { get; set; } = "";

        public Size Size { get; protected set; }

        /// <summary>How many cells it takes.</summary>
        public int Width { get; protected set; } = 1;

        public bool HasObjects { get; protected set; }

        public Value Zero() => new(Width, HasObjects);

        public abstract void Read(ref Reader from, Value value, int at);

        public abstract void Write(Writer to, Value value, int at, bool strict);

        /// <summary>Appends the references, in packing order.</summary>
        public virtual void GetRefs(Value value, int at, List<long> refs) { }

        /// <summary>Takes references in packing order, and zeros once there are no more.</summary>
        public virtual void SetRefs(Value value, int at, List<long> refs, ref int next) { }

        /// <summary>Sets a field to what the other end would read of it. That empties its references.</summary>
        public void Round(Value value, int at)
        {
            var packed = new Writer();
            Write(packed, value, at, false);
            Unpack(packed.Span, value, at);
        }

        public void Unpack(ReadOnlySpan<byte> packed, Value value, int at)
        {
            var from = new Reader(packed);
            Read(ref from, value, at);
            if (from.BitsLeft >= 8) throw ProtocolException.Malformed("bytes follow a value");
        }

        /// <summary>Unpacks a whole message or input, with its references.</summary>
        public void UnpackWith(ReadOnlySpan<byte> packed, List<long> refs, Value value)
        {
            int next = 0;
            Unpack(packed, value, 0);
            SetRefs(value, 0, refs, ref next);
        }

        protected ArgumentException Invalid(FormattableString problem) =>
            new($"{Path} {FormattableString.Invariant(problem)}");
    }

    /// <summary>A reference packs to nothing, and travels in a list beside the bytes.</summary>
    internal sealed class RefCodec : FieldCodec
    {
        public RefCodec() => Size = new Size(0, 0, 1, 0, false);

        public override void Read(ref Reader from, Value value, int at) => value.Cells[at] = 0;

        public override void Write(Writer to, Value value, int at, bool strict) { }

        public override void GetRefs(Value value, int at, List<long> refs) => refs.Add(value.Cells[at]);

        public override void SetRefs(Value value, int at, List<long> refs, ref int next) =>
            value.Cells[at] = next < refs.Count ? refs[next++] : 0;
    }

    /// <summary>One int32 of a row.</summary>
    internal readonly struct Lane
    {
        public static readonly Lane Whole = new(int.MinValue, int.MaxValue);
        public readonly int Min, Max, Bits;
        public readonly uint Span;

        public Lane(int min, int max)
        {
            (Min, Max, Span) = (min, max, (uint)(max - min));
            Bits = Util.BitLength(Span);
        }

        public int Check(long value) => value < Min || value > Max ? throw Outside() : (int)value;

        private static ProtocolException Outside() => ProtocolException.Malformed("a value is outside its range");
    }

    /// <summary>A codec whose values are lanes.</summary>
    internal abstract class NumberCodec : FieldCodec
    {
        public readonly Lane[] Lanes;
        private readonly int[] scratch;

        protected NumberCodec(params Lane[] lanes)
        {
            int bits = lanes.Sum(lane => lane.Bits);
            Lanes = lanes;
            Size = new Size(bits, bits, 0, lanes.Length, false);
            scratch = new int[lanes.Length];
        }

        public abstract void Quantize(Value value, int at, int[] row, int lane, bool strict = false);

        /// <summary>Sets a value's cells from a row.</summary>
        public abstract void Set(int[] row, int lane, Value value, int at);

        public override void Read(ref Reader from, Value value, int at)
        {
            for (int i = 0; i < Lanes.Length; i++) scratch[i] = Lanes[i].Check(Lanes[i].Min + from.Bits(Lanes[i].Bits));
            Set(scratch, 0, value, at);
        }

        public override void Write(Writer to, Value value, int at, bool strict)
        {
            Quantize(value, at, scratch, 0, strict);
            for (int i = 0; i < Lanes.Length; i++) to.Bits((uint)(scratch[i] - Lanes[i].Min), Lanes[i].Bits);
        }
    }
}
