import { clamp } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { IDLE_INTERVAL_MS } from "../../protocol/wire/wire.js";
import { MAX_ONSET } from "./appearance.js";

/** For how long a sender that has skipped frames is expected to do so again. */
const GAP_MEMORY_MS = 2000;

/** What the frames without a packet say: some were lost, and in others the server sent none. */
export class Gaps {
  /** The newest that had a record. The server follows that with another, unless it is short of budget or time. */
  busyFrame = 0;
  // Then it has left up to this many frames out, most recently before skippedAt.
  private skipped = 0;
  private skippedAt = 0;
  // The latest loss was noticed in lossFrame, and may have held frames after intactFrame.
  private lossFrame = 0;
  private intactFrame = 0;
  private readonly idleFrames: number;

  constructor(private readonly cadence: Cadence) {
    this.idleFrames = cadence.frames(IDLE_INTERVAL_MS);
  }

  /** Takes a packet that is ahead of the newest by a number of packets, and the newest frame before it. */
  note(ahead: number, frame: number, newest: number): void {
    if (ahead > 1) {
      this.lossFrame = frame;
      this.intactFrame = Math.max(newest, frame - ahead);
    }
    if (ahead !== 1 || frame <= newest || newest === 0) return;
    let skipped = frame - newest - 1;
    if (this.busyFrame !== newest && skipped <= this.idleFrames) skipped = 0;
    if (skipped >= this.skipped || frame - this.skippedAt > this.cadence.frames(GAP_MEMORY_MS)) {
      this.skipped = skipped;
      this.skippedAt = frame;
    }
  }

  /** Returns the last frame for which the server may have had no packet to send. */
  quietUntil(newest: number): number {
    return newest + Math.max(this.skipped, this.busyFrame === newest ? 0 : this.idleFrames);
  }

  /**
   * Returns the onset of a sample that starts or stops an entity, and is not on its course. If a packet has just been
   * lost, the change was probably in that.
   */
  lostOnset(frame: number): number {
    if (frame < this.lossFrame || frame > this.lossFrame + 1) return 0;
    return clamp(frame - this.intactFrame, 2, MAX_ONSET);
  }
}
