// Relates three kinds of time: the server's ticks, the frames in which it sends, and the client's milliseconds. It
// reads no clock itself. Start at Cadence; then Sync.cs estimates the server's time, and Slew.cs follows the estimate.

#nullable enable
using System;

namespace Afterimage
{
    internal sealed class Cadence
    {
        public readonly int TickRate, SendRate;

        public Cadence(int tickRate, int sendRate) => (TickRate, SendRate) = (tickRate, sendRate);

        /// <summary>The tick on which a frame is sent.</summary>
        public long Tick(long frame) => TickRate == SendRate ? frame : (frame * TickRate + SendRate - 1) / SendRate;

        /// <summary>The last frame sent by a time.</summary>
        public long Frame(double time) => (long)Math.Floor(Math.Floor(time) * SendRate / TickRate);

        public double Ticks(double ms) => ms * TickRate / 1000;

        public long Frames(double ms) => Math.Max((long)Util.Round(ms * SendRate / 1000), 1);
    }
}
