// The layout of what the two ends send, as docs/protocol.md gives it. Every number that is read has a bound, and one
// beyond it ends the connection. This file has NetIDs and messages; for a server's packet, start at Header.cs.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    internal static class Wire
    {
        /// <summary>How often a server sends with nothing to say.</summary>
        public const double IdleIntervalMs = 250;

        public const int MaxDatagram = 1200, MaxSlots = 1 << 16, MaxNeeds = 64, MaxNetIDBytes = 10, MaxReasonBytes =
            255;
        public const long MaxFrame = 1L << 45;

        /// <summary>The types of message. Those from FirstMessage on are the schema's messages.</summary>
        public const int FieldsClosed = 1, FirstMessage = 2;

        private const int MaxControlBytes = 1536, MaxRegionStatusBytes = 8 << 10;

        public static Writer WriteNetIDs(Writer to, IReadOnlyList<NetID> netIDs)
        {
            to.Varint(netIDs.Count);
            for (int i = 0; i < netIDs.Count; i++) netIDs[i].Write(to);
            return to;
        }

        /// <summary>Returns a client's message, which has no needs, and is never deflated.</summary>
        public static byte[] WriteMessage(int type, long call, NetID[] refs, ReadOnlySpan<byte> body, long frame = 0) =>
            WriteNetIDs(new Writer().Varint(4 * type).Varint(frame).Varint(call), refs).Varint(0).Raw(body).Finish();

        /// <summary>Returns the largest message of each stream.</summary>
        public static int[] StreamLimits(Welcome welcome, EntityType[] types)
        {
            int[] limits = new int[Streams.FirstChannel + welcome.Schema.Channels + (welcome.Region ? 1 : 0)];
            void Allow(int stream, int bytes) => limits[stream] = Math.Max(limits[stream], bytes);
            static int MaxHeadBytes(int netIDs) => 24 + netIDs * MaxNetIDBytes;
            Allow(Streams.Fields, MaxControlBytes);
            foreach (Layout layout in types.SelectMany(type => type.Layouts))
            {
                Allow(Streams.Transfers, layout.MaxRecordBytes);
                Allow(Streams.Fields, MaxHeadBytes(1) + 1 + 5 * layout.Reliable.Length);
            }
            foreach (MessageSchema message in welcome.Schema.Messages)
            {
                Allow(Streams.FirstChannel + message.Channel,
                    Math.Max(message.MaxBytes, MaxReasonBytes) + MaxHeadBytes(MaxNeeds));
            }
            if (welcome.Region) Allow(limits.Length - 1, MaxRegionStatusBytes);
            return limits;
        }
    }

    /// <summary>Identifies one appearance of an entity on this client. A Born of 0 means none.</summary>
    internal readonly struct NetID
    {
        public readonly int Slot;
        public readonly long Born;

        public NetID(int slot, long born) => (Slot, Born) = (slot, born);

        public Writer Write(Writer to) => Born == 0 ? to.Varint(0) : to.Varint(Born).Varint(Slot);
    }

    /// <summary>A message, a reply or a change of fields.</summary>
    internal class Message
    {
        public readonly int Type;
        public readonly bool Failed, Deflated;
        public readonly long Frame, Call;
        public readonly NetID[] Refs, Needs;
        private readonly byte[] data;
        private readonly int bodyAt;

        public Message(byte[] data)
        {
            var from = new Reader(data);
            int head = (int)from.Varint(1 << 20);
            (Type, Failed, Deflated) = (head >> 2, (head & 2) != 0, (head & 1) != 0);
            Frame = from.Varint(Wire.MaxFrame);
            Call = from.Varint(uint.MaxValue);
            Refs = ReadNetIDs(ref from, Wire.MaxSlots);
            Needs = ReadNetIDs(ref from, Wire.MaxNeeds);
            (this.data, bodyAt) = (data, data.Length - from.BitsLeft / 8);
        }

        public ReadOnlySpan<byte> Body => data.AsSpan(bodyAt);

        private static NetID[] ReadNetIDs(ref Reader from, int most)
        {
            long count = from.Varint(Math.Min(most, from.BitsLeft / 8));
            var netIDs = count == 0 ? Array.Empty<NetID>() : new NetID[count];
            for (int i = 0; i < count; i++)
            {
                long born = from.Varint(Wire.MaxFrame);
                netIDs[i] = new NetID(born == 0 ? 0 : (int)from.Varint(Wire.MaxSlots - 1), born);
            }
            return netIDs;
        }
    }
}
