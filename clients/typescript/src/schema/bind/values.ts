// A prediction changes, compares and undoes a value part by part.

import type { Struct } from "../codec.js";
import { FloatCodec } from "../quantize/floats.js";
import type { Part } from "./part.js";

/** Copies of some parts of a value. Nothing changes them, or the slices and maps that they share with others. */
export type Values = ReadonlyMap<Part, unknown>;

export const NO_VALUES: Values = new Map();

export function save(parts: Iterable<Part>, value: Struct): Values {
  return new Map(Array.from(parts, (part) => [part, part.codec.copy(part.get(value), false)]));
}

/** Sets these parts of a value, and keeps its vector objects. A value that a step may change needs deep copies. */
export function writeTo(value: Struct, values: Values, deep = false): void {
  for (const [part, saved] of values) {
    if (part.codec instanceof FloatCodec && part.codec.dims > 1) Object.assign(part.get(value) as object, saved);
    else part.set(value, part.codec.copy(saved, deep));
  }
}

/** Later values replace those of the same parts. */
export const merge = (earlier: Values, later: Values): Values => new Map([...earlier, ...later]);

/** Returns the reference in the parent field, if that is among them. */
export function parentIn(values: Values): number | undefined {
  return [...values].find(([{ field }]) => field.role === "parent")?.[1] as number | undefined;
}

/** Compares two values of one field. */
export function equal(a: unknown, b: unknown): boolean {
  if (a === b || typeof a !== "object" || !a || !b) return a === b || Object.is(a, b);
  if (a instanceof Map && b instanceof Map) return a.size === b.size && [...a].every(([k, v]) => equal(v, b.get(k)));
  if (Array.isArray(a) || a instanceof Uint8Array) {
    return a.length === (b as unknown[]).length && a.every((item, i) => equal(item, (b as unknown[])[i]));
  }
  return Object.keys(a).every((key) => equal((a as Struct)[key], (b as Struct)[key]));
}

/** Lists the parts in which two values differ. */
export function unlike(parts: readonly Part[], a: Struct, b: Struct): Part[] {
  return parts.filter((part) => !equal(part.get(a), part.get(b)));
}
