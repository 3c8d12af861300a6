#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    internal static class Streams
    {
        public const int Transfers = 0, Fields = 1, FirstChannel = 2;

        /// <summary>Stands for no stream: the message travels once, whole, in a packet.</summary>
        public const int Unreliable = -1;

        public const int SegmentBytes = 255, SegmentNumbers = 1 << 20, Window = 1024;

        /// <summary>How a segment relates to its message. Any other ending discards the message.</summary>
        public const int More = 0, Last = 1;
    }

    /// <summary>Puts a stream's messages together again.</summary>
    internal sealed class InStream
    {
        private readonly Dictionary<long, (int Ending, byte[] Data)> early = new();

        private readonly int maxBytes;
        private long next;
        private Writer? partial;

        public InStream(int maxBytes) => this.maxBytes = maxBytes;

        public void Add(int number, int ending, byte[] data)
        {
            long ahead = Util.Mod(number - next, Streams.SegmentNumbers);
            if (ahead >= Streams.SegmentNumbers / 2) return; // it has come before
            if (ahead >= Streams.Window) throw ProtocolException.Malformed("a segment is beyond its stream's window");
            early[next + ahead] = (ending, data);
        }

        /// <summary>Returns the next message, if it is complete.</summary>
        public byte[]? Take()
        {
            while (early.Remove(next, out var due))
            {
                next++;
                if ((partial?.Length ?? 0) + due.Data.Length > maxBytes)
                {
                    throw ProtocolException.Malformed($"a message is over the limit of {maxBytes} bytes");
                }
                if (due.Ending == Streams.Last && partial == null) return due.Data;
                Writer message = (partial ?? new Writer()).Raw(due.Data);
                partial = due.Ending == Streams.More ? message : null;
                if (due.Ending == Streams.Last) return message.Finish();
            }
            return null;
        }
    }

    internal sealed class OutSegment
    {
        public readonly OutStream Stream;
        public readonly long Number;
        public readonly int Ending;
        public readonly ReadOnlyMemory<byte> Data;
        public bool Acked;

        public OutSegment(OutStream stream, long number, int ending, ReadOnlyMemory<byte> data) =>
            (Stream, Number, Ending, Data) = (stream, number, ending, data);
    }

    /// <summary>Sends messages of any size, once and in order.</summary>
    internal sealed class OutStream
    {
        public readonly int Index;
        private const int QueuedOverhead = 64;
        private readonly Queue<byte[]> queue = new();

        /// <summary>Segments that were cut and are not yet acknowledged in order.</summary>
        private readonly Queue<OutSegment> open = new();

        private readonly Queue<OutSegment> resend = new();
        private long unacked, nextNumber;

        /// <summary>How much of the first message has been cut.</summary>
        private int cut;

        public OutStream(int index) => Index = index;

        /// <summary>About how much memory it holds.</summary>
        public long QueuedBytes => unacked + QueuedOverhead * queue.Count;

        public bool Ready => resend.Count > 0 || (queue.Count > 0 && open.Count < Streams.Window);

        public void Push(byte[] message)
        {
            queue.Enqueue(message);
            unacked += message.Length;
        }

        /// <summary>Returns a segment to send, lost ones first. The stream must be ready.</summary>
        public OutSegment Next()
        {
            if (resend.Count > 0) return resend.Dequeue();
            ReadOnlyMemory<byte> rest = queue.Peek().AsMemory(cut);
            bool more = rest.Length > Streams.SegmentBytes;
            cut = more ? cut + Streams.SegmentBytes : 0;
            if (!more) queue.Dequeue();
            var segment = new OutSegment(this, nextNumber++, more ? Streams.More : Streams.Last, more
                ? rest[..Streams.SegmentBytes]
                : rest);
            open.Enqueue(segment);
            return segment;
        }

        public void Settle(OutSegment segment, bool arrived)
        {
            if (arrived) segment.Acked = true;
            else resend.Enqueue(segment);
            while (open.Count > 0 && open.Peek().Acked) unacked -= open.Dequeue().Data.Length;
        }
    }
}
