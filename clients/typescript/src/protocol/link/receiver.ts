// Acks and reliable streams over datagrams that may be lost, repeated or reordered. All acks that name one packet say
// the same, so both ends agree on what the server knows. Start at Receiver, then read stream.ts.

import { clamp } from "../../common/util.js";

/** How far a sender may run ahead of its basis. */
export const WINDOW = 512;
/** Enough packets for any that a sender may still name. */
export const MEMORY = 2 * WINDOW;
/** How many later packets may overtake one before it is lost for good. */
const LATE_LIMIT = 64;
const MAX_MISSING_BYTES = (WINDOW + LATE_LIMIT) / 8;
const LOSS_WEIGHT = 1 / 200;

/** Records which of the server's packets have come, and in what order. */
export class Receiver {
  newest = 0;
  private readonly seqs = new Float64Array(MEMORY);
  private readonly arrivals = new Float64Array(MEMORY);
  private count = 0;
  private newestAt = 0;
  private highestBasis = 0;
  private missed = 0;

  /** The recent share of packets that never came. */
  get loss(): number {
    return Math.max(this.missed, 0);
  }

  /** Returns Infinity for a packet that has not come. */
  arrivalOf(seq: number): number {
    if (seq === 0) return 0;
    return seq > 0 && this.seqs[seq % MEMORY] === seq ? this.arrivals[seq % MEMORY] : Infinity;
  }

  wants(seq: number): boolean {
    return this.arrivalOf(seq) === Infinity && seq > this.newest - LATE_LIMIT;
  }

  accept(seq: number, basis: number, at: number): number {
    this.seqs[seq % MEMORY] = seq;
    this.arrivals[seq % MEMORY] = ++this.count;
    this.highestBasis = Math.max(this.highestBasis, basis);
    if (seq < this.newest) {
      this.missed -= LOSS_WEIGHT; // it was counted as lost
    } else {
      // An outage is not the kind of loss that more delay would bridge.
      this.missed += LOSS_WEIGHT * (Math.min(seq - this.newest - 1, 8) - this.missed);
      this.newest = seq;
      this.newestAt = at;
    }
    return this.count;
  }

  /** Describes what had come when the newest packet did. */
  ack(now: number): Uint8Array {
    const { newest } = this;
    const ack = new Uint8Array(4 + MAX_MISSING_BYTES);
    ack.set([newest % 256, newest / 256, clamp(now - this.newestAt, 0, 255)]);
    const asOf = this.arrivalOf(newest);
    const oldest = Math.max(this.highestBasis - LATE_LIMIT + 1, newest - 8 * MAX_MISSING_BYTES, 1);
    for (let i = 0; newest - 1 - i >= oldest; i++) {
      if (this.arrivalOf(newest - 1 - i) <= asOf) continue;
      ack[4 + (i >> 3)] |= 1 << (i & 7);
      ack[3] = (i >> 3) + 1;
    }
    return ack.subarray(0, 4 + ack[3]);
  }
}
