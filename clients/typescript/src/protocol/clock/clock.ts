// Relates three kinds of time: the server's ticks, the frames in which it sends, and the client's milliseconds. It
// reads no clock itself, and no time that it gives the game runs backwards. Start at Cadence; Sync estimates and Slew
// follows.

import { clamp } from "../../common/util.js";

export class Cadence {
  constructor(
    readonly tickRate: number,
    readonly sendRate: number,
  ) {}

  /** The tick on which a frame is sent. */
  tick(frame: number): number {
    return this.tickRate === this.sendRate ? frame : Math.ceil((frame * this.tickRate) / this.sendRate);
  }

  /** The last frame sent by a time. */
  frame(time: number): number {
    return Math.floor((Math.floor(time) * this.sendRate) / this.tickRate);
  }

  ticks(ms: number): number {
    return (ms * this.tickRate) / 1000;
  }

  frames(ms: number): number {
    return Math.max(Math.round((ms * this.sendRate) / 1000), 1);
  }
}

const MAX_SLEW = 0.1; // of the normal speed: about what a player does not notice
const SLEW_MS = 500;
const FAR_OFF_MS = 300;
const LOST_OFF_MS = 2000;

/** A clock, in ticks, that follows a noisy target by running a little fast or slow. It never runs backwards. */
export class Slew {
  private time = 0;
  private last: number | undefined;

  constructor(private readonly cadence: Cadence) {}

  advance(now: number, target: number): number {
    if (this.last === undefined) [this.time, this.last] = [target, now];
    if (now <= this.last) return this.time;
    const { cadence } = this;
    const elapsed = cadence.ticks(now - this.last);
    const behind = target - this.time - elapsed;
    this.last = now;
    if (behind > cadence.ticks(FAR_OFF_MS)) {
      this.time = target;
    } else if (behind >= -cadence.ticks(FAR_OFF_MS)) {
      const correction = behind * Math.min(elapsed / cadence.ticks(SLEW_MS), 1);
      this.time += elapsed + clamp(correction, -MAX_SLEW * elapsed, MAX_SLEW * elapsed);
    } else if (behind >= -cadence.ticks(LOST_OFF_MS)) {
      this.time += elapsed / 2;
    }
    return this.time;
  }
}

const MEMORY_MS = 5000;
const MIN_ARRIVALS = 5;
const MAX_ARRIVALS = 256;
const MAX_JITTER_MS = 250;

/** Estimates from the arrival of frames what tick it is on the server. */
export class Sync {
  /** An offset is the local time of an arrival, in ticks, less the tick of its frame. */
  private readonly arrivals: { at: number; offset: number }[] = [];
  private readonly batch: typeof this.arrivals = [];
  // Subtract these from local time to get the tick that typically arrives now, and one that nearly surely has.
  private typical = 0;
  private late = 0;

  constructor(private readonly cadence: Cadence) {}

  /** How much later than usual a slow frame arrives, in ticks. */
  get jitter(): number {
    return this.late - this.typical;
  }

  observe(frame: number, at: number): void {
    this.batch.push({ at, offset: this.cadence.ticks(at) - this.cadence.tick(frame) });
  }

  /** Takes in the frames that were observed since the last call. */
  estimate(): void {
    const { arrivals, batch, cadence } = this;
    if (batch.length === 0) return;
    // A page that wakes is handed all that the browser kept for it at once, which says nothing of the path.
    const limit = Math.min(...batch.map(({ offset }) => offset)) + cadence.ticks(MAX_JITTER_MS);
    arrivals.push(...batch.splice(0).filter(({ offset }) => offset <= limit));
    const oldest = arrivals[arrivals.length - 1].at - MEMORY_MS;
    while (arrivals.length > (arrivals[0].at < oldest ? MIN_ARRIVALS : MAX_ARRIVALS)) arrivals.shift();

    const sorted = Float64Array.from(arrivals, ({ offset }) => offset).sort();
    this.typical = sorted[(sorted.length - 1) >> 1];
    this.late = Math.min(sorted[Math.floor((sorted.length * 97) / 100)], this.typical + cadence.ticks(MAX_JITTER_MS));
  }

  present(now: number, roundTrip: number): number {
    return this.cadence.ticks(now + roundTrip / 2) - this.typical;
  }

  /** The latest time for which the frames on both sides have very likely arrived. Loss adds up to two frames. */
  covered(now: number, loss: number): number {
    const frames = 1.1 + Math.min(Math.sqrt(100 * loss), 2);
    return this.cadence.ticks(now) - this.late - frames * this.cadence.tick(1);
  }
}
