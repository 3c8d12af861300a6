#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;

namespace Afterimage
{
    /// <summary>Is given the reply, in the answering server's version of the type, or else an error.</summary>
    internal delegate void Completion(MessageType type, Value? reply, Exception? error);

    /// <summary>
    /// The requests that await their replies. Each is finished by an update, so that what awaits it carries on in the
    /// game's thread.
    /// </summary>
    internal sealed class Requests
    {
        private const int MaxOpenCalls = 1024;

        /// <summary>Oldest first.</summary>
        private readonly List<Call> calls = new();

        private readonly Queue<(Call, Value?, Exception?)> settled = new();

        private uint lastCall;

        /// <summary>Whether a request that has been sent is still open. Others are held back for a crossing.</summary>
        public bool AwaitsReply => calls.Count > 0 && calls[0].Sent;

        /// <summary>Opens a request, once send has taken it.</summary>
        public void Ask(MessageType type, double timeoutMs, Action<long> send, Completion finish,
            CancellationToken cancellation)
        {
            if (calls.Count == MaxOpenCalls)
            {
                throw new InvalidOperationException($"{MaxOpenCalls} requests await their replies");
            }
            var call = new Call(++lastCall, type, timeoutMs, finish, cancellation);
            calls.Add(call);
            try
            {
                send(call.Number);
            }
            catch
            {
                calls.Remove(call);
                throw;
            }
        }

        public void MarkSent()
        {
            for (int i = calls.Count - 1; i >= 0 && !calls[i].Sent; i--) calls[i].Sent = true;
        }

        /// <summary>Settles a request, unless it has ended already.</summary>
        public void Answer(long number, MessageType type, Value? reply, Exception? error)
        {
            int i = calls.FindIndex(call => call.Number == number && call.Type.Name == type.Name);
            if (i < 0 || !type.IsRequest) return;
            calls[i].Type = type;
            Settle(i, reply, error);
        }

        /// <summary>
        /// Ends the requests that are overdue or cancelled, or all of them with the error that ended the connection.
        /// </summary>
        public void Expire(double now, Exception? ended = null)
        {
            for (int i = 0; i < calls.Count; i++)
            {
                Call call = calls[i];
                call.Deadline ??= now + call.TimeoutMs;
                if (call.Cancellation.IsCancellationRequested)
                {
                    Settle(i--, null, new OperationCanceledException(call.Cancellation));
                }
                else if (ended != null) Settle(i--, null, ended);
                else if (now >= call.Deadline)
                {
                    Settle(i--, null, new TimeoutException($"the {call.Type.Name} request timed out"));
                }
            }
        }

        /// <summary>Tells the game of those that are settled.</summary>
        public void Finish()
        {
            while (settled.Count > 0)
            {
                var (call, reply, error) = settled.Dequeue();
                call.Finish(call.Type, reply, error);
            }
        }

        private void Settle(int i, Value? reply, Exception? error)
        {
            settled.Enqueue((calls[i], reply, error));
            calls.RemoveAt(i);
        }

        private sealed class Call
        {
            public readonly long Number;
            public readonly double TimeoutMs;
            public readonly Completion Finish;
            public readonly CancellationToken Cancellation;

            /// <summary>The time counts from the first update after it was asked.</summary>
            public double? Deadline;

            public MessageType Type;
            public bool Sent;

            public Call(long number, MessageType type, double timeoutMs, Completion finish,
                CancellationToken cancellation) =>
                (Number, Type, TimeoutMs, Finish, Cancellation) = (number, type, timeoutMs, finish, cancellation);
        }
    }
}
