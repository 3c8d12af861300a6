import { damaged } from "../errors.js";
import { bitLength, clamp, POWERS, unzig } from "../util.js";
import type { RangeDecoder } from "./range.js";
import { BELLS, CERTAIN, extraBitsOf, LENGTHS, leastMissOf, OFFSETS } from "./tables.js";

const WHOLE_WORD = 2 ** 32 - 1;
const DIGIT_BITS = 12;

/** Reads symbols with fixed chances, which the server folded into 32-bit words. */
export class Phrase {
  // The open word, and where the packet lies within it. The size is 0 between words.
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
    this.open();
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
    return value > most ? damaged("a value is outside its range") : value;
  }

  natural(most = Infinity): number {
    const length = this.symbol(LENGTHS);
    const value = length && POWERS[length - 1] + this.bits(length - 1);
    return value > most ? damaged("a number is over its bound") : value;
  }

  signed(): number {
    return unzig(this.natural());
  }

  /** Reads a number that is nearly always zero. */
  optional(): number {
    return this.flag(CERTAIN / 16) ? 1 + this.natural() : 0;
  }

  /** Reads a number that was expected within about a spread of a guess. Both are in 256ths. */
  near(guess: number, expected: number): number {
    const spread = clamp(expected, 16, 2 ** 38);
    const length = bitLength(spread);
    const dropped = Math.max(length - 10, 0);
    const width = 4 * (length - dropped - 5) + ((spread / POWERS[length - 3]) & 3);
    const aim = Math.floor((guess + 128) / POWERS[dropped]);
    const centre = Math.floor(aim / 256);
    const offset = aim - 256 * centre - 128;
    const symbol = this.symbol(BELLS[width * OFFSETS + ((offset < 0 ? ~offset : offset) >> 5)]);
    const miss = leastMissOf(symbol) + this.bits(extraBitsOf(symbol));
    const upwards = (symbol & 1) === (offset < 0 ? 0 : 1);
    return (upwards ? centre + miss : centre - miss) * POWERS[dropped] + this.bits(dropped);
  }

  private symbol(table: Uint16Array): number {
    this.open();
    const unit = this.size / CERTAIN; // exact, as is its product with any bound
    let symbol = 0;
    while (unit * table[symbol + 1] < this.point + 1) symbol++;
    this.keep(Math.floor(unit * table[symbol]), Math.floor(unit * table[symbol + 1]));
    return symbol;
  }

  private digit(base: number): number {
    this.open();
    const digit = Math.floor(((this.point + 1) * base - 1) / this.size);
    this.keep(Math.floor((this.size * digit) / base), Math.floor((this.size * (digit + 1)) / base));
    return digit;
  }

  private open(): void {
    if (this.size !== 0) return;
    this.low = 0;
    this.size = WHOLE_WORD;
    this.point = Math.min(Math.floor(this.from.code / Math.floor(this.from.range / 2 ** 32)), WHOLE_WORD - 1);
  }

  private keep(from: number, to: number): void {
    this.low += from;
    this.point -= from;
    this.size = to - from;
    if (this.size < 65536) this.end();
  }
}
