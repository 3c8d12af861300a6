import { malformed } from "./errors.js";
import { POWERS } from "./util.js";

/** Reads bits, least significant first, and whole bytes from the next boundary. It throws if the data runs out. */
export class Reader {
  private at = 0; // in bits

  constructor(private readonly data: Uint8Array) {}

  get bitsLeft(): number {
    return 8 * this.data.length - this.at;
  }

  bits(count: number): number {
    if (count > this.bitsLeft) malformed("a value ends early");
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
    if (8 * count > this.bitsLeft) malformed("a value ends early");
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
    return malformed("a number is over its bound");
  }
}

/** Writes what a Reader reads. */
export class Writer {
  private data = new Uint8Array(64);
  private at = 0; // in bits

  /** In bytes. */
  get length(): number {
    return Math.ceil(this.at / 8);
  }

  /** Writes up to 32 bits of a value that fits them. */
  bits(value: number, count: number): this {
    this.reserve(5);
    for (let done = 0; done < count; ) {
      const skip = this.at & 7;
      const take = Math.min(8 - skip, count - done);
      this.data[this.at >>> 3] |= (value >>> done) << skip;
      done += take;
      this.at += take;
    }
    return this;
  }

  align(): void {
    this.at += -this.at & 7;
  }

  raw(bytes: Uint8Array): this {
    this.align();
    this.reserve(bytes.length);
    this.data.set(bytes, this.at / 8);
    this.at += 8 * bytes.length;
    return this;
  }

  /** Copies bytes from a distance back. The source may overlap what is being written. */
  repeat(distance: number, count: number): void {
    for (let i = 0; i < count; i++) this.bits(this.data[this.length - distance], 8);
  }

  varints(...values: number[]): this {
    for (let value of values) {
      for (; value >= 0x80; value = Math.floor(value / 0x80)) this.bits((value % 0x80) + 0x80, 8);
      this.bits(value, 8);
    }
    return this;
  }

  /** Writes a length and the bytes. */
  bytes(bytes: Uint8Array): this {
    return this.varints(bytes.length).raw(bytes);
  }

  finish(): Uint8Array {
    return this.data.slice(0, this.length);
  }

  private reserve(bytes: number): void {
    if (this.length + bytes <= this.data.length) return;
    const grown = new Uint8Array(2 * this.data.length + bytes);
    grown.set(this.data);
    this.data = grown;
  }
}

export const startWith = (...varints: number[]): Writer => new Writer().varints(...varints);
