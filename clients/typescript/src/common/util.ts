// This folder holds what every layer uses, and imports none of them: these helpers, the errors and bit packing.

/** Comparisons are quicker than Math.min and Math.max, and serve bigints too. */
export const clamp = <T extends number | bigint>(v: T, low: T, high: T): T extends number ? number : bigint =>
  (v < low ? low : v > high ? high : v) as never;

/** A remainder that is never negative. */
export const mod = (v: number, n: number): number => ((v % n) + n) % n;

/** Division that rounds towards zero. */
export const divide = (a: number, b: number): number => Math.trunc(a / b);

export const listBy = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));

export const total = (list: number[]): number => list.reduce((a, b) => a + b, 0);

/** The largest in a list, and at least 0. */
export const greatest = (list: number[]): number => list.reduce((a, b) => Math.max(a, b), 0);

/** The bit length of a whole number below 2^53. */
export const bitLength = (n: number): number => (n < 2 ** 32 ? 32 - Math.clz32(n) : 64 - Math.clz32(n / 2 ** 32));

/** Powers of two, for shifts beyond the 32 bits that JavaScript's operators have. */
export const POWERS = Float64Array.from(listBy(53, (n) => Number(1n << BigInt(n))));

export const unzig = (n: number): number => (n % 2 ? -(n + 1) / 2 : n / 2);

export function same<T>(a: ArrayLike<T>, b: ArrayLike<T>): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Filters a list in place. */
export function retain<T>(list: T[], keep: (item: T) => boolean): void {
  let kept = 0;
  for (const item of list) if (keep(item)) list[kept++] = item;
  list.length = kept;
}

/** Returns what some work does, or nothing if that throws. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export const EMPTY = new Uint8Array(0);

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const toText = (bytes: Uint8Array): string => decoder.decode(bytes);

/** Returns text as UTF-8, cut between characters if it takes more than the limit. */
export function toUtf8(text: string, limit = Infinity): Uint8Array {
  const bytes = encoder.encode(text);
  let end = Math.min(bytes.length, limit);
  while (end < bytes.length && (bytes[end] & 0xc0) === 0x80) end--;
  return bytes.subarray(0, end);
}

/** A layout's motions, in the game's units. A typed array this short would take three times the memory. */
export type Pose = number[];

/** It is first filled with a fraction, so that an engine stores all poses alike, as doubles. */
export const newPose = (length: number): Pose => listBy(length, () => 0.5).fill(0);
