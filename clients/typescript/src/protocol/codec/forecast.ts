// Forecasts the axes of one motion from their past. All of it is float32: each constant, and the result of each
// operation, goes through f. Their order is part of the wire format.

import { MAX_BASIS } from "../../schema/bind/type.js";
import type { Basis, Class } from "./basis.js";

const { abs, fround: f, max, min } = Math;

const byClass = (...weights: number[]): Float32Array => Float32Array.from(weights);
const NEVER = Infinity;

// The spread is FLOOR, plus the unrest times its growth. That of an axis that has not moved is STILL.
const FLOOR = byClass(2000, 30, 6, 4.6, 4.3, 0.44, 0.24, 0.11);
const STILL = byClass(0, 0, 0.16, 0.06, 0.6, 0.29, 0.15, 0.016);
// The growth is BASE, and more with the lead and its square.
const BASE = byClass(0, 0, 0.064, 0.4, 0.24, 0.05, 0.075, 0.23);
const LINEAR = byClass(0, 0, 0.026, 0.24, 0.017, 0.8, 0.1, 0.26);
const SQUARED = byClass(0, 0, 0, 0, 0.19, 0.28, 0.22, 0.28);
// The unrest is made of these parts of a trend.
const ROUGH = byClass(0, 0, 0, 0.48, 0, 1.28, 0.36, 0.67);
const LATEST = byClass(0, 0, 0, 0.55, 0, 0.41, 0.92, 0.15);
const BEND = byClass(0, 0, 0, 0, 0, 0.027, 0.056, 0.06);
const POOLED_BEND = byClass(0, 0, 0, 0, 0, 0.06, 0.025, 0.127);
const POOLED_SPEED = byClass(0, 0, 0.01, 0.004, 0.09, 0, 0.006, 0);
// The most that the fitted line and the acceleration count.
const LINE = byClass(0, 0, 0, 0, 0, 0.59, 1, 1);
const CURVE = byClass(0, 0, 0, 0, 0, 0.018, 0.004, 0.05);
// The roughness from which motion may be mere noise.
const NOISE_ABOVE = byClass(NEVER, NEVER, NEVER, NEVER, NEVER, NEVER, NEVER, 32);

/** Shifts out spare bits, so that the differences of an angle wrap. */
export const wrap = (v: number, spare: number): number => (v << spare) >> spare;

/** What the gaps of a basis say. Its unit of time is the gap between the newest two samples. */
export class Timing {
  /** Turns a step into a velocity. */
  readonly perGap = new Float32Array(MAX_BASIS);
  // The record is lead ahead, over which a steady acceleration adds up to accelerated.
  lead = 0;
  accelerated = 0;
  growth = 0;

  set({ gaps, count, class: c }: Basis): void {
    const unit = count > 1 ? f(gaps[1]) : 1;
    for (let i = 1; i < count; i++) this.perGap[i] = unit / f(gaps[i]);
    const lead = min(f(f(gaps[0]) / unit), 64);
    this.lead = lead;
    this.accelerated = f(f(lead * f(lead + 1)) * 0.5);
    this.growth = f(f(BASE[c] + f(LINEAR[c] * lead)) + f(SQUARED[c] * this.accelerated));
  }
}

const velocities = new Float32Array(MAX_BASIS);

/** Sums up the past of one axis, relative to its newest sample. */
export class Trend {
  // The newest velocity, the size of its last change, and the usual size of those changes.
  velocity = 0;
  latest = 0;
  rough = 0;
  // The change across the whole basis, and its size.
  curve = 0;
  bend = 0;
  // Of a least-squares line.
  mean = 0;
  private slope = 0;
  still = false;
  // What forecast finds: how far the axis will have moved, and by about how much that will be off.
  guess = 0;
  spread = 0;

  set({ lanes, at, count }: Basis, { perGap }: Timing, lane: number, spare: number): void {
    const v = velocities;
    for (let i = 1, newer = lanes[at[0] + lane]; i < count; i++) {
      const older = lanes[at[i] + lane];
      v[i] = f(wrap(newer - older, spare)) * perGap[i];
      newer = older;
    }
    for (let i = count; i < MAX_BASIS; i++) v[i] = v[i - 1];
    const v1 = v[1];
    const v2 = v[2];
    const v3 = v[3];
    const v4 = v[4];
    const v5 = v[5];
    const v6 = v[6];
    const v7 = v[7];
    this.velocity = v1;
    this.latest = abs(f(v1 - v2));

    let rough = f(f(this.latest * f(0.3)) + f(abs(f(v2 - v3)) * f(0.23)));
    rough = f(rough + f(abs(f(v3 - v4)) * f(0.17)));
    rough = f(rough + f(abs(f(v4 - v5)) * f(0.13)));
    rough = f(rough + f(abs(f(v5 - v6)) * f(0.095)));
    this.rough = f(rough + f(abs(f(v6 - v7)) * f(0.075)));

    const middle = f(f(v2 - v5) + f(v3 - v6));
    this.curve = f(middle + f(v1 - v4));
    this.bend = f(f(abs(this.curve) + abs(f(middle + f(v4 - v7)))) * 0.5);

    const outer = f(f(f(v1 + v7) * 7) + f(f(v2 + v6) * 12));
    this.slope = f(f(f(outer + f(f(v3 + v5) * 15)) + f(v4 * 16)) * f(1 / 84));
    const recent = f(f(f(f(v1 * 7) + f(v2 * 6)) + f(v3 * 5)) + f(v4 * 4));
    this.mean = f(f(f(f(recent + f(v5 * 3)) + f(v6 * 2)) + v7) * -0.125);
    this.still = this.rough === 0 && v1 === 0 && count > 1;
  }

  forecast(timing: Timing, blend: Blend, c: Class): void {
    if (this.still) {
      this.guess = 0;
      this.spread = STILL[c];
    } else if (blend.noise) {
      this.guess = this.mean;
      this.spread = f(f(this.rough + blend.rough) * f(0.24));
    } else {
      const offset = f(f(this.mean + f(this.slope * 3.5)) * blend.line);
      const velocity = f(this.velocity + f(f(this.slope - this.velocity) * blend.line));
      this.guess = f(f(offset + f(velocity * timing.lead)) + f(f(this.curve * blend.curve) * timing.accelerated));

      // A straight line has some roughness too, from rounding.
      const rough = max(f(f(f(ROUGH[c] * this.rough) + f(LATEST[c] * this.latest)) - f(0.83)), 0);
      const unrest = f(f(rough + f(BEND[c] * this.bend)) + blend.unrest);
      this.spread = f(FLOOR[c] + f(unrest * timing.growth));
    }
  }
}

/** What the axes of one motion share. */
export class Blend {
  line = 0;
  curve = 0;
  // Their mean roughness, and the part of each one's unrest that they have in common.
  rough = 0;
  unrest = 0;
  /** Whether the past says nothing of the future but its range. */
  noise = false;

  set(trends: readonly Trend[], count: number, c: Class): void {
    let rough = 0;
    let bend = 0;
    let speed = 0;
    let moving = 0;
    for (let n = 0; n < count; n++) {
      const trend = trends[n];
      rough = f(rough + trend.rough);
      bend = f(bend + trend.bend);
      speed = f(speed + abs(trend.velocity));
      if (!trend.still) moving++;
    }
    if (moving > 1) {
      rough = f(rough / moving);
      bend = f(bend / moving);
      speed = f(speed / moving);
    }
    const smoothness = f(f(bend + f(0.51)) / f(rough + f(0.51)));
    this.rough = rough;
    this.line = f(min(max(f(f(2.75 - smoothness) * f(0.53)), 0), 1) * LINE[c]);
    this.curve = f(min(max(f(f(smoothness - f(0.42)) * f(0.74)), 0), 1) * CURVE[c]);
    const pooled = f(f(POOLED_BEND[c] * bend) + f(POOLED_SPEED[c] * speed));
    this.unrest = f(pooled + f(f(3.65) / f(f(speed * speed) + f(9.7))));
    this.noise = rough > NOISE_ABOVE[c] && f(rough * f(1.6)) > bend && rough > f(speed * f(0.8));
  }
}
