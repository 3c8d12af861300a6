#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Draws again what a client has received, as for a kill-cam. It has no messages, and predicts nothing.
    /// </summary>
    public sealed class Playback
    {
        private readonly Interpolator interpolator;
        private readonly Views views;
        private readonly Callbacks callbacks = new();
        private readonly double from, to;
        private double? startedAt;

        internal Playback(ClientCore core, Schema own, TimeSpan last)
        {
            var (cadence, replica, time) = (core.Context.Cadence, core.Interpolator.Replica, core.Interpolator.Time);
            TimeSpan window = core.Context.Options.PlaybackWindow;
            if (last <= TimeSpan.Zero || last > window)
            {
                throw new ArgumentOutOfRangeException(
                    nameof(last), last, $"a playback must be positive, and within the PlaybackWindow of {window}");
            }
            if (replica.NewestFrame == 0)
            {
                throw new InvalidOperationException("cannot play back: the client has received nothing");
            }
            from = Math.Max(time - cadence.Ticks(last.TotalMilliseconds), cadence.Tick(replica.FirstFrame));
            to = Math.Max(Math.Max(cadence.Tick(replica.NewestFrame), time), from);
            interpolator = new Interpolator(replica.CopySince(cadence.Frame(from)));
            interpolator.PlayRecorded(core.Interpolator.Scene);
            views = new Views(own, interpolator, null);
        }

        /// <summary>The server time that the views show, in ticks.</summary>
        public double RenderTime => interpolator.Time;

        /// <summary>Each entity is the same Entity as in the client's view, with an entry of its own.</summary>
        public View<T> View<T>() where T : struct, IEntityData => views.Of<T>();

        /// <summary>
        /// Moves every view on, in real time from the first call. It returns false once the end has been drawn.
        /// </summary>
        public bool Update() => Update(Util.Duration(Util.Now()));

        /// <summary>
        /// Moves every view on, at the pace of the times given. It returns false once the end has been drawn.
        /// </summary>
        public bool Update(TimeSpan now)
        {
            callbacks.Begin();
            interpolator.Scene.ClearEvents();
            bool playing = interpolator.Time < to;
            startedAt ??= now.TotalMilliseconds;
            double time = from + interpolator.Cadence.Ticks(now.TotalMilliseconds - startedAt.Value);
            if (playing) interpolator.Draw(Util.Clamp(time, Math.Max(from, interpolator.Time), to));
            views.Refresh();
            views.RaiseArrivals(callbacks);
            views.RaiseDepartures(callbacks);
            callbacks.End();
            return playing;
        }
    }
}
