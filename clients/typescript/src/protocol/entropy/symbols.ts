import { malformed } from "../../common/errors.js";
import { bitLength, listBy, POWERS, total, unzig } from "../../common/util.js";
import type { RangeDecoder } from "./decoder.js";

const CHANCE_BITS = 15;
const CERTAIN = 1 << CHANCE_BITS;
const WHOLE_INTERVAL = 2 ** 32 - 1;
/** An interval that is narrower than this closes before the next symbol, so that the rarest still has room. */
const MIN_OPEN_SIZE = 1 << 16;
/** Limits the waste from rounding an interval down to whole units. */
const MIN_UNIT = 4;
/** Plain numbers are coded this many bits at a time. */
export const DIGIT_BITS = 12;

/** Shares CERTAIN out by weight. Every symbol gets a chance, and the first gets what rounding leaves. */
export function boundsOf(weights: number[]): Uint16Array {
  const count = weights.length;
  const sum = total(weights);
  const bounds = new Uint16Array(count + 1);
  bounds[count] = CERTAIN;
  for (let s = count - 1; s > 0; s--)
    bounds[s] = bounds[s + 1] - 1 - Math.floor((weights[s] / sum) * (CERTAIN - count));
  return bounds;
}

const LENGTHS = boundsOf(listBy(33, (length) => 1 / (length + 2)));

/** Reads symbols with fixed chances, which the server folded into 32-bit intervals to reuse them across clients. */
export class SymbolDecoder {
  // The open interval, and where the packet lies within it. The size is 0 while none is open.
  private low = 0;
  private size = 0;
  private point = 0;

  constructor(private readonly from: RangeDecoder) {}

  end(): void {
    if (this.size === 0) return;
    const unit = Math.floor(this.from.range / 2 ** 32);
    this.from.narrow(unit * this.low, unit * this.size);
    this.size = 0;
  }

  /** The chance is out of 32,768. */
  flag(chance: number): boolean {
    this.open(MIN_OPEN_SIZE);
    const split = Math.floor((this.size * chance) / CERTAIN);
    const set = this.point < split;
    if (set) this.keep(0, split);
    else this.keep(split, this.size);
    return set;
  }

  bits(count: number): number {
    let value = 0;
    for (let left = count; left > 0; left -= DIGIT_BITS) {
      const base = POWERS[Math.min(left, DIGIT_BITS)];
      value = value * base + this.digit(base);
    }
    return value;
  }

  uniform(most: number): number {
    const lowBits = Math.max(bitLength(most) - DIGIT_BITS, 0);
    const value = this.digit((most >>> lowBits) + 1) * POWERS[lowBits] + this.bits(lowBits);
    return value > most ? malformed("a value is outside its range") : value;
  }

  natural(most = Infinity): number {
    this.open(MIN_OPEN_SIZE);
    const unit = this.size / CERTAIN; // exact, as is its product with any bound
    let length = 0;
    while (unit * LENGTHS[length + 1] < this.point + 1) length++;
    this.keep(Math.floor(unit * LENGTHS[length]), Math.floor(unit * LENGTHS[length + 1]));
    const value = length && POWERS[length - 1] + this.bits(length - 1);
    return value > most ? malformed("a number is over its bound") : value;
  }

  signed(): number {
    return unzig(this.natural());
  }

  /** Reads a number that is nearly always zero. */
  optional(): number {
    return this.flag(CERTAIN / 16) ? 1 + this.natural() : 0;
  }

  /** Reads a symbol and a digit of so many bits in one step. It returns the symbol above the digit's bits. */
  symbolAndDigit(bounds: Uint16Array, digitBits: number): number {
    const shift = CHANCE_BITS + digitBits;
    this.open(MIN_UNIT << shift);
    const unit = this.size >>> shift;
    const point = (this.point / unit) >>> 0;
    if (point >>> shift !== 0) malformed("a residual is outside its table");
    let symbol = 0;
    while (bounds[symbol + 1] <= point >> digitBits) symbol++;
    const size = bounds[symbol + 1] - bounds[symbol];
    const first = bounds[symbol] << digitBits;
    const digit = ((point - first) / size) | 0;
    const start = first + digit * size;
    this.keep(unit * start, unit * (start + size));
    return (symbol << digitBits) | digit;
  }

  private digit(base: number): number {
    this.open(MIN_OPEN_SIZE);
    const digit = Math.floor(((this.point + 1) * base - 1) / this.size);
    this.keep(Math.floor((this.size * digit) / base), Math.floor((this.size * (digit + 1)) / base));
    return digit;
  }

  /** Starts a new interval if this one is narrower than a width. */
  private open(width: number): void {
    if (this.size < width) this.nextInterval();
  }

  private nextInterval(): void {
    this.end();
    this.low = 0;
    this.size = WHOLE_INTERVAL;
    this.point = Math.min(Math.floor(this.from.code / Math.floor(this.from.range / 2 ** 32)), WHOLE_INTERVAL - 1);
  }

  private keep(from: number, to: number): void {
    this.low += from;
    this.point -= from;
    this.size = to - from;
  }
}
