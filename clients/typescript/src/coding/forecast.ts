// Forecasts the axes of one motion from their past, in 256ths of a step. Every number here is part of the wire format,
// and has the name that docs/protocol.md gives it.

import { MAX_BASIS } from "../schema/kind.js";
import { clamp, divide, listBy, total } from "../util.js";
import type { Window } from "./window.js";

const { abs, floor, max, min } = Math;

const MAX_AHEAD = 64 * 256;
const MAX_INT32 = 2 ** 31 - 1;
const RECENCY = [16, 12, 9, 7, 5, 4];

/** The weights for a steady window of each length. Those named per… are reciprocals, out of 65,536. */
const SHAPES = listBy(MAX_BASIS + 1, (n) => {
  const lag = n <= 4 ? 1 : n <= 7 ? 2 : 3;
  const per = (whole: number): number => divide(65536, max(whole, 1));
  const perRough = per(total(RECENCY.slice(0, max(n - 2, 0))));
  const perMoment = divide(6 * 65536, max(n * (n * n - 1), 1));
  return { lag, perRough, perBend: per(n - 2 * lag), perCurve: per(lag * lag), perCount: per(n), perMoment };
});

export class Axis {
  /** The past, relative to the newest sample. */
  readonly x = new Float64Array(MAX_BASIS);
  guess = 0;
  spread = 0;
  rough = 0;
  bend = 0;
  tilt = 0;
  level = 0;
}

export class Forecast {
  readonly axes = [new Axis(), new Axis(), new Axis(), new Axis()];
  private count = 0;
  // How far ahead the record lies, in gaps; that accelerated; and how the spread grows with both.
  private gaps = 0;
  private accelerated = 0;
  private growth = 0;

  constructor(private readonly window: Window) {}

  /** Looks a number of ticks past the newest sample. */
  aim(ticks: number): void {
    const { count, sparse, ages } = this.window;
    const ahead = 256 * min(ticks, 2 ** 30);
    const last = sparse ? 1 : count - 1;
    this.gaps = min(count === 1 ? ahead : divide(ahead * last, ages[last]), MAX_AHEAD);
    this.accelerated = (this.gaps * (this.gaps + 256)) >> 9;
    this.growth = ((this.accelerated * 9) >> 5) + ((this.gaps * 3) >> 3);
  }

  /** Sets the guess and the spread of the first few axes. */
  run(count: number): void {
    const { window } = this;
    this.count = count;
    if (window.count === 1) {
      for (let a = 0; a < count; a++) this.set(this.axes[a], 0, 0, 0, window.rested ? 5120 : 3072, 0);
    } else if (window.sparse) {
      this.fromKeyframes();
    } else {
      if (!window.even) this.evenOut();
      this.fromStream();
    }
  }

  private set(axis: Axis, at: number, slope: number, curve: number, least: number, unrest: number): void {
    axis.guess = at + floor((slope * this.gaps + curve * this.accelerated) / 256);
    axis.spread = clamp(least, 0, MAX_INT32) + floor((clamp(unrest, 0, MAX_INT32) * this.growth) / 256);
  }

  /** Extrapolates as the screen does, and expects to be as wrong as that was before. */
  private fromKeyframes(): void {
    const { ages } = this.window;
    const checks = min(this.window.count - 2, 3);
    let pooled = 0;
    for (let a = 0; a < this.count; a++) {
      const axis = this.axes[a];
      const { x } = axis;
      axis.rough = 0;
      for (let i = 0; i < checks; i++) {
        const ratio = min(divide((ages[i + 1] - ages[i]) * 256, ages[i + 2] - ages[i + 1]), MAX_AHEAD);
        axis.rough += abs(x[i] - x[i + 1] - floor(((x[i + 1] - x[i + 2]) * ratio) / 256));
      }
      pooled += axis.rough;
    }
    for (let a = 0; a < this.count; a++) {
      const axis = this.axes[a];
      const misses = axis.rough + divide(pooled, this.count) + 2048 + divide(abs(axis.x[1]), ages[1]);
      this.set(axis, 0, -axis.x[1], 0, divide(misses, 2 * checks + 2) + 128, 0);
    }
  }

  /** Slides each sample along the window's chord to where it would be if the gaps were equal. */
  private evenOut(): void {
    const { ages } = this.window;
    const last = this.window.count - 1;
    for (let i = 1; i < last; i++) {
      const slide = divide((i * ages[last] - ages[i] * last) * 256, ages[last] * last);
      for (let a = 0; a < this.count; a++) this.axes[a].x[i] += floor((this.axes[a].x[last] * slide) / 256);
    }
  }

  private fromStream(): void {
    const n = this.window.count;
    const { lag, perCurve } = SHAPES[n];
    let rough = 0;
    let bend = 0;
    let speed = 0;
    for (let a = 0; a < this.count; a++) {
      const axis = this.axes[a];
      measure(axis, n);
      rough += axis.rough;
      bend += axis.bend;
      speed += abs(axis.x[1]);
    }
    const meanRough = floor((rough * divide(256, this.count)) / 256);
    const meanBend = floor((bend * divide(256, this.count)) / 256);
    if (meanRough > 8192 && n > 3 && this.fromNoise(rough)) return;

    const ratio = divide((bend + 192) * 256, rough + 192);
    const smoothness = lag === 2 ? 2 * ratio - 256 : ratio;
    const line = lag > 1 ? clamp(floor((704 - smoothness) / 2), 0, 256) : 0;
    const arc = lag > 1 ? clamp(floor(((smoothness - 896) * 5) / 32), 0, 160) : 0;
    const damp = 256 - divide(bend * 80, 4 * speed + bend + 1);
    const doubt = ((256 - ((arc * 7) >> 4)) * (256 + 48 * (MAX_BASIS - n))) >> 8;
    for (let a = 0; a < this.count; a++) {
      const axis = this.axes[a];
      const { x } = axis;
      let curve = 0;
      if (arc > 0) {
        const last = x[2] - 2 * x[1];
        const wide = floor(((x[2 * lag] - 2 * x[lag]) * perCurve) / 65536);
        curve = floor(((last + floor(((wide - last) * divide(131072, 512 + meanRough)) / 256)) * arc) / 256);
      }
      let unrest = max(floor((3 * axis.rough + meanRough) / 4) - 208, 0) + 48;
      unrest += floor(((3 * axis.bend + meanBend) * 11) / 256);
      if (n === 2) unrest += floor(((2 * abs(x[1]) + speed) * 7) / 128);
      const at = floor((axis.level * line * damp) / 65536);
      const slope = floor(((floor(((axis.tilt + x[1]) * line) / 256) - x[1]) * damp) / 256);
      this.set(axis, at, slope, curve, 48, floor((unrest * doubt) / 256));
    }
  }

  /** Takes over if the past says nothing of the future but its range. */
  private fromNoise(rough: number): boolean {
    const n = this.window.count;
    const scatters = this.axes.slice(0, this.count).map((axis) => {
      const past = listBy(n, (i) => axis.x[i]);
      const mean = divide(total(past), n);
      return { axis, mean, deviation: divide(total(past.map((x) => abs(x - mean))), n) };
    });
    const pooled = total(scatters.map(({ deviation }) => deviation));
    if (2 * rough < 3 * pooled) return false;
    for (const { axis, mean, deviation } of scatters) {
      this.set(axis, mean, 0, 0, floor(((deviation + divide(pooled, this.count)) * 5) / 8), 0);
    }
    return true;
  }
}

/** Sums up one axis of a steady window: its noise, its acceleration, and a least-squares line. */
function measure(axis: Axis, n: number): void {
  const { x } = axis;
  const { lag, perRough, perBend, perCount, perMoment } = SHAPES[n];
  let rough = 0;
  let bend = 0;
  let sum = 0;
  let moment = 0;
  for (let i = 1, newer = 0, pace = 0; i < n; i++) {
    const value = x[i];
    sum += value;
    moment += value * (n - 1 - 2 * i);
    if (i > 1) rough += RECENCY[i - 2] * abs(value - newer - pace);
    if (i >= 2 * lag) bend += abs(x[i - 2 * lag] - 2 * x[i - lag] + value);
    pace = value - newer;
    newer = value;
  }
  axis.rough = floor((rough * perRough) / 65536);
  axis.bend = floor((bend * perBend) / 65536);
  axis.tilt = floor((moment * perMoment) / 65536);
  axis.level = floor((sum * perCount) / 65536) + floor((axis.tilt * (n - 1)) / 2);
}
