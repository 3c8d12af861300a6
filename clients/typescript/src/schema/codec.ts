import type { Reader, Writer } from "../common/bitpack.js";
import { malformed } from "../common/errors.js";
import { bitLength, total } from "../common/util.js";

/** A struct's or an array's values, by key. */
export type Struct = Record<string | number, unknown>;

/** Is told of a value that does not fit its field. If this returns, the nearest value that fits is used. */
export type OnInvalid = (problem: string) => void;

/** The bounds of a packed value. */
export interface Size {
  minBits: number;
  maxBits: number;
  refs: number;
  lanes: number;
  variable: boolean;
}

export const NO_SIZE: Size = { minBits: 0, maxBits: 0, refs: 0, lanes: 0, variable: false };

export const maxBytes = (size: Size): number => Math.ceil(size.maxBits / 8);

export function sum(sizes: Size[]): Size {
  const add = (a: Size, b: Size): Size => ({
    minBits: a.minBits + b.minBits,
    maxBits: (b.variable ? 8 * maxBytes(a) : a.maxBits) + b.maxBits,
    refs: a.refs + b.refs,
    lanes: a.lanes + b.lanes,
    variable: a.variable || b.variable,
  });
  const size = sizes.reduce(add, NO_SIZE);
  // A variable value ends in padding.
  return size.variable ? { ...size, maxBits: 8 * maxBytes(size) } : size;
}

/** Moves the values of one field between JavaScript and their packed bytes. */
export abstract class FieldCodec<T = unknown> {
  constructor(
    readonly size: Size,
    readonly zero: () => T,
  ) {}

  abstract read(from: Reader): T;
  abstract write(to: Writer, value: T, onInvalid?: OnInvalid): void;

  /** Slices, maps and bytes are shared with the original, unless the copy is deep. */
  copy(value: T, _deep: boolean): T {
    return value;
  }

  /** Replaces each reference, in packing order. A list or a map is replaced too if it must change. */
  mapRefs(value: T, _replace: (entity: number) => number): T {
    return value;
  }
}

/** A reference packs to nothing, and travels in a list beside the bytes. */
export class RefCodec extends FieldCodec<number> {
  constructor() {
    super({ ...NO_SIZE, refs: 1 }, () => 0);
  }

  read(): number {
    return 0;
  }

  write(): void {}

  override mapRefs(value: number, replace: (entity: number) => number): number {
    return replace(value);
  }
}

/** One int32 of a row. */
export class Lane {
  readonly span: number;
  readonly bits: number;

  constructor(
    readonly min: number,
    readonly max: number,
  ) {
    this.span = max - min;
    this.bits = bitLength(this.span);
  }

  check(value: number): number {
    return value < this.min || value > this.max ? malformed("a value is outside its range") : value;
  }
}

export const WHOLE = new Lane(-(2 ** 31), 2 ** 31 - 1);

const scratch = new Int32Array(8);

/** A codec whose values are lanes. */
export abstract class NumberCodec<T = unknown> extends FieldCodec<T> {
  constructor(
    readonly lanes: Lane[],
    zero: () => T,
  ) {
    const bits = total(lanes.map((lane) => lane.bits));
    super({ ...NO_SIZE, minBits: bits, maxBits: bits, lanes: lanes.length }, zero);
  }

  abstract quantize(value: T, row: Int32Array, at: number, onInvalid?: OnInvalid): void;

  /** A vector is written into the one given, if any. */
  abstract valueAt(row: Int32Array, at: number, into?: T): T;

  read(from: Reader): T {
    for (const [i, lane] of this.lanes.entries()) scratch[i] = lane.check(lane.min + from.bits(lane.bits));
    return this.valueAt(scratch, 0);
  }

  write(to: Writer, value: T, onInvalid?: OnInvalid): void {
    this.quantize(value, scratch, 0, onInvalid);
    for (const [i, lane] of this.lanes.entries()) to.bits(scratch[i] - lane.min, lane.bits);
  }
}
