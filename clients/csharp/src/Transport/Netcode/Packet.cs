#nullable enable
using System;
using System.Buffers.Binary;

namespace Afterimage
{
    /// <summary>The packets of netcode 1.02. All but Request are encrypted.</summary>
    internal enum PacketKind { Request, Denied, Challenge, Response, KeepAlive, Payload, Disconnect }

    /// <summary>
    /// Seals or opens the packets of one direction of one connection. It is for one thread at a time.
    /// </summary>
    internal sealed class PacketCipher : IDisposable
    {
        public const int MaxPacket = 1 + 8 + Wire.MaxDatagram + Aead.TagBytes;
        private const int ChallengeBytes = 308;
        private readonly byte[] nonce = new byte[Aead.NonceBytes];

        /// <summary>The version, the protocol and a packet's first byte.</summary>
        private readonly byte[] associated = new byte[ConnectToken.Version.Length + 8 + 1];

        /// <summary>Which of the newest sequence numbers have arrived. Older ones all count as seen.</summary>
        private readonly bool[] arrived = new bool[256];

        private readonly Aead aead;
        private ulong newest;

        public PacketCipher(byte[] key, ulong protocol)
        {
            aead = Aead.Create(key);
            ConnectToken.Version.CopyTo(associated, 0);
            BinaryPrimitives.WriteUInt64LittleEndian(associated.AsSpan(ConnectToken.Version.Length), protocol);
        }

        private ulong Window => (ulong)arrived.Length;

        /// <summary>Returns the packet's length. The caller must never use a sequence number twice.</summary>
        public int Seal(Span<byte> packet, PacketKind kind, ulong sequence, ReadOnlySpan<byte> body)
        {
            int width = Math.Max(1, (Util.BitLength((long)sequence) + 7) / 8);
            packet[0] = associated[^1] = (byte)(width << 4 | (int)kind);
            BinaryPrimitives.WriteUInt64LittleEndian(nonce.AsSpan(4), sequence);
            nonce.AsSpan(4, width).CopyTo(packet[1..]);
            Span<byte> text = packet.Slice(1 + width, body.Length);
            body.CopyTo(text);
            aead.Seal(nonce, text, packet.Slice(1 + width + body.Length, Aead.TagBytes), associated);
            return 1 + width + body.Length + Aead.TagBytes;
        }

        /// <summary>
        /// Decrypts a packet in place. One that is malformed, forged or replayed counts as a Request, which a client
        /// ignores.
        /// </summary>
        public PacketKind Open(Span<byte> packet, out ReadOnlySpan<byte> body)
        {
            body = default;
            if (packet.IsEmpty) return PacketKind.Request;
            var kind = (PacketKind)(packet[0] & 0xf);
            int width = packet[0] >> 4, length = packet.Length - 1 - width - Aead.TagBytes;
            if (width is < 1 or > 8 || !Allows(kind, length)) return PacketKind.Request;
            Array.Clear(nonce, 0, nonce.Length);
            packet.Slice(1, width).CopyTo(nonce.AsSpan(4));
            ulong sequence = BinaryPrimitives.ReadUInt64LittleEndian(nonce.AsSpan(4));
            bool guarded = kind >= PacketKind.KeepAlive;
            if (guarded && sequence <= newest && (newest - sequence >= Window || arrived[sequence % Window]))
            {
                return PacketKind.Request;
            }
            associated[^1] = packet[0];
            Span<byte> text = packet.Slice(1 + width, length);
            if (!aead.Open(nonce, text, packet[^Aead.TagBytes..], associated)) return PacketKind.Request;
            if (guarded) Remember(sequence);
            body = text;
            return kind;
        }

        public void Dispose() => aead.Dispose();

        private static bool Allows(PacketKind kind, int length) => kind switch
        {
            PacketKind.Denied or PacketKind.Disconnect => length == 0,
            PacketKind.Challenge or PacketKind.Response => length == ChallengeBytes,
            PacketKind.KeepAlive => length == 8,
            PacketKind.Payload => length is >= 1 and <= Wire.MaxDatagram,
            _ => false,
        };

        private void Remember(ulong sequence)
        {
            for (ulong back = 0; sequence > newest && back < Math.Min(sequence - newest, Window); back++)
            {
                arrived[(sequence - back) % Window] = false;
            }
            newest = Math.Max(newest, sequence);
            arrived[sequence % Window] = true;
        }
    }
}
