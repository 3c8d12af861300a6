// The range decoder for the server's packets. Start at RangeDecoder, which reads a packet's framing; Symbols.cs and
// Residual.cs read the records inside it.

#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Flags and counts take their probabilities from a model, at an index, and adapt them to the outcome.
    /// </summary>
    internal sealed class RangeDecoder
    {
        public ulong Code, Range;
        private const int WindowBytes = 6;
        private const int RiceBits = 24;

        /// <summary>After so many zeros, a Rice code's number follows in plain bits.</summary>
        private const int RiceEscape = RiceBits - 16;

        private byte[] data = Array.Empty<byte>();
        private int at, end;

        public RangeDecoder Start(ReadOnlySpan<byte> bytes)
        {
            end = bytes.Length + WindowBytes;
            if (data.Length < end) data = new byte[Math.Max(end, Wire.MaxDatagram + WindowBytes)];
            bytes.CopyTo(data);
            Array.Clear(data, bytes.Length, WindowBytes);
            (Code, Range) = (0, (1UL << 48) - 1);
            for (at = 0; at < WindowBytes; at++) Code = (Code << 8) | data[at];
            return this;
        }

        public void Narrow(ulong offset, ulong size)
        {
            ulong code = Code - offset;
            if (code >= size) throw ProtocolException.Malformed("it is outside the coder's range");
            for (; size < 1UL << 40; size <<= 8)
            {
                if (at == end) throw ProtocolException.Malformed("it ends early");
                code = (code << 8) | data[at++];
            }
            (Code, Range) = (code, size);
        }

        public int Bits(int count)
        {
            ulong unit = Range >> count;
            ulong value = Math.Min(Code / unit, (1UL << count) - 1);
            Narrow(unit * value, unit);
            return (int)value;
        }

        public void Bytes(Span<byte> into)
        {
            for (int i = 0; i < into.Length; i++) into[i] = (byte)Bits(8);
        }

        public byte[] Bytes(int count)
        {
            byte[] bytes = new byte[count];
            Bytes(bytes);
            return bytes;
        }

        public bool Flag(ushort[] probs, int index)
        {
            ulong split = (Range >> 16) * probs[index];
            bool set = Code < split;
            if (set) Narrow(0, split);
            else Narrow(split, Range - split);
            probs[index] = (ushort)(probs[index] + (set ? (65535 - probs[index]) >> 6 : -(probs[index] >> 6)));
            return set;
        }

        /// <summary>
        /// Its model takes ten probabilities: eight for its length, and two for the digit after its leading one.
        /// </summary>
        public long Count(ushort[] probs, int index)
        {
            int length = 0;
            while (length < 32 && Flag(probs, index + Math.Min(length, 7))) length++;
            if (length < 2) return length;
            long value = 1;
            int digits = length - 1;
            if (digits <= 2) value = Flag(probs, index + 8 + --digits) ? 3 : 2;
            for (; digits > 0; digits -= 16) value = (value << Math.Min(digits, 16)) + Bits(Math.Min(digits, 16));
            return value;
        }

        public long Long(ushort[] probs, int index)
        {
            long value = Count(probs, index);
            if (value != int.MaxValue) return value;
            long high = Count(probs, index);
            return high < 1 << 30
                ? (high << 31) + Count(probs, index)
                : throw ProtocolException.Malformed("a number is over its bound");
        }

        /// <summary>
        /// Reads a number as a zero for each 2^k that it holds, a one, and its low k bits. A running mean, in eighths,
        /// chooses k and is then updated.
        /// </summary>
        public int Rice(ref int mean)
        {
            int k = Math.Min(Util.BitLength(mean / 12), 15);
            ulong unit = Range >> RiceBits;
            int code = (int)Math.Min(Code / unit, (1 << RiceBits) - 1);
            int zeros = RiceBits - Util.BitLength(code);
            int spare = zeros < RiceEscape ? RiceBits - 1 - zeros - k : 0;
            int n = zeros < RiceEscape ? (zeros << k) | ((code >> spare) & ((1 << k) - 1)) : code;
            Narrow(unit * (ulong)((code >> spare) << spare), unit << spare);
            mean += n - (mean >> 3);
            return n;
        }
    }
}
