#nullable enable
using System;
using System.Linq;
using System.Runtime.CompilerServices;
#if NET8_0_OR_GREATER
using System.Runtime.Intrinsics;
#endif

namespace Afterimage
{
    /// <summary>
    /// Reads symbols with fixed chances, which the server folded into 32-bit intervals to reuse them across clients.
    /// </summary>
    internal sealed class SymbolDecoder
    {
        /// <summary>Plain numbers are coded this many bits at a time.</summary>
        public const int DigitBits = 12;

        private const int ChanceBits = 15, Certain = 1 << ChanceBits;

        /// <summary>
        /// An interval that is narrower than this closes before the next symbol, so that the rarest still has room.
        /// </summary>
        private const uint MinOpenSize = 1 << 16;

        /// <summary>Limits the waste from rounding an interval down to whole units.</summary>
        private const uint MinUnit = 4;

        private static readonly ushort[] Lengths = BoundsOf(Enumerable.Range(2, 33).Select(n => 1.0 / n).ToArray());
        private readonly RangeDecoder from;

        /// <summary>The open interval, and where the packet lies within it. The size is 0 while none is open.</summary>
        private uint low, size, point;

        public SymbolDecoder(RangeDecoder from) => this.from = from;

        /// <summary>
        /// Shares the chances out by weight. Every symbol gets one, and the first gets what rounding leaves.
        /// </summary>
        public static ushort[] BoundsOf(double[] weights)
        {
            int count = weights.Length;
            double sum = 0;
            foreach (double weight in weights) sum += weight;
            ushort[] bounds = new ushort[count + 1];
            bounds[count] = Certain;
            for (int s = count - 1; s > 0; s--)
            {
                bounds[s] = (ushort)(bounds[s + 1] - 1 - (int)(weights[s] / sum * (Certain - count)));
            }
            return bounds;
        }

        public void End()
        {
            if (size == 0) return;
            ulong unit = from.Range >> 32;
            from.Narrow(unit * low, unit * size);
            size = 0;
        }

        /// <summary>The chance is out of 32,768.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool Flag(int chance)
        {
            Open(MinOpenSize);
            uint split = Share((uint)chance);
            bool set = point < split;
            if (set) size = split;
            else Keep(split, size);
            return set;
        }

        public uint Bits(int count)
        {
            uint value = 0;
            for (int left = count; left > 0; left -= DigitBits)
            {
                int bits = Math.Min(left, DigitBits);
                value = (value << bits) + Digit(1u << bits);
            }
            return value;
        }

        public uint Uniform(uint most)
        {
            int lowBits = Math.Max(Util.BitLength(most) - DigitBits, 0);
            uint value = (Digit((most >> lowBits) + 1) << lowBits) + Bits(lowBits);
            return value > most ? throw ProtocolException.Malformed("a value is outside its range") : value;
        }

        public long Natural(long most = uint.MaxValue)
        {
            Open(MinOpenSize);
            int length = 0;
            while (Share(Lengths[length + 1]) <= point) length++;
            Keep(Share(Lengths[length]), Share(Lengths[length + 1]));
            long value = length == 0 ? 0 : (1L << (length - 1)) + Bits(length - 1);
            return value > most ? throw ProtocolException.Malformed("a number is over its bound") : value;
        }

        public int Signed() => (int)Util.Unzig(Natural());

        /// <summary>Reads a number that is nearly always zero.</summary>
        public long Optional() => Flag(Certain / 16) ? 1 + Natural() : 0;

        /// <summary>Reads a symbol and a digit of so many bits in one step.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int SymbolAndDigit(ushort[] bounds, int digitBits, out uint digit)
        {
            int shift = ChanceBits + digitBits;
            Open(MinUnit << shift);
            uint unit = size >> shift, place = point / unit;
            if (place >> shift != 0) throw ProtocolException.Malformed("a residual is outside its table");
            int symbol = Search(bounds, place >> digitBits);
            uint width = (uint)(bounds[symbol + 1] - bounds[symbol]), first = (uint)bounds[symbol] << digitBits;
            digit = digitBits == 0 ? 0 : (place - first) / width;
            uint start = first + digit * width;
            Keep(unit * start, unit * (start + width));
            return symbol;
        }

        /// <summary>Returns the symbol that a place lies in. A residual's table has 60 bounds.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static int Search(ushort[] bounds, uint place)
        {
            int symbol = 0;
#if NET8_0_OR_GREATER
            // Where a loop over single bounds would end cannot be foreseen, which costs more than comparing eight at
            // once.
            uint above = Vector128.GreaterThan(
                Vector128.Create<ushort>(bounds.AsSpan(1, 8)), Vector128.Create((ushort)place))
                .ExtractMostSignificantBits();
            if (above != 0) return System.Numerics.BitOperations.TrailingZeroCount(above);
            symbol = 8;
#endif
            while (bounds[symbol + 1] <= place) symbol++;
            return symbol;
        }

        private uint Share(uint chance) => (uint)((ulong)size * chance >> ChanceBits);

        private uint Digit(uint count)
        {
            Open(MinOpenSize);
            ulong digit = ((point + 1UL) * count - 1) / size;
            Keep((uint)(size * digit / count), (uint)(size * (digit + 1) / count));
            return (uint)digit;
        }

        /// <summary>Starts a new interval if this one is narrower than a width.</summary>
        private void Open(uint width)
        {
            if (size < width) NextInterval();
        }

        private void NextInterval()
        {
            End();
            (low, size) = (0, uint.MaxValue);
            point = (uint)Math.Min(from.Code / (from.Range >> 32), uint.MaxValue - 1);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private void Keep(uint start, uint end)
        {
            low += start;
            point -= start;
            size = end - start;
        }
    }
}
