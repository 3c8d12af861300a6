// Most of a packet is motion, so each axis is coded as its residual from a forecast. Both ends must forecast alike to
// the bit, from the same acknowledged samples. Start at MotionReader, then read basis.ts and forecast.ts.

import { divide, listBy } from "../../common/util.js";
import type { Layout } from "../../schema/bind/layout.js";
import type { Lane } from "../../schema/codec.js";
import { NARROWEST_OCTAVE, plain, readBell, readResidual, spike, WIDEST_OCTAVE } from "../entropy/residual.js";
import type { SymbolDecoder } from "../entropy/symbols.js";
import type { Basis } from "./basis.js";
import { Blend, Timing, Trend, wrap } from "./forecast.js";

const { abs, fround: f, max, min } = Math;

const MAX_AXES = 4;
const INERTIA = 2.25;
const NARROWEST = 1 / (1 << -NARROWEST_OCTAVE);
const WIDEST = 1 << WIDEST_OCTAVE;

const SPIKE_ABOVE = f(4.4);

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Counts quarter octaves, which a float's top bits do. */
function widthOf(spread: number): number {
  float[0] = spread;
  return (floatBits[0] >> 21) - 4 * (127 + NARROWEST_OCTAVE);
}

export class MotionReader {
  private readonly timing = new Timing();
  private readonly trends = listBy(MAX_AXES, () => new Trend());
  private readonly blend = new Blend();
  // How much worse than expected the axes of this record have been, which widens the next axis's spread.
  private missed = 0;
  private expected = 0;

  read(symbols: SymbolDecoder, layout: Layout, row: Int32Array, basis: Basis): void {
    const { timing, trends, blend } = this;
    timing.set(basis);
    this.missed = this.expected = 0;
    for (const { codec, lane } of layout.motions) {
      const first = codec.isFolded ? lane + 1 : lane;
      const count = codec.isFolded ? 3 : codec.dims;
      const stride = codec.hasLowHalves ? 2 : 1;
      const bounds = layout.lanes[first];
      const spare = codec.isAngle && !codec.isExact ? 32 - bounds.bits : 0;
      for (let n = 0; n < count; n++) trends[n].set(basis, timing, first + n * stride, spare);
      blend.set(trends, count, basis.class);
      for (let n = 0, at = first; n < count; n++, at += stride) {
        const trend = trends[n];
        const base = basis.lanes[basis.at[0] + at];
        trend.forecast(timing, blend, basis.class);
        row[at] = bounds.check(this.axis(symbols, bounds, spare, base, trend));
        if (!trend.still) this.countMiss(wrap(row[at] - base, spare), trend);
      }
      // A motion says little about the next.
      this.missed = f(this.missed * f(0.135));
      this.expected = f(this.expected * f(0.135));
    }
  }

  private axis(symbols: SymbolDecoder, bounds: Lane, spare: number, base: number, trend: Trend): number {
    const widened = f(f(trend.spread * f(INERTIA + this.missed)) / f(INERTIA + this.expected));
    const spread = min(max(widened, NARROWEST), WIDEST);
    if (spread > f(divide(bounds.span, 5))) return (bounds.min + readResidual(symbols, plain(bounds.bits))) | 0;
    const width = widthOf(spread);
    // An axis that has just stopped often stays still, and a wide bell would make zero dear.
    if (trend.velocity === 0 && spread > SPIKE_ABOVE) return wrap(base + readResidual(symbols, spike(width)), spare);
    return wrap(base + readBell(symbols, width, trend.guess), spare);
  }

  private countMiss(step: number, { guess, spread }: Trend): void {
    this.missed = f(this.missed + min(f(abs(f(f(step) - guess)) / spread), 100));
    this.expected = f(this.expected + 1);
  }
}

/** Reads the low lanes of exact float64s, which are noise if they change at all. The row holds those of the base. */
export function readLowHalves(symbols: SymbolDecoder, layout: Layout, row: Int32Array, { lanes, at }: Basis): void {
  for (const { codec, lane } of layout.motions) {
    if (!codec.hasLowHalves) continue;
    for (let high = lane; high < lane + 2 * codec.dims; high += 2) {
      if (symbols.flag(row[high] === lanes[at[0] + high] ? 819 : 28672)) row[high + 1] = symbols.bits(32);
    }
  }
}
