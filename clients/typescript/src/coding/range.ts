import { damaged } from "../errors.js";
import { POWERS } from "../util.js";

const WINDOW_BYTES = 6;
const LONG_COUNT = 2 ** 31 - 1;

/** Reads one packet. Flags and counts take their odds from a model, at an index, and teach them the outcome. */
export class RangeDecoder {
  code = 0;
  range = 2 ** 48 - 1;
  private at = 0;

  constructor(private readonly data: Uint8Array) {
    for (let i = 0; i < WINDOW_BYTES; i++) this.shiftIn();
  }

  narrow(offset: number, size: number): void {
    this.code -= offset;
    if (this.code >= size) damaged("it is outside the coder's range");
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

  flag(odds: Uint16Array, at: number): boolean {
    const split = Math.floor(this.range / 65536) * odds[at];
    const set = this.code < split;
    if (set) this.narrow(0, split);
    else this.narrow(split, this.range - split);
    odds[at] += set ? (65535 - odds[at]) >> 6 : -(odds[at] >> 6);
    return set;
  }

  /** Its model takes ten odds: eight for its length, and two for the digit after its leading one. */
  count(odds: Uint16Array, at: number): number {
    let length = 0;
    while (length < 32 && this.flag(odds, at + Math.min(length, 7))) length++;
    if (length < 2) return length;
    let value = 1;
    let digits = length - 1;
    if (digits <= 2) value = 2 + Number(this.flag(odds, at + 8 + --digits));
    for (; digits > 0; digits -= 16) value = value * POWERS[Math.min(digits, 16)] + this.bits(Math.min(digits, 16));
    return value;
  }

  long(odds: Uint16Array, at: number): number {
    const value = this.count(odds, at);
    return value === LONG_COUNT ? this.count(odds, at) * 2 ** 31 + this.count(odds, at) : value;
  }

  private shiftIn(): void {
    if (this.at >= this.data.length + WINDOW_BYTES) damaged("it ends early");
    this.code = this.code * 256 + (this.at < this.data.length ? this.data[this.at] : 0);
    this.at++;
  }
}
