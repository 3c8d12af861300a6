// The distributions of residuals. Each is a bell with heavy tails; a spike adds a good chance of exactly zero. They use
// only operations that IEEE 754 defines exactly, so that every platform agrees.

import { clamp, listBy, POWERS } from "../../common/util.js";
import { boundsOf, DIGIT_BITS, type SymbolDecoder } from "./symbols.js";

// Widths go four to the octave. Above DROP_FROM_WIDTH they repeat, with one more plain bit for each octave.
export const NARROWEST_OCTAVE = -4;
export const WIDEST_OCTAVE = 28;
const DROP_FROM_WIDTH = 20;
/** How many places within one step a bell's centre can have. */
const OFFSETS = 8;
/** The table after the bells. Spikes go one to the octave. */
const FIRST_SPIKE = (DROP_FROM_WIDTH + 4) * OFFSETS;
const PLAIN_BITS = 5;
const FARTHEST = 1 << 27;

/** Folded residuals below 2^NEAR_BITS have a symbol each; larger ones have one to the octave. */
const NEAR_BITS = 5;
const NEAR_SYMBOLS = 1 << NEAR_BITS;
const RESIDUAL_SYMBOLS = NEAR_SYMBOLS + 32 - NEAR_BITS;
/** A chance of 0.3, against a bell's weight of 1. */
const SPIKE_WEIGHT = 3 / 7;

/** A table, and how many low bits go plainly beside it. */
type Shape = number;

/** Reads a number that is about a width away from a guess. */
export function readBell(symbols: SymbolDecoder, width: number, guess: number): number {
  const eighths = Math.floor(clamp(guess, -FARTHEST, FARTHEST) * OFFSETS) + OFFSETS / 2;
  const bits = Math.max(width - DROP_FROM_WIDTH, 0) >> 2;
  const table = (width - 4 * bits) * OFFSETS + (eighths & (OFFSETS - 1));
  return (eighths >> 3) + readResidual(symbols, (table << PLAIN_BITS) | bits) - ((1 << bits) >> 1);
}

/** For a residual that is often zero, and otherwise of about a width. */
export const spike = (width: number): Shape => (FIRST_SPIKE + (width >> 2)) << PLAIN_BITS;

/** For a residual of which nothing is known but that it has so many bits. */
export const plain = (bits: number): Shape => ((OFFSETS / 2) << PLAIN_BITS) | bits;

const unfold = (v: number): number => (v >>> 1) ^ -(v & 1);

function bellWeights(centre: number, spread: number, tailScale: number): number[] {
  // Student's t with four degrees of freedom, less one half.
  const below = (x: number): number => {
    const t = (x - centre) / spread;
    const u = t / Math.sqrt(4 + t * t);
    return (u * (3 - u * u)) / 4;
  };
  const between = (from: number, to: number): number => {
    const far = Math.max(to, -from) / tailScale;
    return below(to) - below(from) + (to - from) / tailScale / (far + 0.5) / (far + 64) / 10;
  };
  return listBy(RESIDUAL_SYMBOLS, (s) => {
    if (s < NEAR_SYMBOLS) return between(unfold(s) - 0.5, unfold(s) + 0.5);
    const least = POWERS[s - NEAR_SYMBOLS + NEAR_BITS - 1];
    return between(least - 0.5, 2 * least - 0.5) + between(-2 * least - 0.5, -least - 0.5);
  });
}

const spreadAt = (octave: number): number => POWERS[octave] / POWERS[-NARROWEST_OCTAVE];

function bellTable(index: number): Uint16Array {
  const width = Math.floor(index / OFFSETS);
  const centre = (2 * (index % OFFSETS) + 1 - OFFSETS) / (2 * OFFSETS);
  return boundsOf(bellWeights(centre, ((9 + 2 * (width % 4)) / 8) * spreadAt(width >> 2), 1));
}

function spikeTable(octave: number): Uint16Array {
  const spread = 1.5 * spreadAt(octave);
  const weights = bellWeights(0, spread, spread / 3);
  weights[0] += SPIKE_WEIGHT;
  return boundsOf(weights);
}

const TABLES = [...listBy(FIRST_SPIKE, bellTable), ...listBy(WIDEST_OCTAVE - NARROWEST_OCTAVE + 1, spikeTable)];

export function readResidual(symbols: SymbolDecoder, shape: Shape): number {
  const bits = shape & ((1 << PLAIN_BITS) - 1);
  // A few plain bits share the symbol's step. More go after it.
  const joint = bits > DIGIT_BITS ? 0 : bits;
  const both = symbols.symbolAndDigit(TABLES[shape >> PLAIN_BITS], joint);
  const symbol = both >> joint;
  const extra = symbol - NEAR_SYMBOLS + NEAR_BITS;
  const folded = symbol < NEAR_SYMBOLS ? symbol : (1 << extra) | symbols.bits(extra);
  return (unfold(folded) << bits) | (joint === bits ? both & ((1 << joint) - 1) : symbols.bits(bits));
}
