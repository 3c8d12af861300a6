#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>Sends a client's messages in numbered packets, and resends the segments that were lost.</summary>
    internal sealed class MessageSender
    {
        public readonly OutStream[] Out;

        /// <summary>Messages that are dropped if the link has no room for them when they are due.</summary>
        public readonly Queue<byte[]> Unreliable = new();

        /// <summary>
        /// While segments are open, a packet follows this often. Only a later packet's ack can show a loss.
        /// </summary>
        private const double ProbeMs = 50;

        private const int SegmentOverhead = 12;

        /// <summary>The packets after the basis.</summary>
        private readonly Queue<(double SentAt, List<OutSegment> Segments)> pending = new();

        private readonly CongestionWindow window = new();
        private readonly Writer section = new();
        private readonly Uplink uplink;
        private long basis;
        private int nextStream;
        private double lastSentAt = double.NegativeInfinity;

        public MessageSender(int streams, Uplink uplink) =>
            (Out, this.uplink) = (Enumerable.Range(0, streams).Select(index => new OutStream(index)).ToArray(), uplink);

        /// <summary>Counts the game's messages, and not what prediction sends.</summary>
        public long QueuedBytes => QueuedFrom(Streams.FirstChannel);

        private long Last => basis + pending.Count;

        public void Acknowledge(ReadOnlySpan<byte> ack, double now)
        {
            var from = new Reader(ack);
            long last = Last, newest = last - Util.Mod(last - from.Bits(16), 65536);
            uint held = from.Bits(8);
            var missing = from.Take(from.Bits(8));
            while (basis < newest)
            {
                var (sentAt, segments) = pending.Dequeue();
                int behind = (int)(newest - ++basis - 1), bytes = 0;
                bool arrived = behind < 0 || behind >> 3 >= missing.Length
                    || (missing.At(behind >> 3) & (1 << (behind & 7))) == 0;
                if (behind < 0) window.Measure(Math.Max(now - sentAt - held, 0));
                foreach (OutSegment segment in segments)
                {
                    bytes += SegmentOverhead + segment.Data.Length;
                    segment.Stream.Settle(segment, arrived);
                }
                window.Settle(basis, last, bytes, arrived);
            }
        }

        /// <summary>
        /// Sends as much as the link has room for, and returns how many unreliable messages it has dropped.
        /// </summary>
        public int Send(double now)
        {
            bool hasMessages = Unreliable.Count > 0 || QueuedFrom(0) > 0;
            if (!uplink.Admit(now, hasMessages) || !hasMessages) return 0;
            uplink.Flush();
            while ((Unreliable.Count > 0 || Ready()) && uplink.Open && pending.Count < Receiver.Window - 1)
            {
                var sent = new List<OutSegment>();
                pending.Enqueue((now, sent));
                AddNumber();
                Fill(sent);
                uplink.Flush();
                lastSentAt = now;
            }
            int dropped = Unreliable.Count;
            Unreliable.Clear();
            if (now - lastSentAt < ProbeMs) return dropped;
            // The last packet that the window has room for is repeated, so that there is always something to
            // acknowledge.
            if (pending.Count < Receiver.Window) pending.Enqueue((now, new List<OutSegment>()));
            AddNumber();
            lastSentAt = now;
            return dropped;
        }

        private long QueuedFrom(int first)
        {
            long bytes = 0;
            for (int i = first; i < Out.Length; i++) bytes += Out[i].QueuedBytes;
            return bytes;
        }

        private void AddNumber() =>
            uplink.Add(section.Clear().Varint(Section.Messages).Varint(Last).Varint(pending.Count));

        private void Fill(List<OutSegment> sent)
        {
            // Unreliable messages and segments take turns to go first, so that neither can starve the other.
            if (Last % 2 == 1) AddSegments(sent);
            while (Unreliable.Count > 0 && Unreliable.Peek().Length + 3 <= uplink.Room)
            {
                uplink.Add(section.Clear().Varint(Section.Unreliable).Bytes(Unreliable.Dequeue()));
            }
            AddSegments(sent);
        }

        private void AddSegments(List<OutSegment> sent)
        {
            while (uplink.Room >= SegmentOverhead + Streams.SegmentBytes && Ready())
            {
                OutSegment segment = Out[nextStream++].Next();
                section.Clear().Varint(Section.Segment).Varint(segment.Stream.Index)
                    .Varint(segment.Number % Streams.SegmentNumbers);
                uplink.Add(section.Varint(segment.Ending).Bytes(segment.Data.Span));
                sent.Add(segment);
                window.InFlight += SegmentOverhead + segment.Data.Length;
            }
        }

        /// <summary>Finds the stream whose turn it is, so that none holds up another.</summary>
        private bool Ready()
        {
            for (int tried = 0; tried < Out.Length && window.InFlight < window.Bytes; tried++)
            {
                nextStream %= Out.Length;
                if (Out[nextStream].Ready) return true;
                nextStream++;
            }
            return false;
        }
    }
}
