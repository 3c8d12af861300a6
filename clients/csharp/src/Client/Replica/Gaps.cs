#nullable enable
using System;

namespace Afterimage
{
    /// <summary>What the frames without a packet say: some were lost, and in others the server sent none.</summary>
    internal sealed class Gaps
    {
        /// <summary>
        /// The newest that had a record. The server follows that with another, unless it is short of budget or time.
        /// </summary>
        public long BusyFrame;

        /// <summary>For how long a sender that has skipped frames is expected to do so again.</summary>
        private const double MemoryMs = 2000;

        private readonly long idleFrames, memoryFrames;

        /// <summary>The server has left up to this many frames out, most recently before skippedAt.</summary>
        private long skipped, skippedAt;

        /// <summary>The latest loss was noticed in lossFrame, and may have held frames after intactFrame.</summary>
        private long lossFrame, intactFrame;

        public Gaps(Cadence cadence) =>
            (idleFrames, memoryFrames) = (cadence.Frames(Wire.IdleIntervalMs), cadence.Frames(MemoryMs));

        /// <summary>
        /// Takes a packet that is ahead of the newest by a number of packets, and the newest frame before it.
        /// </summary>
        public void Note(long ahead, long frame, long newest)
        {
            if (ahead > 1) (lossFrame, intactFrame) = (frame, Math.Max(newest, frame - ahead));
            if (ahead != 1 || frame <= newest || newest == 0) return;
            long gap = frame - newest - 1;
            if (BusyFrame != newest && gap <= idleFrames) gap = 0;
            if (gap >= skipped || frame - skippedAt > memoryFrames) (skipped, skippedAt) = (gap, frame);
        }

        /// <summary>Returns the last frame for which the server may have had no packet to send.</summary>
        public long QuietUntil(long newest) => newest + Math.Max(skipped, BusyFrame == newest ? 0 : idleFrames);

        /// <summary>
        /// Returns the onset of a sample that starts or stops an entity, and is not on its course. If a packet has just
        /// been lost, the change was probably in that.
        /// </summary>
        public int LostOnset(long frame) =>
            frame < lossFrame || frame > lossFrame + 1 ? 0 : (int)Math.Clamp(frame - intactFrame, 2, Sample.MaxOnset);
    }
}
