import type { Lane } from "../schema/form.js";
import type { Layout, Motion } from "../schema/layout.js";
import { clamp, divide } from "../util.js";
import { Forecast } from "./forecast.js";
import type { Phrase } from "./phrase.js";
import type { Window } from "./window.js";

const MAX_STEP = 2 ** 22;
const SPREAD_WAKING = 4 * 256;
const SPREAD_JUMP = 2000 * 256;
/** The chance that an axis moves, by how many samples it has been still. */
const WAKE_CHANCES = [0, 16384, 8192, 5461, 4096, 3277, 2731, 2341, 1200];

const wrap = (v: number, spareBits: number): number => (v << spareBits) >> spareBits;

/** Reads the motions of delta records, each as its surprise against a forecast. */
export class MotionReader {
  private readonly forecast: Forecast;
  // How much worse than expected the axes of this motion have been, which warns the next.
  private missed = 0;
  private expected = 0;
  private readonly newest = new Float64Array(4);
  private readonly newer = new Float64Array(4);
  private readonly older = new Float64Array(4);

  constructor(private readonly window: Window) {
    this.forecast = new Forecast(window);
  }

  /** Updates a row that holds the base, for a record some ticks after it. */
  read(phrase: Phrase, layout: Layout, row: Int32Array, ticks: number, jumped: boolean): void {
    this.forecast.aim(ticks);
    for (const motion of layout.motions) {
      this.missed = 0;
      this.expected = 0;
      if (motion.form.isRotation && !motion.form.isExact) this.rotation(phrase, motion, row);
      else this.vector(phrase, motion, row, jumped && motion === layout.position);
    }
  }

  private axis(phrase: Phrase, lane: Lane, base: number, guess: number, spread: number, spareBits: number): number {
    const widened = this.expected
      ? divide(clamp(spread, 0, 2 ** 34) * (1024 + this.missed), 1024 + this.expected)
      : spread;
    if (5 * Math.floor(widened / 256) > lane.span) return lane.min + phrase.uniform(lane.span);
    const step = phrase.near(guess, widened);
    this.missed += clamp(divide(Math.abs(256 * step - guess) * 256, spread), 0, 65536);
    this.expected += 256;
    return lane.check(wrap(base + step, spareBits));
  }

  /** Reads the axes that have been moving, and then the rest, which will probably stay still. */
  private vector(phrase: Phrase, { form, lane: first }: Motion, row: Int32Array, jumped: boolean): void {
    const { window, forecast } = this;
    const stride = form.isExact && !form.isSingle ? 2 : 1;
    const spareBits = form.isAngle && !form.isExact ? 32 - form.lanes[0].bits : 0;
    const lane = form.lanes[0];
    // Both are sets of dimensions, as bits.
    let moving = 0;
    let halted = 0;
    let count = 0;
    for (let d = 0; d < form.dims; d++) {
      const { x } = forecast.axes[count];
      if (!this.gather(x, first + d * stride, spareBits) && window.count > 1) continue;
      moving |= 1 << d;
      if (window.count === 1 || x[1] === 0) halted |= 1 << d;
      count++;
    }
    if (count > 0) forecast.run(count);
    for (let d = 0, a = 0, at = first; d < form.dims; d++, at += stride) {
      if (!(moving & (1 << d))) continue;
      const axis = forecast.axes[a++];
      const spread = jumped ? SPREAD_JUMP : axis.spread;
      const mayHalt = spread > 1024 && halted & (1 << d);
      if (mayHalt && !phrase.flag(20480)) continue;
      row[at] = this.axis(phrase, lane, row[at], jumped || mayHalt ? 0 : axis.guess, spread, spareBits);
    }
    for (let d = 0, at = first; d < form.dims; d++, at += stride) {
      if (moving & (1 << d) || !phrase.flag(this.wakeChance())) continue;
      row[at] = this.axis(phrase, lane, row[at], 0, SPREAD_WAKING, spareBits);
    }
    // The low half of a float64 is noise, if it changes at all.
    for (let high = first; stride === 2 && high < first + 2 * form.dims; high += 2) {
      if (phrase.flag(row[high] === window.lane(0, high) ? 819 : 28672)) row[high + 1] = phrase.bits(32);
    }
  }

  private wakeChance(): number {
    const alarmed = this.window.sparse || this.missed > 3 * this.expected + 256;
    return Math.max(WAKE_CHANCES[this.window.count], alarmed ? 5461 : 0);
  }

  /** Fills in a lane's past, and reports whether it moved. */
  private gather(x: Float64Array, lane: number, spareBits: number): boolean {
    const { rows, starts, count } = this.window;
    let moved = 0;
    for (let i = 1, steps = 0, newer = rows[starts[0] + lane]; i < count; i++) {
      const older = rows[starts[i] + lane];
      const step = wrap(older - newer, spareBits);
      steps += clamp(step, -MAX_STEP, MAX_STEP);
      x[i] = 256 * steps;
      moved |= step;
      newer = older;
    }
    return moved !== 0;
  }

  /** Forecasts all four components, since which one is left out changes as the entity turns. */
  private rotation(phrase: Phrase, { form, lane: first }: Motion, row: Int32Array): void {
    const { axes } = this.forecast;
    const unit = form.reach * Math.SQRT2;
    if (!this.gatherRotation(first, unit) && !phrase.flag(WAKE_CHANCES[this.window.count])) return;
    this.forecast.run(4);
    let squared = 1;
    for (let a = 0; a < 4; a++) {
      axes[a].guess += 256 * this.newest[a];
      squared += axes[a].guess * axes[a].guess;
    }
    const scale = (unit * 256) / Math.sqrt(squared);
    for (const axis of axes) axis.guess = Math.trunc(axis.guess * scale);

    const largest = this.largestAxis(phrase);
    const sign = axes[largest].guess < 0 ? -1 : 1;
    row[first] = largest;
    for (let a = 0, at = first + 1; a < 4; a++) {
      if (a !== largest) row[at++] = this.axis(phrase, form.lanes[1], 0, sign * axes[a].guess, axes[a].spread, 0);
    }
  }

  private largestAxis(phrase: Phrase): number {
    const { axes } = this.forecast;
    const first = this.largestBut(0);
    const second = this.largestBut(1 << first);
    const doubt = Math.min(axes[first].spread + axes[second].spread, 2 ** 34);
    const close = divide(doubt * 256, doubt + Math.abs(axes[first].guess) - Math.abs(axes[second].guess));
    if (!phrase.flag(64 + ((close * close * close) >> 10))) return first;
    if (!phrase.flag(4096)) return second;
    const third = this.largestBut((1 << first) | (1 << second));
    return phrase.flag(16384) ? third : 6 - first - second - third;
  }

  /** Returns the first component with the largest guess, of those outside a set of bits. */
  private largestBut(taken: number): number {
    const { axes } = this.forecast;
    let best = -1;
    for (let a = 0; a < 4; a++) {
      if (!(taken & (1 << a)) && (best < 0 || Math.abs(axes[a].guess) > Math.abs(axes[best].guess))) best = a;
    }
    return best;
  }

  /** Fills in the past of a rotation, kept on one side of the sphere, and reports whether it moved. */
  private gatherRotation(lane: number, unit: number): boolean {
    const { newest, newer, older } = this;
    this.unfold(0, lane, unit, newest);
    this.unfold(0, lane, unit, newer);
    let moved = false;
    for (let i = 1; i < this.window.count; i++) {
      this.unfold(i, lane, unit, older);
      const dot = older[0] * newer[0] + older[1] * newer[1] + older[2] * newer[2] + older[3] * newer[3];
      for (let a = 0; a < 4; a++) {
        newer[a] = dot < 0 ? -older[a] : older[a];
        this.forecast.axes[a].x[i] = 256 * clamp(newer[a] - newest[a], -MAX_STEP, MAX_STEP);
        moved ||= newer[a] !== newest[a];
      }
    }
    return moved;
  }

  private unfold(sample: number, lane: number, unit: number, q: Float64Array): void {
    const largest = this.window.lane(sample, lane) & 3;
    let rest = unit * unit;
    for (let i = 0; i < 3; i++) {
      const component = this.window.lane(sample, lane + 1 + i);
      q[i < largest ? i : i + 1] = component;
      rest -= component * component;
    }
    q[largest] = Math.floor(Math.sqrt(Math.max(rest, 0)) + 0.5);
  }
}
