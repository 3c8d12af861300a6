import { Writer } from "../../common/bitpack.js";
import { inflate } from "../deflate/inflate.js";
import type { SymbolDecoder } from "../entropy/symbols.js";
import { applyPatch } from "../patch/patch.js";

/** Reads bytes that were coded as a patch to a base. */
export function readBlob(symbols: SymbolDecoder, base: Uint8Array, maxBytes: number): Uint8Array {
  const maxPatch = 2 * maxBytes + 16;
  const deflated = symbols.flag(4096);
  // The stated length is not trusted with an allocation: the packet runs out first.
  const patch = new Writer();
  for (let left = symbols.natural(maxPatch); left > 0; left--) patch.bits(symbols.bits(8), 8);
  return applyPatch(base, deflated ? inflate(patch.finish(), maxPatch) : patch.finish(), maxBytes);
}
