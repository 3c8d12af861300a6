// The range decoder for the server's packets. Every number stays below 2^53, so doubles give exactly Go's integers.
// Start at RangeDecoder, which reads a packet's framing; symbols.ts and residual.ts read the records inside it.

import { malformed } from "../../common/errors.js";
import { bitLength, divide, POWERS } from "../../common/util.js";

const WINDOW_BYTES = 6;
const LONG_COUNT = 2 ** 31 - 1;

/** Flags and counts take their probabilities from a model, at an index, and adapt them to the outcome. */
export class RangeDecoder {
  code = 0;
  range = 2 ** 48 - 1;
  private at = 0;

  constructor(private readonly data: Uint8Array) {
    for (let i = 0; i < WINDOW_BYTES; i++) this.shiftIn();
  }

  narrow(offset: number, size: number): void {
    this.code -= offset;
    if (this.code >= size) malformed("it is outside the coder's range");
    for (this.range = size; this.range < 2 ** 40; this.range *= 256) this.shiftIn();
  }

  bits(count: number): number {
    const unit = Math.floor(this.range / POWERS[count]);
    const value = Math.min(Math.floor(this.code / unit), POWERS[count] - 1);
    this.narrow(unit * value, unit);
    return value;
  }

  bytes(count: number): Uint8Array {
    return new Uint8Array(count).map(() => this.bits(8));
  }

  flag(probs: Uint16Array, at: number): boolean {
    const split = Math.floor(this.range / 65536) * probs[at];
    const set = this.code < split;
    if (set) this.narrow(0, split);
    else this.narrow(split, this.range - split);
    probs[at] += set ? (65535 - probs[at]) >> 6 : -(probs[at] >> 6);
    return set;
  }

  /** Its model takes ten probabilities: eight for its length, and two for the digit after its leading one. */
  count(probs: Uint16Array, at: number): number {
    let length = 0;
    while (length < 32 && this.flag(probs, at + Math.min(length, 7))) length++;
    if (length < 2) return length;
    let value = 1;
    let digits = length - 1;
    if (digits <= 2) value = 2 + Number(this.flag(probs, at + 8 + --digits));
    for (; digits > 0; digits -= 16) value = value * POWERS[Math.min(digits, 16)] + this.bits(Math.min(digits, 16));
    return value;
  }

  long(probs: Uint16Array, at: number): number {
    const value = this.count(probs, at);
    return value === LONG_COUNT ? this.count(probs, at) * 2 ** 31 + this.count(probs, at) : value;
  }

  private shiftIn(): void {
    if (this.at >= this.data.length + WINDOW_BYTES) malformed("it ends early");
    this.code = this.code * 256 + (this.at < this.data.length ? this.data[this.at] : 0);
    this.at++;
  }
}

const RICE_BITS = 24;
/** After so many zeros, the number follows in plain bits. */
const RICE_ESCAPE = RICE_BITS - 16;

/**
 * Reads a number as a zero for each 2^k that it holds, a one, and its low k bits. A running mean at an index, in
 * eighths, chooses k and is then updated.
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
