import { clamp } from "../../common/util.js";
import type { Cadence } from "./clock.js";

// An error of up to NOISE_MS is corrected over SLOW_SLEW_MS, by 10% of the speed at most, which a player does not
// notice. What lies beyond that is a real change, and is corrected over FAST_SLEW_MS.
const NOISE_MS = 50;
const SLOW_SLEW_MS = 500;
const FAST_SLEW_MS = 250;
/** A share of the normal speed. */
const MAX_SPEED_UP = 0.75;
/** Further behind than this, slewing would take too long. */
const FAR_BEHIND_MS = 500;

/** A clock that follows a noisy target by running fast or slow. By itself it never runs backwards. */
export class Slew {
  /** In ticks, as of the last advance. */
  time = 0;
  private last: number | undefined;
  /** As of last. */
  private speed = 1;

  constructor(private readonly cadence: Cadence) {}

  set(now: number, time: number): void {
    this.time = time;
    this.last = now;
    this.speed = 1;
  }

  /** Moves on to now and towards a target, which moves at a share of the tick rate. */
  advance(now: number, target: number, targetSpeed: number): number {
    if (this.last === undefined) this.set(now, target);
    const { cadence } = this;
    const elapsed = cadence.ticks(now - (this.last as number));
    if (elapsed <= 0) return this.time;
    const speed = (this.speed + targetSpeed) / 2;
    const behind = target - this.time - speed * elapsed;
    this.last = now;
    this.speed = targetSpeed;
    if (behind > cadence.ticks(FAR_BEHIND_MS)) {
      this.time = target;
      return target;
    }
    if (speed === 0) return this.time;
    const noise = speed * cadence.ticks(NOISE_MS);
    const small = clamp(behind, -noise, noise);
    const share = (ms: number): number => Math.min(elapsed / cadence.ticks(ms), 1);
    const correction = small * share(SLOW_SLEW_MS) + (behind - small) * share(FAST_SLEW_MS);
    this.time += Math.max(speed * elapsed + Math.min(correction, MAX_SPEED_UP * elapsed), 0);
    return this.time;
  }
}

/**
 * Brings a clock to a stop. It runs on for a fifth of a span, and then slows evenly over the rest. Given how far past
 * the start of the span the clock would be, this returns the time that it has lost, and its speed.
 */
export function easeOut(past: number, span: number): { lost: number; speed: number } {
  const slowed = past - span / 5;
  const length = (span * 4) / 5;
  if (slowed <= 0) return { lost: 0, speed: 1 };
  if (slowed >= length) return { lost: slowed - length / 2, speed: 0 };
  return { lost: (slowed * slowed) / length / 2, speed: 1 - slowed / length };
}
