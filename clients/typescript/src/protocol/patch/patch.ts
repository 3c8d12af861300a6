// Codes bytes as a change to a base, so that a small edit to a large blob stays small. A patch is the new length; how
// many bytes at the end are those at the end of the base; then runs of (bytes to keep, bytes to replace, those bytes)
// over the rest, where the base counts as padded with zeros. Start at applyPatch, which undoes makePatch exactly.

import { Reader, startWith } from "../../common/bitpack.js";

/** A new run costs two bytes, so shorter stretches of equal bytes are not worth one. */
const WORTH_KEEPING = 3;

/** Returns the patch that turns a base into a result. */
export function makePatch(result: Uint8Array, base: Uint8Array): Uint8Array {
  const most = result.length === base.length ? 0 : Math.min(result.length, base.length);
  let tail = 0;
  while (tail < most && result[result.length - 1 - tail] === base[base.length - 1 - tail]) tail++;
  const patch = startWith(result.length, tail);
  const rest = result.subarray(0, result.length - tail);
  for (let done = 0, start = nextDifference(rest, base, 0); start < rest.length; ) {
    let end = start;
    let next = start;
    while (next < rest.length && next - end < WORTH_KEEPING) {
      end = next + 1;
      next = nextDifference(rest, base, end);
    }
    patch.varints(start - done).bytes(rest.subarray(start, end));
    done = end;
    start = next;
  }
  return patch.finish();
}

function nextDifference(result: Uint8Array, base: Uint8Array, from: number): number {
  let at = from;
  for (const both = Math.min(result.length, base.length); at < both; at++) if (result[at] !== base[at]) return at;
  while (at < result.length && result[at] === 0) at++;
  return at;
}

export function applyPatch(base: Uint8Array, patch: Uint8Array, maxBytes: number): Uint8Array {
  const from = new Reader(patch);
  const result = new Uint8Array(from.varint(maxBytes));
  const tail = from.varint(Math.min(result.length, base.length));
  const end = result.length - tail;
  result.set(base.subarray(0, end));
  result.set(base.subarray(base.length - tail), end);
  for (let at = 0; from.bitsLeft > 0; ) {
    at += from.varint(end - at);
    const run = from.take(from.varint(end - at));
    result.set(run, at);
    at += run.length;
  }
  return result;
}
