import type { Cadence } from "./clock.js";
import { Jitter } from "./jitter.js";

/** Packets that all come later for this long show a new delay, as after a stall or a change of route. */
const SHIFT_MS = 200;
/** A shift that is small beside the jitter takes this long to show. */
const BASE_MEMORY_MS = 1500;
const MAX_ARRIVALS = 512;
/** A late packet counts as jitter only if the delay then comes back to within this of what it was. */
const SMALL_SHIFT_MS = 50;

/** The base is that before it came. Unread is how much of the offset may be the page's own doing. */
type Arrival = { at: number; offset: number; base: number; unread: number };

/**
 * Estimates from the arrival of frames what tick it is on the server. Its results are in ticks.
 *
 * A frame's offset is the local time of its arrival less its tick. That is a base, which stalls and changes of route
 * shift for good, plus jitter, which passes. The base is the lowest offset of late, so a bunch of packets leaves it
 * alone: the last of them was hardly held.
 */
export class Sync {
  /** The share of its tick rate at which the server runs. */
  speed = 1;
  // Local time runs at the server's speed. It was local at localAt.
  private local = 0;
  private localAt = 0;
  private readonly arrivals: Arrival[] = [];
  /** How many of them have had their jitter noted. */
  private judged = 0;
  private readonly lateness: Jitter;
  private base = 0;
  private newestFrame = 0;
  private newestOffset = 0;

  constructor(private readonly cadence: Cadence) {
    this.lateness = new Jitter(cadence);
  }

  /** How much later than usual a slow frame arrives. */
  get jitter(): number {
    return this.mostJitter - this.speed * this.lateness.median;
  }

  /** How much later the newest frame came than covered allows for. */
  get overdue(): number {
    return Math.max(this.newestOffset - this.base - this.mostJitter, 0);
  }

  setSpeed(speed: number, at: number): void {
    if (speed === this.speed) return;
    this.local = this.localTime(at);
    this.localAt = at;
    this.speed = speed;
  }

  /** Returns how many ticks the server runs in a time. */
  ticks(ms: number): number {
    return this.speed * this.cadence.ticks(ms);
  }

  /** Notes a frame that was read at a time, and may have arrived up to unreadMs before. */
  observe(frame: number, at: number, unreadMs: number): void {
    const { arrivals } = this;
    const offset = this.localTime(at) - this.cadence.tick(frame);
    if (arrivals.length === 0) this.base = offset;
    if (frame > this.newestFrame) {
      this.newestFrame = frame;
      this.newestOffset = offset;
    }
    arrivals.push({ at, offset, base: this.base, unread: this.ticks(unreadMs) });
    this.judge(at);

    const old = Math.max(this.lastBefore(at - BASE_MEMORY_MS), arrivals.length - MAX_ARRIVALS);
    arrivals.splice(0, old);
    this.judged = Math.max(this.judged - old, 0);
    const recent = this.lowestOffset(this.lastBefore(at - SHIFT_MS));
    this.base = Math.max(this.lowestOffset(0), recent - this.mostJitter / 2);
  }

  present(now: number, roundTrip: number): number {
    return this.localTime(now) - this.base - this.speed * this.lateness.median + this.ticks(roundTrip / 2);
  }

  /** The latest time for which the frames on both sides have very likely arrived. Loss adds up to two frames. */
  covered(now: number, loss: number): number {
    const frames = 1.1 + Math.min(Math.sqrt(100 * loss), 2);
    return this.localTime(now) - this.base - this.mostJitter - frames * this.cadence.tick(1);
  }

  private get mostJitter(): number {
    return this.speed * this.lateness.most;
  }

  private localTime(at: number): number {
    return this.local + this.ticks(at - this.localAt);
  }

  /** Returns the index of the last arrival before a time, or 0. */
  private lastBefore(time: number): number {
    let i = this.arrivals.length - 1;
    while (i > 0 && this.arrivals[i].at >= time) i--;
    return i;
  }

  private lowestOffset(from: number): number {
    let lowest = Infinity;
    for (let i = from; i < this.arrivals.length; i++) lowest = Math.min(lowest, this.arrivals[i].offset);
    return lowest;
  }

  /** Notes the jitter of the arrivals that are old enough for later ones to tell it from a shift. */
  private judge(now: number): void {
    for (; this.arrivals[this.judged].at < now - SHIFT_MS; this.judged++) {
      const { at, offset, base, unread } = this.arrivals[this.judged];
      const after = this.lowestOffset(this.judged);
      const passed = after - base < this.ticks(SMALL_SHIFT_MS);
      this.lateness.add(at, passed ? Math.max(offset - unread - Math.max(base, after), 0) / this.speed : 0);
    }
  }
}
