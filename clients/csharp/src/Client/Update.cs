#nullable enable
using System;
using System.Linq;

namespace Afterimage
{
    /// <summary>The untyped client: it owns the mechanisms, and runs them in order.</summary>
    internal sealed class ClientCore
    {
        public readonly Interpolator Interpolator;
        public readonly InputLoop InputLoop;
        public readonly Messages Messages;

        /// <summary>
        /// A longer gap between updates means that the game was frozen. That is not the server's silence.
        /// </summary>
        private const double LongestStepMs = 500;

        /// <summary>Nothing acknowledges a disconnect, so it is sent more than once.</summary>
        private const int DisconnectCopies = 3;

        private readonly Migration migration;
        private readonly Slew renderClock;
        private readonly Func<Received, bool> take;

        /// <summary>Whether the render clock has eased to a stop.</summary>
        private bool stopped;

        private double? updatedAt;

        public ClientCore(IConnection conn, Context context)
        {
            context.Options.CheckPlaybackWindow(context.Cadence.TickRate);
            Session = new Session(context, conn);
            renderClock = new Slew(context.Cadence);
            Interpolator = new Interpolator(Session.Replica);
            Messages = new Messages(Interpolator.Scene);
            migration = new Migration(Messages);
            InputLoop = new InputLoop(context, Interpolator, message =>
                Session.Sender.Out[Streams.Fields].Push(message));
            take = Take;
        }

        public Session Session { get; private set; }
        public Context Context => Session.Context;

        /// <summary>Why it has ended.</summary>
        public Exception? Error { get; private set; }

        public bool Interrupted { get; private set; }

        /// <summary>The server's time, in ticks.</summary>
        public double Present { get; private set; }

        /// <summary>
        /// Whatever fails leaves the state half changed, so it ends the client. This returns such an error if it is the
        /// game's own.
        /// </summary>
        public Exception? Update(double now)
        {
            Interrupted = false;
            Interpolator.Scene.ClearEvents();
            Messages.ClearEvents();
            if (Error != null) return null;
            try
            {
                Step(now, now - (updatedAt ?? now));
                updatedAt = now;
                return null;
            }
            catch (Exception error)
            {
                Interpolator.Scene.ClearEvents();
                bool ours = error is AfterimageException && !InputLoop.Predictor.World.IsRunning;
                if (ours && error is DisconnectException) DeliverLast();
                End(error, ours);
                return ours ? null : error;
            }
        }

        /// <summary>The server is told the text of an error that is the library's, and not of the game's own.</summary>
        public void End(Exception error, bool ours = true)
        {
            if (Error != null) return;
            Error = error;
            Messages.Requests.Expire(0, error);
            string reason = ours ? (error as DisconnectException)?.Reason ?? error.Message : "the client failed";
            byte[] packet = Uplink.Disconnect(reason);
            foreach (Session session in migration.Standbys.Prepend(Session))
            {
                for (int i = 0; i < DisconnectCopies && session.Ended == null; i++) session.Conn.Send(packet);
                session.Close(error);
            }
        }

        /// <summary>
        /// No more state will come, so the reliable messages that wait for some are delivered as they are.
        /// </summary>
        private void DeliverLast()
        {
            try
            {
                Session.Replica.Messages.Drain(message =>
                    message.Stream >= Streams.FirstChannel && Messages.Deliver(message, Session, false));
            }
            catch (ProtocolException error)
            {
                End(error);
            }
        }

        private void Step(double now, double elapsed)
        {
            double step = Util.Clamp(elapsed, 0, LongestStepMs);
            InputLoop.Delegation.Collect();
            InputLoop.Predictor.Set.Edits.Lift();
            Session.Receive(now, step);
            foreach (Session standby in migration.Standbys) standby.Receive(now, step);
            // A render time that has stopped would never reach the next server's first frame.
            if (migration.Step(Session, step, stopped ? double.PositiveInfinity : Interpolator.Time) is { } move)
            {
                MoveTo(move.Session, move.Interrupted);
            }
            Session.BeginPackets(now);
            foreach (Session standby in migration.Standbys) standby.BeginPackets(now);
            if (Session.Replica.NewestFrame != 0)
            {
                Present = Session.Sync.Present(now, Session.Replica.Status.RoundTrip);
                double time = AdvanceRenderClock(now);
                InputLoop.Run(Session, migration, now, elapsed, Present, time);
                Interpolator.Draw(time);
                Session.Replica.Messages.Drain(take);
                InputLoop.Predictor.Set.ShowChanges();
            }
            Session.EndPackets(now);
            foreach (Session standby in migration.Standbys) standby.EndPackets(now);
            Messages.Requests.Expire(now);
        }

        private void MoveTo(Session session, bool interrupted)
        {
            bool rebound = session.Context != Context;
            int pressesRun = session.Replica.Status.PressesRun;
            (Session, Interrupted) = (session, interrupted);
            if (interrupted) InputLoop.Recorder.Restart(pressesRun);
            Interpolator.SwitchReplica(session.Replica, !interrupted);
            InputLoop.Delegation.CarryOver(!interrupted);
            InputLoop.Predictor.SwitchReplica(rebound);
            if (rebound)
            {
                InputLoop.Bind(Context);
                InputLoop.Recorder.Rebind(pressesRun, Context);
            }
            Messages.Hold(session, false);
        }

        /// <summary>
        /// Follows the frames that arrive. When they stop, it eases to a stop too: the server may have stalled, and the
        /// render time can never go back.
        /// </summary>
        private double AdvanceRenderClock(double now)
        {
            var (cadence, options, replica, sync) = (Context.Cadence, Context.Options, Session.Replica, Session.Sync);
            double covered = sync.Covered(now, replica.Packets.Loss), delay = options.Delay.TotalMilliseconds;
            double target = options.Present ? Present : delay > 0 ? Present - sync.Ticks(delay) : covered;
            double quietUntil = cadence.Tick(replica.Gaps.QuietUntil(replica.NewestFrame));
            // Running on then harms nothing, so one packet may be lost.
            if (Interpolator.Idle) quietUntil += cadence.Ticks(Wire.IdleIntervalMs);
            double past = Math.Min(target, covered) - sync.Overdue - quietUntil;
            var (lost, speed) = Slew.EaseOut(past, sync.Ticks(options.MaxExtrapolation.TotalMilliseconds));
            stopped = speed == 0;
            return Math.Max(renderClock.Advance(now, target - sync.Overdue - lost, speed * sync.Speed), 0);
        }

        private bool Take(Received message)
        {
            if (Context.Cadence.Tick(message.Frame) > Interpolator.Time) return false;
            return message.Stream == Streams.Fields
                ? Fields.Apply(Interpolator.Scene, message, Session.Replica.DrawnFrame)
                : Messages.Deliver(message, Session);
        }
    }
}
