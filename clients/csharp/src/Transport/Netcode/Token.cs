#nullable enable
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Net;
using System.Text;

namespace Afterimage
{
    /// <summary>A connect token of netcode 1.02, as a client sees it.</summary>
    internal sealed class ConnectToken
    {
        public static readonly byte[] Version = Encoding.ASCII.GetBytes("NETCODE 1.02\0");
        public readonly ulong Protocol;
        public readonly double TimeoutMs;
        public readonly List<IPEndPoint> Servers = new();

        /// <summary>For what each side sends.</summary>
        public readonly byte[] ClientKey, ServerKey;

        /// <summary>The packet with which a client presents the token.</summary>
        public readonly byte[] Request;

        private const int TokenBytes = 2048, NonceBytes = 24, SealedBytes = 1024, MaxServers = 32;

        public ConnectToken(byte[] data)
        {
            if (data.Length != TokenBytes || !data.AsSpan().StartsWith(Version))
            {
                throw Invalid("it is not for netcode 1.02");
            }
            var from = new Reader(data.AsSpan(Version.Length));
            var protocol = from.Take(8);
            Protocol = BinaryPrimitives.ReadUInt64LittleEndian(protocol);
            from.Take(8); // when it was made
            Request = new Writer().Bits((uint)PacketKind.Request, 8).Raw(Version).Raw(protocol)
                .Raw(from.Take(8 + NonceBytes + SealedBytes)).Finish();
            int timeoutSeconds = (int)from.Bits(32);
            TimeoutMs = timeoutSeconds < 0 ? double.PositiveInfinity : 1000.0 * timeoutSeconds;
            uint count = from.Bits(32);
            if (count is < 1 or > MaxServers) throw Invalid($"it lists {count} servers");
            while (Servers.Count < count)
            {
                uint family = from.Bits(8);
                byte[] address = from.Take(family == 1 ? 4 : family == 2
                    ? 16
                    : throw Invalid("it has an address of an unknown type")).ToArray();
                // An IPv6 address is eight little-endian groups.
                for (int i = 0; family == 2 && i < address.Length; i += 2) Array.Reverse(address, i, 2);
                Servers.Add(new IPEndPoint(new IPAddress(address), (int)from.Bits(16)));
            }
            ClientKey = from.Take(Aead.KeyBytes).ToArray();
            ServerKey = from.Take(Aead.KeyBytes).ToArray();
        }

        private static ProtocolException Invalid(string why) => new($"the server's UDP token is not valid: {why}");
    }
}
