// Numbers travel as lanes, which are int32s with bounds. Every value must give the same lanes as in Go, or a prediction
// is never right. This file has the integers and choices; Floats.cs has the floats, angles and rotations.

#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;

namespace Afterimage
{
    /// <summary>
    /// An integer or a bool. It takes one lane if its range fits an int32 or a uint32, and otherwise two.
    /// </summary>
    internal sealed class IntCodec : NumberCodec
    {
        /// <summary>Whether the range passes 2^63, so that the bounds and the cell are the bits of uint64s.</summary>
        public readonly bool IsHuge;

        private readonly long min, max;

        public IntCodec(long min, long max, bool isHuge = false) : base(LanesOf(min, max, isHuge)) =>
            (this.min, this.max, IsHuge) = (min, max, isHuge);

        public override void Quantize(Value value, int at, int[] row, int lane, bool strict = false)
        {
            long kept = Clamp(value.Cells[at]);
            if (strict && kept != value.Cells[at]) throw Invalid($"is not from {Text(min)} to {Text(max)}");
            if (Lanes.Length == 2) row[lane++] = (int)(kept >> 32);
            row[lane] = (int)kept;
        }

        public override void Set(int[] row, int lane, Value value, int at)
        {
            long whole = Lanes.Length == 2 ? ((long)row[lane] << 32) | (uint)row[lane + 1] : min < 0
                ? row[lane]
                : (uint)row[lane];
            value.Cells[at] = Clamp(whole);
        }

        public string Text(long v) =>
            IsHuge ? ((ulong)v).ToString(CultureInfo.InvariantCulture) : v.ToString(CultureInfo.InvariantCulture);

        private static Lane[] LanesOf(long min, long max, bool isHuge)
        {
            if (isHuge) return new[] { Lane.Whole, Lane.Whole };
            if (min >= int.MinValue && max <= int.MaxValue) return new[] { new Lane((int)min, (int)max) };
            if (min >= 0 && max <= uint.MaxValue) return new[] { Lane.Whole };
            return new[] { new Lane((int)(min >> 32), (int)(max >> 32)), Lane.Whole };
        }

        private long Clamp(long v) =>
            IsHuge ? (long)Math.Clamp((ulong)v, (ulong)min, (ulong)max) : Math.Clamp(v, min, max);
    }

    /// <summary>No time travels as the least int64. The cell has the top bit flipped, so that this is zero.</summary>
    internal sealed class TimeCodec : NumberCodec
    {
        public TimeCodec() : base(Lane.Whole, Lane.Whole) { }

        public override void Quantize(Value value, int at, int[] row, int lane, bool strict = false)
        {
            row[lane] = (int)((value.Cells[at] ^ long.MinValue) >> 32);
            row[lane + 1] = (int)value.Cells[at];
        }

        public override void Set(int[] row, int lane, Value value, int at) =>
            value.Cells[at] = (((long)row[lane] << 32) | (uint)row[lane + 1]) ^ long.MinValue;
    }

    /// <summary>A string that travels as its index in a list, which starts with the empty one.</summary>
    internal sealed class ChoiceCodec : NumberCodec
    {
        private readonly string[] choices;
        private readonly Dictionary<string, int> indexes = new();

        public ChoiceCodec(string[] choices) : base(new Lane(0, choices.Length - 1))
        {
            this.choices = choices;
            HasObjects = true;
            for (int i = 0; i < choices.Length; i++) indexes.TryAdd(choices[i], i);
        }

        public bool Has(string? text) => indexes.ContainsKey(text ?? "");

        public override void Quantize(Value value, int at, int[] row, int lane, bool strict = false)
        {
            bool known = indexes.TryGetValue((string?)value.Objects[at] ?? "", out row[lane]);
            if (strict && !known) throw Invalid($"is not in its enum or table");
        }

        public override void Set(int[] row, int lane, Value value, int at) =>
            value.Objects[at] = choices[row[lane]].Length > 0 ? choices[row[lane]] : null;
    }
}
