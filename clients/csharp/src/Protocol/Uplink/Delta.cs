#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// Codes a run of inputs as differences, each from the one before. It makes the same choices as Go, for the same
    /// bytes.
    /// </summary>
    internal sealed class DeltaWriter
    {
        private const int RecordBytes = 217, MaxSpanBits = 30;

        /// <summary>The orders of the codes for the count of spans, and for a span's gap and width.</summary>
        private const int CountOrder = 1, PlaceOrder = 3;

        /// <summary>The records, and after them one with the bits that vary.</summary>
        private readonly byte[] records = new byte[(Uplink.MaxRun + 1) * RecordBytes];

        private readonly uint[] differences = new uint[Uplink.MaxRun];

        /// <summary>
        /// Each is adjacent bits of a record, taken as one number, and about how many bits it takes in all.
        /// </summary>
        private readonly List<(int Start, int Width, int Order, int Cost)> spans = new(64);

        private readonly Writer to = new(Wire.MaxDatagram);
        private int count, length;

        public void Clear() => count = length = 0;

        public void Add(ReadOnlySpan<byte> record)
        {
            Span<byte> place = records.AsSpan(count++ * RecordBytes, RecordBytes);
            place.Clear();
            record.CopyTo(place);
            length = Math.Max(length, record.Length);
        }

        /// <summary>Returns the differences of all records but the first.</summary>
        public ReadOnlySpan<byte> Finish()
        {
            FindSpans();
            to.Clear();
            WriteGolomb((uint)spans.Count, CountOrder);
            int end = 0;
            foreach (var (start, width, order, _) in spans)
            {
                WriteGolomb((uint)(start - end), PlaceOrder);
                WriteGolomb((uint)(width - 1), PlaceOrder);
                to.Bits((uint)order, Util.BitLength(width - 1));
                end = start + width;
            }
            for (int i = 1; i < count; i++)
            {
                foreach (var span in spans) WriteGolomb(Difference(i, span.Start, span.Width), span.Order);
            }
            return to.Span;
        }

        private int BitAt(int record, int bit) => (records[record * RecordBytes + (bit >> 3)] >> (bit & 7)) & 1;

        private uint Difference(int record, int start, int width)
        {
            int difference = 0;
            for (int i = 0; i < width; i++)
            {
                difference += (BitAt(record, start + i) - BitAt(record - 1, start + i)) << i;
            }
            return Util.Zig((difference << (32 - width)) >> (32 - width));
        }

        private void WriteGolomb(uint value, int order)
        {
            uint shifted = value + (1u << order);
            int n = Util.BitLength(shifted) - 1;
            to.Bits(0, n - order).Bits(1, 1).Bits(shifted - (1u << n), n);
        }

        /// <summary>Returns a span with its best order.</summary>
        private (int Start, int Width, int Order, int Cost) BestSpan(int start, int end)
        {
            int width = end - start, best = 0, least = int.MaxValue;
            for (int i = 1; i < count; i++) differences[i] = Difference(i, start, width);
            for (int order = 0; order < width; order++)
            {
                int cost = 0;
                for (int i = 1; i < count; i++) cost += 2 * Util.BitLength(differences[i] + (1u << order)) - 1 - order;
                if (cost < least) (best, least) = (order, cost);
            }
            return (start, width, best, least + 2 * (PlaceOrder + 1) + Util.BitLength(width - 1));
        }

        /// <summary>
        /// Covers the bits that vary. Constant bits may lie within a number, so it joins spans where that pays.
        /// </summary>
        private void FindSpans()
        {
            for (int i = 0; i < length; i++)
            {
                int varying = 0;
                for (int n = 1; n < count; n++) varying |= records[n * RecordBytes + i] ^ records[i];
                records[count * RecordBytes + i] = (byte)varying;
            }
            spans.Clear();
            for (int start = 0; start < 8 * length; start++)
            {
                if (BitAt(count, start) == 0) continue;
                int end = start + 1;
                while (end < 8 * length && BitAt(count, end) != 0 && end - start < MaxSpanBits) end++;
                var span = BestSpan(start, end);
                bool joins = spans.Count > 0 && end - spans[^1].Start <= MaxSpanBits;
                var joined = joins ? BestSpan(spans[^1].Start, end) : span;
                if (joins && joined.Cost <= spans[^1].Cost + span.Cost) spans[^1] = joined;
                else spans.Add(span);
                start = end - 1;
            }
        }
    }
}
