import type { Lane } from "../schema/form.js";
import type { Layout } from "../schema/layout.js";
import { divide, listBy } from "../util.js";
import type { Basis } from "./basis.js";
import { Blend, Timing, Trend, wrap } from "./forecast.js";
import type { Phrase } from "./phrase.js";
import { bell, NARROWEST_OCTAVE, OFFSETS, plain, plainBitsOf, readResidual, spike, WIDEST_OCTAVE } from "./residual.js";

const { abs, floor, fround: f, max, min } = Math;

const MAX_AXES = 4;
const INERTIA = 2.25;
const NARROWEST = 1 / (1 << -NARROWEST_OCTAVE);
const WIDEST = 1 << WIDEST_OCTAVE;
const FARTHEST = 1 << 27;
const SPIKE_ABOVE = f(4.4);

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Counts quarter octaves, which a float's top bits do. */
function widthOf(spread: number): number {
  float[0] = spread;
  return (floatBits[0] >> 21) - 4 * (127 + NARROWEST_OCTAVE);
}

/** Reads the motions of delta records, each axis as its residual from a forecast. */
export class MotionReader {
  private readonly timing = new Timing();
  private readonly trends = listBy(MAX_AXES, () => new Trend());
  private readonly blend = new Blend();
  // How much worse than expected the axes of this record have been, which warns the next.
  private missed = 0;
  private expected = 0;

  read(phrase: Phrase, layout: Layout, row: Int32Array, basis: Basis): void {
    const { timing, trends, blend } = this;
    timing.set(basis);
    this.missed = this.expected = 0;
    for (const { form, lane } of layout.motions) {
      const first = form.isFolded ? lane + 1 : lane;
      const count = form.isFolded ? 3 : form.dims;
      const stride = form.hasLowHalves ? 2 : 1;
      const bounds = layout.lanes[first];
      const spare = form.isAngle && !form.isExact ? 32 - bounds.bits : 0;
      for (let n = 0; n < count; n++) trends[n].set(basis, timing, first + n * stride, spare);
      blend.set(trends, count, basis.class);
      for (let n = 0, at = first; n < count; n++, at += stride) {
        const trend = trends[n];
        const base = basis.lanes[basis.at[0] + at];
        trend.forecast(timing, blend, basis.class);
        row[at] = bounds.check(this.axis(phrase, bounds, spare, base, trend));
        if (!trend.still) this.note(wrap(row[at] - base, spare), trend);
      }
      // A motion says little about the next.
      this.missed = f(this.missed * f(0.135));
      this.expected = f(this.expected * f(0.135));
    }
  }

  private axis(phrase: Phrase, bounds: Lane, spare: number, base: number, trend: Trend): number {
    const widened = f(f(trend.spread * f(INERTIA + this.missed)) / f(INERTIA + this.expected));
    const spread = min(max(widened, NARROWEST), WIDEST);
    if (spread > f(divide(bounds.span, 5))) return (bounds.min + readResidual(phrase, plain(bounds.bits))) | 0;
    const width = widthOf(spread);
    // An axis that has just stopped may well stay so, which a wide bell would not see.
    if (trend.velocity === 0 && spread > SPIKE_ABOVE) return wrap(base + readResidual(phrase, spike(width)), spare);
    const eighths = floor(min(max(trend.guess, -FARTHEST), FARTHEST) * OFFSETS) + OFFSETS / 2;
    const shape = bell(width, eighths & (OFFSETS - 1));
    const half = (1 << plainBitsOf(shape)) >> 1;
    return wrap(base + (eighths >> 3) + readResidual(phrase, shape) - half, spare);
  }

  private note(step: number, { guess, spread }: Trend): void {
    this.missed = f(this.missed + min(f(abs(f(f(step) - guess)) / spread), 100));
    this.expected = f(this.expected + 1);
  }
}

/** Reads the low lanes of exact float64s, which are noise if they change at all. The row holds those of the base. */
export function readLowHalves(phrase: Phrase, layout: Layout, row: Int32Array, { lanes, at }: Basis): void {
  for (const { form, lane } of layout.motions) {
    if (!form.hasLowHalves) continue;
    for (let high = lane; high < lane + 2 * form.dims; high += 2) {
      if (phrase.flag(row[high] === lanes[at[0] + high] ? 819 : 28672)) row[high + 1] = phrase.bits(32);
    }
  }
}
