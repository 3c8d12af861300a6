import { inflate } from "../bytes/inflate.js";
import { Reader } from "../bytes/reader.js";
import { Writer } from "../bytes/writer.js";
import type { Phrase } from "./phrase.js";

/** Reads bytes that were coded as a patch to a base. */
export function readBlob(phrase: Phrase, base: Uint8Array, maxBytes: number): Uint8Array {
  const maxPatch = 2 * maxBytes + 16;
  const deflated = phrase.flag(4096);
  // The stated length is not trusted with an allocation: the packet runs out first.
  const patch = new Writer();
  for (let left = phrase.natural(maxPatch); left > 0; left--) patch.bits(phrase.bits(8), 8);
  return applyPatch(new Reader(deflated ? inflate(patch.finish(), maxPatch) : patch.finish()), base, maxBytes);
}

function applyPatch(patch: Reader, base: Uint8Array, maxBytes: number): Uint8Array {
  const blob = new Uint8Array(patch.varint(maxBytes));
  const tail = patch.varint(Math.min(blob.length, base.length));
  const end = blob.length - tail;
  blob.set(base.subarray(0, end));
  blob.set(base.subarray(base.length - tail), end);
  for (let at = 0; patch.bitsLeft > 0; ) {
    at += patch.varint(end - at);
    const run = patch.take(patch.varint(end - at));
    blob.set(run, at);
    at += run.length;
  }
  return blob;
}
