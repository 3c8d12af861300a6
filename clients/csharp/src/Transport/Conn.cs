#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>
    /// A connection to a host, which is opened first and then takes the player's seat. A thread of its own receives,
    /// and answers keep-alives, so it outlasts a game that freezes.
    /// </summary>
    internal abstract class HostConn : IConnection
    {
        private const int MaxWaiting = 1024;
        private readonly PayloadQueue inbox = new(MaxWaiting);
        private readonly byte[] taken = new byte[Wire.MaxDatagram];
        private Exception? failure;
        public abstract string Transport { get; }

        /// <summary>The failure is read first, so that no payload can slip in before it.</summary>
        public Exception? Failure => Volatile.Read(ref failure) is Exception error && inbox.IsEmpty ? error : null;

        protected bool HasEnded => Volatile.Read(ref failure) != null;

        /// <summary>Completes once the server has answered. It does not use up the token.</summary>
        public abstract Task OpenAsync(CancellationToken cancellation);

        public abstract Task AuthenticateAsync(CancellationToken cancellation);

        public abstract void Send(ReadOnlySpan<byte> payload);

        public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited)
        {
            int length = inbox.Take(taken, out double at);
            payload = taken.AsSpan(0, length);
            waited = Util.Duration(Util.Now() - at);
            return length > 0;
        }

        public void Dispose() => End(new AfterimageException("the connection was closed"));

        protected static Thread StartThread(string name, ThreadStart run)
        {
            var thread = new Thread(run) { IsBackground = true, Name = name };
            thread.Start();
            return thread;
        }

        protected void Receive(ReadOnlySpan<byte> payload) => inbox.Put(payload, Util.Now());

        protected void End(Exception error)
        {
            if (Interlocked.CompareExchange(ref failure, error, null) == null) Release(error);
        }

        /// <summary>Is called once, on any thread, and must not block.</summary>
        protected abstract void Release(Exception error);
    }

    /// <summary>
    /// Passes payloads from one thread to another, and uses its buffers again. When it is full it drops the oldest.
    /// </summary>
    internal sealed class PayloadQueue
    {
        /// <summary>Enough for the packets of a large frame, so that a steady game allocates none.</summary>
        private const int FirstBuffers = 64;

        private readonly Queue<(byte[] Buffer, int Length, double At)> waiting = new(FirstBuffers);

        private readonly Stack<byte[]> spare =
            new(Enumerable.Range(0, FirstBuffers).Select(_ => new byte[Wire.MaxDatagram]));
        private readonly int capacity;

        public PayloadQueue(int capacity) => this.capacity = capacity;

        public bool IsEmpty
        {
            get
            {
                lock (waiting) return waiting.Count == 0;
            }
        }

        public void Put(ReadOnlySpan<byte> payload, double at)
        {
            if (payload.Length is 0 or > Wire.MaxDatagram) return;
            lock (waiting)
            {
                if (waiting.Count == capacity) spare.Push(waiting.Dequeue().Buffer);
                byte[] buffer = spare.Count > 0 ? spare.Pop() : new byte[Wire.MaxDatagram];
                payload.CopyTo(buffer);
                waiting.Enqueue((buffer, payload.Length, at));
            }
        }

        /// <summary>Copies the oldest payload, and returns its length, or 0 if there is none.</summary>
        public int Take(byte[] into, out double at)
        {
            lock (waiting)
            {
                if (waiting.TryDequeue(out var next))
                {
                    Array.Copy(next.Buffer, into, next.Length);
                    spare.Push(next.Buffer);
                }
                at = next.At;
                return next.Length;
            }
        }
    }
}
