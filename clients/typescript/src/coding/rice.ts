import { bitLength, divide } from "../util.js";
import type { RangeDecoder } from "./range.js";

const RICE_BITS = 24;
/** After so many zeros, the number follows in plain bits. */
const RICE_ESCAPE = RICE_BITS - 16;

/**
 * Reads a number as a zero for each 2^k that it holds, a one, and its low k bits. A running mean at an index, in
 * eighths, chooses k and learns the number.
 */
export function readRice(from: RangeDecoder, means: number[], at: number): number {
  const k = Math.min(bitLength(divide(means[at], 12)), 15);
  const unit = Math.floor(from.range / (1 << RICE_BITS));
  const code = Math.min(Math.floor(from.code / unit), (1 << RICE_BITS) - 1);
  const zeros = RICE_BITS - bitLength(code);
  const spare = zeros < RICE_ESCAPE ? RICE_BITS - 1 - zeros - k : 0;
  const n = zeros < RICE_ESCAPE ? (zeros << k) | ((code >> spare) & ((1 << k) - 1)) : code;
  from.narrow(unit * ((code >> spare) << spare), unit * (1 << spare));
  means[at] += n - (means[at] >> 3);
  return n;
}
