// Numbers travel as lanes, which are int32s with bounds. Every value must give the same lanes as in Go, or a prediction
// is never right. This file has the integers and choices; floats.ts has the floats, angles and rotations.

import { clamp } from "../../common/util.js";
import { Lane, NumberCodec, type OnInvalid, WHOLE } from "../codec.js";

const SAFE = BigInt(Number.MAX_SAFE_INTEGER);

const isSafe = (n: bigint): boolean => n >= -SAFE && n <= SAFE;

/** An integer takes one lane if its range fits an int32 or a uint32, and otherwise two. The game's own bounds give its type. */
export function integerCodec([min, max]: bigint[], own: bigint[]): NumberCodec {
  const type = own.every(isSafe) ? Number : BigInt;
  const signed = min >= WHOLE.min && max <= WHOLE.max;
  if (!signed && (min < 0 || max >= 2 ** 32)) return new Int64Codec(min, max, type);
  return new Int32Codec(Number(min), Number(max), type);
}

type IntegerType = (n: number | bigint) => number | bigint;

class Int32Codec extends NumberCodec<number | bigint> {
  constructor(
    private readonly min: number,
    private readonly max: number,
    private readonly type: IntegerType,
  ) {
    super([max > WHOLE.max ? WHOLE : new Lane(min, max)], () => type(0));
  }

  quantize(value: number | bigint, row: Int32Array, at: number, onInvalid?: OnInvalid): void {
    const kept = clamp(Math.trunc(Number(value)) || 0, this.min, this.max);
    if (this.type(kept) !== value) onInvalid?.(`is not a whole number from ${this.min} to ${this.max}`);
    row[at] = kept;
  }

  valueAt(row: Int32Array, at: number): number | bigint {
    return this.type(this.min < 0 ? row[at] : clamp(row[at] >>> 0, this.min, this.max));
  }
}

/** A value that no number holds is a bigint, whatever the type. A time may also be null, which travels as the minimum. */
class Int64Codec extends NumberCodec<number | bigint | null> {
  constructor(
    private readonly min: bigint,
    private readonly max: bigint,
    private readonly type: IntegerType,
    private readonly isTime = false,
  ) {
    const high = max >= 2 ** 63 ? WHOLE : new Lane(Number(min >> 32n), Number(max >> 32n));
    super([high, WHOLE], () => (isTime ? null : type(0)));
  }

  quantize(given: number | bigint | null, row: Int32Array, at: number, onInvalid?: OnInvalid): void {
    const value = this.isTime ? (given ?? this.min) : given;
    const whole = typeof value === "bigint" ? value : BigInt(Number.isFinite(value) ? Math.trunc(Number(value)) : 0);
    const kept = clamp(whole, this.min, this.max);
    if (kept !== whole || (whole !== value && !Number.isInteger(value))) {
      onInvalid?.(`is not a whole number from ${this.min} to ${this.max}`);
    }
    row[at] = Number(BigInt.asIntN(32, kept >> 32n));
    row[at + 1] = Number(BigInt.asIntN(32, kept));
  }

  valueAt(row: Int32Array, at: number): number | bigint | null {
    const high = this.min < 0 ? row[at] : row[at] >>> 0;
    const value = clamp((BigInt(high) << 32n) + BigInt(row[at + 1] >>> 0), this.min, this.max);
    if (this.isTime && value === this.min) return null;
    return isSafe(value) ? this.type(value) : value;
  }
}

export const timeCodec = (): NumberCodec => new Int64Codec(-(1n << 63n), (1n << 63n) - 1n, BigInt, true);

/** A value that travels as its index in a list: a string of a table, or a bool. */
export class ChoiceCodec<T> extends NumberCodec<T> {
  constructor(readonly choices: T[]) {
    super([new Lane(0, choices.length - 1)], () => choices[0]);
  }

  quantize(value: T, row: Int32Array, at: number, onInvalid?: OnInvalid): void {
    const index = this.choices.indexOf(typeof this.choices[0] === "boolean" ? (Boolean(value) as T) : value);
    if (index < 0) onInvalid?.("is not in its enum or table");
    row[at] = Math.max(index, 0);
  }

  valueAt(row: Int32Array, at: number): T {
    return this.choices[row[at]];
  }
}
