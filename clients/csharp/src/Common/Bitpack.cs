#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Reads bits, least significant first, and whole bytes from the next boundary. It throws if the data runs out.
    /// </summary>
    internal ref struct Reader
    {
        private readonly ReadOnlySpan<byte> data;
        private int at; // in bits

        public Reader(ReadOnlySpan<byte> data)
        {
            this.data = data;
            at = 0;
        }

        public int BitsLeft => 8 * data.Length - at;

        public uint Bits(int count)
        {
            if (count > BitsLeft) throw ProtocolException.Malformed("a value ends early");
            uint value = 0;
            for (int done = 0; done < count;)
            {
                int skip = at & 7;
                int take = Math.Min(8 - skip, count - done);
                value |= (uint)((data.At(at >> 3) >> skip) & ((1 << take) - 1)) << done;
                done += take;
                at += take;
            }
            return value;
        }

        public void Align() => at += -at & 7;

        public ReadOnlySpan<byte> Take(long count)
        {
            Align();
            if (8 * count > BitsLeft) throw ProtocolException.Malformed("a value ends early");
            var bytes = data.Slice(at / 8, (int)count);
            at += 8 * bytes.Length;
            return bytes;
        }

        public ReadOnlySpan<byte> Rest() => Take(BitsLeft / 8);

        public long Varint(long most)
        {
            long value = 0;
            for (int shift = 0; shift < 53; shift += 7)
            {
                long next = Bits(8);
                value |= (next & 0x7f) << shift;
                if (value > most) break;
                if (next < 0x80) return value;
            }
            throw ProtocolException.Malformed("a number is over its bound");
        }
    }

    /// <summary>Writes what a Reader reads. It keeps its memory when it is cleared.</summary>
    internal sealed class Writer
    {
        private byte[] data;
        private int at; // in bits

        public Writer(int capacity = 64) => data = new byte[capacity];

        /// <summary>In bytes.</summary>
        public int Length => (at + 7) >> 3;

        public ReadOnlySpan<byte> Span => new(data, 0, Length);

        public Writer Clear()
        {
            Array.Clear(data, 0, Length);
            at = 0;
            return this;
        }

        /// <summary>Writes up to 32 bits of a value that fits them.</summary>
        public Writer Bits(uint value, int count)
        {
            Reserve(5);
            for (int done = 0; done < count;)
            {
                int skip = at & 7;
                int take = Math.Min(8 - skip, count - done);
                data[at >> 3] |= (byte)((value >> done) << skip);
                done += take;
                at += take;
            }
            return this;
        }

        public void Align() => at += -at & 7;

        public Writer Raw(ReadOnlySpan<byte> bytes)
        {
            Align();
            Reserve(bytes.Length);
            bytes.CopyTo(data.AsSpan(at / 8));
            at += 8 * bytes.Length;
            return this;
        }

        public Writer Varint(long value)
        {
            for (; value >= 0x80; value >>= 7) Bits((uint)(value & 0x7f) | 0x80, 8);
            return Bits((uint)value, 8);
        }

        /// <summary>Writes a length and the bytes.</summary>
        public Writer Bytes(ReadOnlySpan<byte> bytes) => Varint(bytes.Length).Raw(bytes);

        public byte[] Finish() => Span.ToArray();

        private void Reserve(int bytes)
        {
            if (Length + bytes > data.Length) Array.Resize(ref data, 2 * data.Length + bytes);
        }
    }
}
