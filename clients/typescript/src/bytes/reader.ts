import { damaged } from "../errors.js";
import { POWERS } from "../util.js";

/** Reads bits, least significant first, and whole bytes from the next boundary. It throws if the data runs out. */
export class Reader {
  private at = 0; // in bits

  constructor(private readonly data: Uint8Array) {}

  get bitsLeft(): number {
    return 8 * this.data.length - this.at;
  }

  bits(count: number): number {
    if (count > this.bitsLeft) damaged("a value ends early");
    let value = 0;
    for (let done = 0; done < count; ) {
      const skip = this.at & 7;
      const take = Math.min(8 - skip, count - done);
      value += ((this.data[this.at >>> 3] >> skip) & ((1 << take) - 1)) * POWERS[done];
      done += take;
      this.at += take;
    }
    return value;
  }

  align(): void {
    this.at += -this.at & 7;
  }

  /** The result shares the reader's data. */
  take(count: number): Uint8Array {
    this.align();
    if (8 * count > this.bitsLeft) damaged("a value ends early");
    this.at += 8 * count;
    return this.data.subarray(this.at / 8 - count, this.at / 8);
  }

  rest(): Uint8Array {
    return this.take(Math.floor(this.bitsLeft / 8));
  }

  varint(most: number): number {
    for (let shift = 0, value = 0; shift < 53; shift += 7) {
      const byte = this.bits(8);
      value += (byte & 0x7f) * POWERS[shift];
      if (value > most) break;
      if (byte < 0x80) return value;
    }
    return damaged("a number is over its bound");
  }
}
