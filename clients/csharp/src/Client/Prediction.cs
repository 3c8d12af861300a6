#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>
    /// The client's half of each tick: it fixes the inputs, sends them, and predicts their result. Its clock runs ahead
    /// of the server's, so that they arrive just in time.
    /// </summary>
    internal sealed class InputLoop
    {
        /// <summary>One for each type that the game or any server so far has.</summary>
        public readonly List<InputSampler> Inputs = new();

        public readonly Predictor Predictor;
        public readonly Recorder Recorder = new();
        public readonly Delegation Delegation;
        public bool Predicting = true;

        /// <summary>
        /// An input further back than this when its tick is reached, as after a freeze, is not worth sending.
        /// </summary>
        private const double StaleInputMs = 250;

        /// <summary>With no whole frame for this long, prediction makes do with the newest.</summary>
        private const double CompleteFrameTimeoutMs = 500;

        /// <summary>
        /// An input clock that is further ahead than this, as after a stall of the server, is set back. Waiting for the
        /// server would leave the player without control for too long.
        /// </summary>
        private const double FarAheadMs = 400;

        /// <summary>The least time between two reports of a misprediction.</summary>
        private const double ReportGapMs = 500;

        private readonly Slew clock;
        private readonly Interpolator interpolator;
        private readonly int maxReplay;

        /// <summary>How many ticks of input go in one packet.</summary>
        private readonly int batch;

        /// <summary>The last ticks that were sampled and sent.</summary>
        private long inputTick, sentTick;

        /// <summary>The usual time between updates, in ms.</summary>
        private double frameTime;

        /// <summary>How many corrections the server has been told of, and when.</summary>
        private (long Corrections, double At) reported = (0, double.NegativeInfinity);

        public InputLoop(Context context, Interpolator interpolator, Action<byte[]> sendControl)
        {
            var (schema, options) = (context.Welcome.Schema, context.Options);
            var controller = new Controller(interpolator);
            (this.interpolator, maxReplay) = (interpolator, options.MaxReplay);
            clock = new Slew(context.Cadence);
            batch = options.InputRate > 0 ? (int)Math.Ceiling((double)schema.TickRate / options.InputRate) : 1;
            Delegation = new Delegation(controller, clock);
            var requests = new ControlRequests(interpolator, sendControl);
            var edits = new Edits(interpolator, Recorder, requests, maxReplay);
            var set = new PredictedSet(controller, Recorder, Delegation, options.SnapDistance, requests, edits);
            Predictor = new Predictor(set, controller, maxReplay);
            Bind(context);
        }

        /// <summary>Takes on a server's inputs. The game keeps the outboxes that it has.</summary>
        public void Bind(Context context)
        {
            foreach (Schema schema in new[] { context.Own, context.Welcome.Schema })
            {
                foreach (TypeSchema type in schema.Inputs.Where(type => Find(type.Name) == null))
                {
                    Inputs.Add(new InputSampler(type, schema, this, interpolator.Scene, maxReplay));
                }
            }
            foreach (InputSampler input in Inputs) input.Bind(context);
        }

        public InputSampler? Find(string name) => Inputs.Find(input => input.Name == name);

        /// <summary>
        /// Now and elapsed are in ms. The server's time, and that which this update will draw, are in ticks.
        /// </summary>
        public void Run(
            Session session, Migration migration, double now, double elapsed, double present, double renderTime)
        {
            Status status = session.Replica.Status;
            double lastFrame = clock.Time;
            // One hitch says little of the frames to come.
            frameTime += (Util.Clamp(elapsed, 0, Math.Min(2 * frameTime + 100, 1000)) - frameTime) / 8;
            // The round trip is known to an eighth, and an input waits for the frame after its tick.
            double lead = session.Sync.Ticks(5.0 * status.RoundTrip / 8 + frameTime + status.InputMargin)
                + session.Sync.Jitter + batch - 1;
            interpolator.Handovers.Lead = Math.Max(present + lead - renderTime, 0);
            if (status.RoundTrip != 0)
            {
                RunAhead(session, migration, now, AdvanceClock(session.Sync, now, present + lead));
            }
            Delegation.Follow();
            Delegation.Send(session.Uplink, inputTick, lastFrame, session.Sync.Ticks(frameTime));
        }

        /// <summary>Returns the render time, and how far ahead of it the client's own entities are drawn.</summary>
        public (double View, double Lead) Picture()
        {
            double lead = Predictor.DrawnTime - interpolator.Time;
            return (interpolator.Time, lead > 0 ? lead : Delegation.MovesAny ? interpolator.Handovers.Lead : 0);
        }

        private void RunAhead(Session session, Migration migration, double now, double time)
        {
            Replica replica = session.Replica;
            SampleInputs((long)Math.Floor(time));
            SendInputs(session, migration.Ahead);
            long missing = replica.NewestFrame - replica.CompleteFrame;
            bool overdue = missing > replica.Cadence.Frames(CompleteFrameTimeoutMs);
            long frame = overdue ? replica.NewestFrame : replica.CompleteFrame;
            // During a crossing the old server may have only a mirror of the player, so nothing is checked against it.
            if (migration.Agreed != 0) frame = 0;
            if (Predicting && Predictor.Systems.Count > 0) Predictor.Update(frame, inputTick, time);
            else Predictor.Stop();
            Report(now);
        }

        /// <summary>Tells the server of the last misprediction, for its stats and inspector.</summary>
        private void Report(double now)
        {
            if (Predictor.Corrections == reported.Corrections || now - reported.At < ReportGapMs) return;
            reported = (Predictor.Corrections, now);
            Predictor.Set.Requests.Send(
                Control.Mispredicted, Control.Report(Predictor.Misprediction!, Predictor.Corrections));
        }

        private double AdvanceClock(Sync sync, double now, double target)
        {
            double time = clock.Advance(now, target, sync.Speed);
            if (time - target < Math.Max(sync.Ticks(FarAheadMs), 2)) return time;
            long tick = inputTick = sentTick = Math.Max((long)Math.Floor(target), 0);
            clock.Set(now, target);
            Recorder.SetBack(tick);
            foreach (InputSampler input in Inputs) input.Sampled = tick;
            Predictor.SetBack(tick);
            return target;
        }

        private void SampleInputs(long tick)
        {
            double stale = interpolator.Cadence.Ticks(Math.Max(StaleInputMs, 2 * frameTime));
            for (long n = Math.Max(inputTick + 1, tick - maxReplay - 1); n <= tick; n++)
            {
                foreach (InputSampler input in Inputs) input.Sample(n, Recorder, tick - n <= stale);
            }
            inputTick = Math.Max(inputTick, tick);
        }

        private void SendInputs(Session session, Session? ahead)
        {
            Recorder.Confirm(session.Replica.Status.PressesRun, session.Replica.NewestFrame);
            long fresh = inputTick - sentTick;
            if (fresh < batch) return;
            int length = Recorder.RunLength(batch, fresh);
            Recorder.Send(session, length, false);
            if (ahead is { Ended: null }) Recorder.Send(ahead, length, ahead.Context != session.Context);
            sentTick = inputTick;
        }
    }
}
