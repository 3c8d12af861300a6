// RFC 8439, for netstandard2.1, which has no such cipher. No branch and no index depends on a secret.

#nullable enable
using System;
using System.Buffers.Binary;
using System.Security.Cryptography;
using System.Text;

namespace Afterimage
{
    internal sealed class ManagedAead : Aead
    {
        private const int BlockBytes = 64;

        /// <summary>The constants, the key, the counter and the nonce, and then the same after the rounds.</summary>
        private readonly uint[] state = new uint[16], mixed = new uint[16];

        private readonly byte[] block = new byte[BlockBytes];

        public ManagedAead(ReadOnlySpan<byte> key)
        {
            ReadWords(Encoding.ASCII.GetBytes("expand 32-byte k"), 0);
            ReadWords(key[..KeyBytes], 4);
        }

        public override void Seal(
            ReadOnlySpan<byte> nonce, Span<byte> text, Span<byte> tag, ReadOnlySpan<byte> associated)
        {
            Xor(nonce, 1, text);
            Sign(nonce, text, associated, tag);
        }

        public override bool Open(
            ReadOnlySpan<byte> nonce, Span<byte> text, ReadOnlySpan<byte> tag, ReadOnlySpan<byte> associated)
        {
            Span<byte> right = stackalloc byte[TagBytes];
            Sign(nonce, text, associated, right);
            if (!CryptographicOperations.FixedTimeEquals(right, tag)) return false;
            Xor(nonce, 1, text);
            return true;
        }

        public override void Dispose()
        {
            Array.Clear(state, 0, state.Length);
            Array.Clear(mixed, 0, mixed.Length);
            Array.Clear(block, 0, block.Length);
        }

        /// <summary>Section 2.4: adds the key stream, from a block on.</summary>
        public void Xor(ReadOnlySpan<byte> nonce, uint counter, Span<byte> text)
        {
            ReadWords(nonce[..NonceBytes], 13);
            for (int at = 0; at < text.Length; at += BlockBytes)
            {
                NextBlock(counter++);
                for (int i = 0; i < Math.Min(BlockBytes, text.Length - at); i++) text[at + i] ^= block[i];
            }
        }

        private static uint Rotate(uint v, int bits) => v << bits | v >> (32 - bits);

        private static void QuarterRound(ref uint a, ref uint b, ref uint c, ref uint d)
        {
            d = Rotate(d ^ (a += b), 16);
            b = Rotate(b ^ (c += d), 12);
            d = Rotate(d ^ (a += b), 8);
            b = Rotate(b ^ (c += d), 7);
        }

        private void ReadWords(ReadOnlySpan<byte> bytes, int first)
        {
            for (int i = 0; i < bytes.Length / 4; i++)
            {
                state[first + i] = BinaryPrimitives.ReadUInt32LittleEndian(bytes[(4 * i)..]);
            }
        }

        /// <summary>Section 2.3.</summary>
        private void NextBlock(uint counter)
        {
            uint[] x = mixed;
            state[12] = counter;
            state.CopyTo(x, 0);
            for (int round = 0; round < 10; round++)
            {
                for (int i = 0; i < 4; i++) QuarterRound(ref x[i], ref x[4 + i], ref x[8 + i], ref x[12 + i]);
                for (int i = 0; i < 4; i++)
                {
                    QuarterRound(
                        ref x[i], ref x[4 + ((i + 1) & 3)], ref x[8 + ((i + 2) & 3)], ref x[12 + ((i + 3) & 3)]);
                }
            }
            for (int i = 0; i < 16; i++) BinaryPrimitives.WriteUInt32LittleEndian(block.AsSpan(4 * i), x[i] + state[i]);
        }

        /// <summary>Sections 2.6 and 2.8.</summary>
        private void Sign(
            ReadOnlySpan<byte> nonce, ReadOnlySpan<byte> ciphertext, ReadOnlySpan<byte> associated, Span<byte> tag)
        {
            Span<byte> key = stackalloc byte[KeyBytes], lengths = stackalloc byte[16];
            Xor(nonce, 0, key);
            var mac = new Poly1305(key);
            BinaryPrimitives.WriteInt64LittleEndian(lengths, associated.Length);
            BinaryPrimitives.WriteInt64LittleEndian(lengths[8..], ciphertext.Length);
            mac.AddPadded(associated);
            mac.AddPadded(ciphertext);
            mac.AddPadded(lengths);
            mac.Finish(tag);
        }
    }

    /// <summary>
    /// Section 2.5, for whole blocks. A number modulo 2^130 − 5 is five limbs of 26 bits, so that their products fit a
    /// ulong.
    /// </summary>
    internal struct Poly1305
    {
        private const ulong Limb = (1 << 26) - 1;
        private readonly ulong r0, r1, r2, r3, r4, sLow, sHigh;
        private ulong h0, h1, h2, h3, h4;

        public Poly1305(ReadOnlySpan<byte> key)
        {
            (r0, r1, r2, r3, r4) = Split(Word(key, 0) & 0x0ffffffc0fffffff, Word(key, 1) & 0x0ffffffc0ffffffc);
            (sLow, sHigh) = (Word(key, 2), Word(key, 3));
            h0 = h1 = h2 = h3 = h4 = 0;
        }

        /// <summary>Adds bytes, with zeros up to the end of a block.</summary>
        public void AddPadded(ReadOnlySpan<byte> bytes)
        {
            for (; bytes.Length >= 16; bytes = bytes[16..]) AddBlock(Word(bytes, 0), Word(bytes, 1));
            if (bytes.IsEmpty) return;
            Span<byte> last = stackalloc byte[16];
            bytes.CopyTo(last);
            AddBlock(Word(last, 0), Word(last, 1));
        }

        public void Finish(Span<byte> tag)
        {
            Carry(h0, h1, h2, h3, h4);
            // The sum is below twice the prime, and reaches it just if adding 5 carries out of 130 bits.
            ulong over = (h4 + ((h3 + ((h2 + ((h1 + ((h0 + 5) >> 26)) >> 26)) >> 26)) >> 26)) >> 26;
            // Add up in words of 32 bits. What lies above the fourth is dropped.
            ulong w0 = h0 + 5 * over + (h1 << 26) + (uint)sLow;
            ulong w1 = (w0 >> 32) + (h2 << 20) + (sLow >> 32);
            ulong w2 = (w1 >> 32) + (h3 << 14) + (uint)sHigh;
            ulong w3 = (w2 >> 32) + (h4 << 8) + (sHigh >> 32);
            BinaryPrimitives.WriteUInt64LittleEndian(tag, (uint)w0 | w1 << 32);
            BinaryPrimitives.WriteUInt64LittleEndian(tag[8..], (uint)w2 | w3 << 32);
        }

        private static ulong Word(ReadOnlySpan<byte> bytes, int index) =>
            BinaryPrimitives.ReadUInt64LittleEndian(bytes[(8 * index)..]);

        private static (ulong, ulong, ulong, ulong, ulong) Split(ulong low, ulong high) =>
            (low & Limb, low >> 26 & Limb, (low >> 52 | high << 12) & Limb, high >> 14 & Limb, high >> 40);

        private void AddBlock(ulong low, ulong high)
        {
            var (a0, a1, a2, a3, a4) = Split(low, high);
            (a0, a1, a2, a3, a4) = (a0 + h0, a1 + h1, a2 + h2, a3 + h3, a4 + h4 + (1 << 24));
            // 2^130 is 5, so what passes the fifth limb comes round five times over.
            Carry(
                a0 * r0 + 5 * (a1 * r4 + a2 * r3 + a3 * r2 + a4 * r1),
                a0 * r1 + a1 * r0 + 5 * (a2 * r4 + a3 * r3 + a4 * r2),
                a0 * r2 + a1 * r1 + a2 * r0 + 5 * (a3 * r4 + a4 * r3),
                a0 * r3 + a1 * r2 + a2 * r1 + a3 * r0 + 5 * a4 * r4,
                a0 * r4 + a1 * r3 + a2 * r2 + a3 * r1 + a4 * r0);
        }

        /// <summary>Makes five wide limbs the sum. Only the second may stay a little over its 26 bits.</summary>
        private void Carry(ulong d0, ulong d1, ulong d2, ulong d3, ulong d4)
        {
            d1 += d0 >> 26;
            d2 += d1 >> 26;
            d3 += d2 >> 26;
            d4 += d3 >> 26;
            d0 = (d0 & Limb) + 5 * (d4 >> 26);
            (h0, h1, h2, h3, h4) = (d0 & Limb, (d1 & Limb) + (d0 >> 26), d2 & Limb, d3 & Limb, d4 & Limb);
        }
    }
}
