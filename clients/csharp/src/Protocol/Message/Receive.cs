// A message waits until the entities that it names are on screen. A stream's messages leave in order, and the bytes
// that wait are bounded. Start at ReceiveQueue.Drain.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    internal sealed class Received : Message
    {
        public readonly int Stream;

        /// <summary>Ranks unreliable messages: the greater, the newer.</summary>
        public readonly long Order;

        public readonly int Size;

        public Received(int stream, long order, byte[] data) : base(data) =>
            (Stream, Order, Size) =
                (stream, order, data.Length + ReceiveQueue.Overhead + 32 * (Refs.Length + Needs.Length));
    }

    internal sealed class ReceiveQueue
    {
        /// <summary>What a waiting message is taken to cost beyond its bytes.</summary>
        public const int Overhead = 128;

        /// <summary>Far more than a server lets queue up, so only one that is broken reaches it.</summary>
        private const int MaxBytes = 256 << 20;

        private const int MaxTopics = 4096;

        /// <summary>By stream, from the unreliable messages on.</summary>
        private readonly List<List<Received>> queues = new();

        private readonly Dictionary<(int Type, int Slot), long> newest = new();

        private long bytes;

        /// <summary>The greatest order that newest has dropped. It stands for every topic that is not there.</summary>
        private long forgotten;

        /// <summary>Whether a reliable message or a change of fields is waiting.</summary>
        public bool HoldsReliable
        {
            get
            {
                for (int i = Streams.Fields - Streams.Unreliable; i < queues.Count; i++)
                {
                    if (queues[i].Exists(message => message.Type != Wire.FieldsClosed)) return true;
                }
                return false;
            }
        }

        public void Add(Received message)
        {
            bytes += message.Size;
            if (bytes > MaxBytes)
            {
                throw new ProtocolException($"over {MaxBytes} bytes of messages are waiting to be read");
            }
            while (queues.Count <= message.Stream - Streams.Unreliable) queues.Add(new List<Received>());
            queues[message.Stream - Streams.Unreliable].Add(message);
        }

        /// <summary>
        /// Offers each message. One that is not taken holds up its stream; unreliable messages do not wait for each
        /// other.
        /// </summary>
        public void Drain(Func<Received, bool> take)
        {
            if (bytes == 0) return;
            foreach (var queue in queues)
            {
                int kept = 0, next = 0;
                for (; next < queue.Count; next++)
                {
                    Received message = queue[next];
                    if (take(message)) bytes -= message.Size;
                    else if (message.Stream == Streams.Unreliable) queue[kept++] = message;
                    else break;
                }
                queue.RemoveRange(kept, next - kept);
            }
        }

        /// <summary>
        /// Reports whether no newer message of the same type and first reference has been delivered, and records this
        /// one.
        /// </summary>
        public bool IsNewest(Received message)
        {
            var topic = (message.Type, message.Refs.Length > 0 && message.Refs[0].Born != 0
                ? message.Refs[0].Slot
                : -1);
            bool known = newest.TryGetValue(topic, out long order);
            if (message.Order < (known ? order : forgotten)) return false;
            if (newest.Count == MaxTopics && !known)
            {
                forgotten = newest.Values.Max();
                newest.Clear();
            }
            newest[topic] = message.Order;
            return true;
        }
    }
}
