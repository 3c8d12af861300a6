using System;
using System.Collections.Generic;
using System.Linq;
#if NET8_0_OR_GREATER
using System.Security.Cryptography;
#endif
using System.Text;
using BigInteger = System.Numerics.BigInteger;

namespace Afterimage.Tests
{
    internal static class CipherTests
    {
        private static readonly byte[] Sunscreen = Encoding.ASCII.GetBytes(
            "Ladies and Gentlemen of the class of '99: If I could offer you only one tip "
            + "for the future, sunscreen would be it.");

        /// <summary>RFC 8439, sections 2.3.2 and 2.4.2, and the first of appendix A.1.</summary>
        public static void TheKeyStreamIsThatOfTheRfc()
        {
            using var cipher = new ManagedAead(Counting(0, 32));
            byte[] block = new byte[64], text = Sunscreen.ToArray();
            cipher.Xor(Bytes("000000090000004a00000000"), 1, block);
            Expect.Equal(Expect.Hex(block), "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e"
                + "d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e");
            cipher.Xor(Bytes("000000000000004a00000000"), 1, text);
            Expect.Equal(Expect.Hex(text), "6e2e359a2568f98041ba0728dd0d6981e97e7aec1d4360c20a27afccfd9fae0b"
                + "f91b65c5524733ab8f593dabcd62b3571639d624e65152ab8f530c359f0861d8"
                + "07ca0dbf500d6a6156a38e088a22b65e52bc514d16ccf806818ce91ab7793736"
                    + "5af90bbf74a35be6b40b8eedf2785e42874d");
            using var zero = new ManagedAead(new byte[32]);
            zero.Xor(new byte[12], 0, block = new byte[32]);
            Expect.Equal(Expect.Hex(block), "76b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770dc7");
        }

        /// <summary>RFC 8439, section 2.8.2.</summary>
        public static void BothCiphersSealAsInTheRfc()
        {
            foreach (Aead cipher in new[] { new ManagedAead(Counting(0x80, 32)), Aead.Create(Counting(0x80, 32)) })
            {
                byte[] text = Sunscreen.ToArray(), tag = new byte[16];
                byte[] nonce = Bytes("070000004041424344454647"), associated = Bytes("50515253c0c1c2c3c4c5c6c7");
                cipher.Seal(nonce, text, tag, associated);
                Expect.Equal(Expect.Hex(text), "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d6"
                    + "3dbea45e8ca9671282fafb69da92728b1a71de0a9e060b2905d6a5b67ecd3b36"
                    + "92ddbd7f2d778b8c9803aee328091b58fab324e4fad675945585808b4831d7bc"
                        + "3ff4def08e4b7a9de576d26586cec64b6116");
                Expect.Equal(Expect.Hex(tag), "1ae10b594f09e26a7e902ecbd0600691");
                Expect.True(cipher.Open(nonce, text, tag, associated)
                    && text.SequenceEqual(Sunscreen), "the text back");
            }
        }

        /// <summary>Vectors 5 to 9 of appendix A.3, which reach the rare carries.</summary>
        public static void Poly1305CarriesAsInTheRfc()
        {
            static string Block(string first, string rest) => first + string.Concat(Enumerable.Repeat(rest, 15));
            string zero = Block("00", "00"), ones = Block("ff", "ff"), one = Block("01", "00"), two = Block("02", "00");
            foreach (var (key, text, tag) in new[] {
                (two + zero, ones, Block("03", "00")),
                (two + ones, two, Block("03", "00")),
                (one + zero, ones + Block("f0", "ff") + Block("11", "00"), Block("05", "00")),
                (one + zero, ones + Block("fb", "fe") + Block("01", "01"), zero),
                (two + zero, Block("fd", "ff"), Block("fa", "ff")),
            })
            {
                Expect.Equal(Expect.Hex(Mac(Bytes(key), Bytes(text))), tag);
            }
        }

        public static void Poly1305IsTheArithmeticThatDefinesIt()
        {
            var random = new Random(1);
            static BigInteger Number(IEnumerable<byte> bytes) => new(bytes.Append((byte)0).ToArray());
            byte[] Extreme(int length) =>
                Enumerable.Range(0, length).Select(_ => (byte)(random.Next(8) == 0 ? random.Next(256) : 255)).ToArray();
            for (int i = 0; i < 2000; i++)
            {
                byte[] key = Extreme(32), text = Extreme(16 * random.Next(6));
                BigInteger r = Number(key.Take(16)) & Number(Bytes("ffffff0ffcffff0ffcffff0ffcffff0f")), sum = 0;
                for (int at = 0; at < text.Length; at += 16)
                {
                    sum = (sum + Number(text.Skip(at).Take(16).Append((byte)1))) * r % ((BigInteger.One << 130) - 5);
                }
                Expect.Equal(Number(Mac(key, text)), (sum + Number(key.Skip(16))) % (BigInteger.One << 128));
            }
        }
#if NET8_0_OR_GREATER
        public static void TheManagedCipherIsThePlatformsOnRandomInputs() {
            var random = new Random(2);
            byte[] Noise(int length) => Enumerable.Range(0, length).Select(_ => (byte)random.Next(256)).ToArray();
            for (int i = 0; i < 5000; i++) {
                byte[] key = Noise(32), nonce = Noise(12), associated = Noise(random.Next(40)), plain = Noise(i % 1300);
                byte[] want = new byte[plain.Length], wantTag = new byte[16], got = plain.ToArray(), tag = new byte[16];
                using var platform = new ChaCha20Poly1305(key);
                using var managed = new ManagedAead(key);
                platform.Encrypt(nonce, plain, want, wantTag, associated);
                managed.Seal(nonce, got, tag, associated);
                Expect.True(got.SequenceEqual(want) && tag.SequenceEqual(wantTag), $"the same result for input {i}");
                Expect.True(managed.Open(nonce, want, wantTag, associated)
                    && want.SequenceEqual(plain), $"input {i} back");
            }
            Expect.True(Aead.Create(new byte[32]) is not ManagedAead, "the platform's cipher in use");
        }
#endif

        public static void ADamagedOrRepeatedDatagramIsNeverOpened()
        {
            var random = new Random(3);
            using var sealer = new PacketCipher(Counting(7, 32), 99);
            using var opener = new PacketCipher(Counting(7, 32), 99);
            byte[] buffer = new byte[PacketCipher.MaxPacket], first = null;
            for (ulong sequence = 0; sequence < 1000; sequence++)
            {
                byte[] body = Counting((int)sequence, 1 + random.Next(60));
                byte[] packet = buffer[..sealer.Seal(buffer, PacketKind.Payload, sequence, body)];
                for (int i = 0; i < 20; i++)
                {
                    Expect.Equal(opener.Open(DamageTests.Damage(packet, random), out _), PacketKind.Request);
                }
                Expect.True(opener.Open(packet.ToArray(), out var opened) == PacketKind.Payload
                    && opened.SequenceEqual(body), "the body");
                Expect.Equal(opener.Open(packet.ToArray(), out _), PacketKind.Request);
                Expect.Equal(opener.Open((first ??= packet).ToArray(), out _), PacketKind.Request);
            }
        }

        private static byte[] Mac(byte[] key, byte[] text)
        {
            var (mac, tag) = (new Poly1305(key), new byte[16]);
            mac.AddPadded(text);
            mac.Finish(tag);
            return tag;
        }

        private static byte[] Counting(int first, int length) =>
            Enumerable.Range(first, length).Select(n => (byte)n).ToArray();

        private static byte[] Bytes(string hex) =>
            Enumerable.Range(0, hex.Length / 2).Select(i => Convert.ToByte(hex.Substring(2 * i, 2), 16)).ToArray();
    }
}
