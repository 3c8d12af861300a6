import { inflate } from "../bytes/inflate.js";
import { applyPatch } from "../bytes/patch.js";
import { Writer } from "../bytes/writer.js";
import type { Phrase } from "./phrase.js";

/** Reads bytes that were coded as a patch to a base. */
export function readBlob(phrase: Phrase, base: Uint8Array, maxBytes: number): Uint8Array {
  const maxPatch = 2 * maxBytes + 16;
  const deflated = phrase.flag(4096);
  // The stated length is not trusted with an allocation: the packet runs out first.
  const patch = new Writer();
  for (let left = phrase.natural(maxPatch); left > 0; left--) patch.bits(phrase.bits(8), 8);
  return applyPatch(base, deflated ? inflate(patch.finish(), maxPatch) : patch.finish(), maxBytes);
}
