// A connection can fail while its session lives on, so RedialConn dials again for as long as the server keeps the
// session. It counts time in updates, so a game that freezes loses none of that grace. Start at Poll.

#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>Opens the connections of a RedialConn. It is called on the game's thread.</summary>
    internal interface IRedialer
    {
        Task<(IConnection Conn, string Welcome)> Dial(CancellationToken cancellation);

        /// <summary>Returns what to use for a connection that has opened, or null if it is of no use.</summary>
        IConnection? Accept(IConnection conn, string welcome);

        void Refused(RefusedException refusal);
    }

    internal sealed class RedialConn : IConnection
    {
        /// <summary>Whether to replace a connection that fails.</summary>
        public bool Resumes;

        private const double RetryMs = 500;

        /// <summary>
        /// A server sends something every second. After this much silence the path is taken to have changed, well
        /// before a transport would time out.
        /// </summary>
        private const double SilenceMs = 3000;

        /// <summary>
        /// A dial can vanish into an outage or a server that has hung, so after this long another starts beside it.
        /// </summary>
        private const double HungAfterMs = 1500;

        private const int MaxAttempts = 3;

        /// <summary>
        /// A server keeps a session while it considers a resume, so one under way gets as long as a join does.
        /// </summary>
        private const double JoinTimeoutMs = 30_000;

        private readonly List<(Task<(IConnection Conn, string Welcome)> Task, CancellationTokenSource Cancel)>
            attempts = new();

        private readonly IRedialer dialer;
        private readonly double graceMs;
        private double waitMs;

        /// <summary>Since the last packet, or since the connection failed.</summary>
        private double silentMs;

        public RedialConn(IConnection? conn, double graceMs, IRedialer dialer) =>
            (Conn, Resumes, this.graceMs, this.dialer) = (conn, conn != null, graceMs, dialer);

        public IConnection? Conn { get; private set; }

        /// <summary>Why the connection in use failed.</summary>
        public Exception? Broken { get; private set; }

        public Exception? Failure { get; private set; }
        public string Transport => Conn?.Transport ?? "";

        public void Send(ReadOnlySpan<byte> payload)
        {
            if (Broken == null) Conn?.Send(payload);
        }

        public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited)
        {
            payload = default;
            waited = default;
            if (Conn == null || !Conn.TryReceive(out payload, out waited)) return false;
            silentMs = 0;
            return true;
        }

        /// <summary>Follows the reading of all that has arrived.</summary>
        public void Poll(double elapsedMs)
        {
            silentMs += elapsedMs;
            waitMs -= elapsedMs;
            if (Broken == null && Conn?.Failure != null) (Broken, silentMs) = (Conn.Failure, 0);
            for (int i = 0; i < attempts.Count; i++)
            {
                if (attempts[i].Task.IsCompleted) Finish(i--);
            }
            if (Broken == null || silentMs <= graceMs) RedialIfDue();
            else if (attempts.Count == 0 || silentMs > JoinTimeoutMs) Failure ??= Broken;
        }

        public void Dispose()
        {
            Resumes = false;
            CloseAll();
        }

        private void CloseAll()
        {
            while (attempts.Count > 0) Abandon(0);
            Conn?.Dispose();
        }

        private void Abandon(int i)
        {
            var (task, cancel) = attempts[i];
            attempts.RemoveAt(i);
            cancel.Cancel();
            _ = task.ContinueWith(done =>
            {
                if (done.Exception == null && !done.IsCanceled) done.Result.Conn.Dispose();
                cancel.Dispose();
            }, TaskScheduler.Default);
        }

        private void RedialIfDue()
        {
            if (waitMs > 0 || (Conn != null && !(Resumes && (Broken != null || silentMs > SilenceMs)))) return;
            // The oldest stays, in case they are all slow.
            if (attempts.Count >= MaxAttempts) Abandon(1);
            var cancel = new CancellationTokenSource();
            attempts.Add((dialer.Dial(cancel.Token), cancel));
            waitMs = HungAfterMs;
        }

        private void Finish(int i)
        {
            var (task, cancel) = attempts[i];
            attempts.RemoveAt(i);
            cancel.Dispose();
            waitMs = RetryMs;
            if (task.Status == TaskStatus.RanToCompletion)
            {
                Use(task.Result.Conn, task.Result.Welcome);
                return;
            }
            if (task.Exception?.InnerException is not RefusedException refusal) return;
            dialer.Refused(refusal);
            if (refusal.Status is 403 or 409 && Broken != null)
            {
                Failure = new AfterimageException($"{Broken.Message}; resuming failed: {refusal.Message}", refusal);
            }
        }

        private void Use(IConnection opened, string welcome)
        {
            if (dialer.Accept(opened, welcome) is not IConnection accepted)
            {
                opened.Dispose();
                return;
            }
            CloseAll();
            (Conn, Broken, silentMs) = (accepted, null, 0);
        }
    }
}
