// The fixed distributions. They use only operations that IEEE 754 defines exactly, so that every platform agrees.

import { listBy, POWERS, total } from "../util.js";

export const CERTAIN = 32768;

/** Misses below 16 have a symbol each, either way; larger ones have one to the octave. Odd symbols are positive. */
const NEAR_SYMBOLS = 31;
const MISS_SYMBOLS = 89;
const WIDTHS = 24;
export const OFFSETS = 4;

export const extraBitsOf = (symbol: number): number => (symbol < NEAR_SYMBOLS ? 0 : ((symbol - NEAR_SYMBOLS) >> 1) + 4);

export const leastMissOf = (symbol: number): number =>
  symbol < NEAR_SYMBOLS ? (symbol + 1) >> 1 : POWERS[extraBitsOf(symbol)];

function tableOf(count: number, weigh: (symbol: number) => number): Uint16Array {
  const weights = listBy(count, weigh);
  const sum = total(weights);
  const table = new Uint16Array(count + 1);
  table[count] = CERTAIN;
  for (let s = count - 1; s > 0; s--) table[s] = table[s + 1] - 1 - Math.floor((weights[s] / sum) * (CERTAIN - count));
  return table;
}

function bellOf(width: number, offset: number): Uint16Array {
  const centre = (2 * offset + 1) / 16;
  const spread = ((9 + 2 * (width % 4)) / 128) * POWERS[width >> 2];
  const below = (x: number): number => {
    const t = (x - centre) / spread;
    const u = t / Math.sqrt(4 + t * t);
    return (u * (3 - u * u)) / 4;
  };
  return tableOf(MISS_SYMBOLS, (symbol) => {
    const from = leastMissOf(symbol) - 0.5;
    const to = from + POWERS[extraBitsOf(symbol)];
    const wild = (to - from) / (to + 0.5) / (64 + to) / 4;
    return (symbol % 2 ? below(to) - below(from) : below(-from) - below(-to)) + wild;
  });
}

export const LENGTHS = tableOf(33, (length) => 1 / (length + 2));

export const BELLS = listBy(WIDTHS * OFFSETS, (i) => bellOf(Math.floor(i / OFFSETS), i % OFFSETS));
