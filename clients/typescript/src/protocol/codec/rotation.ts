// A rounded quaternion is folded: it is stored as the index of its largest component, and the other three. A record
// names that index first. The other three are then a vector like any other, once the basis is folded the same way.

import type { Layout } from "../../schema/bind/layout.js";
import type { SymbolDecoder } from "../entropy/symbols.js";
import type { Basis } from "./basis.js";

const q = new Float64Array(4);
const newer = new Float64Array(4);

/** Reads which component each rotation leaves out, into a row that holds the base. */
export function readLargestComponents(symbols: SymbolDecoder, layout: Layout, row: Int32Array): void {
  for (const { codec, lane } of layout.motions) {
    if (codec.isFolded && symbols.flag(1365)) row[lane] = (row[lane] + 1 + symbols.uniform(2)) & 3;
  }
}

/** Folds the samples of a basis as a row is folded. */
export function refold(basis: Basis, layout: Layout, row: Int32Array): void {
  for (const { codec, lane } of layout.motions) {
    if (!codec.isFolded || isFoldedAs(basis, lane, row[lane])) continue;
    basis.moveToScratch(layout.motionLanes);
    newer.fill(0)[row[lane]] = 1;
    for (let n = 0; n < basis.count; n++) refoldSample(basis.lanes, basis.at[n] + lane, row[lane], codec.reach);
  }
}

function isFoldedAs({ lanes, at, count }: Basis, lane: number, largest: number): boolean {
  for (let n = 0; n < count; n++) if (lanes[at[n] + lane] !== largest) return false;
  return true;
}

/** Of q and -q it takes the one nearer to the newer sample, and leaves that in newer for the next. */
function refoldSample(lanes: Int32Array, at: number, largest: number, reach: number): void {
  const was = lanes[at];
  let rest = 2 * reach * reach;
  for (let i = 0; i < 3; i++) {
    const component = lanes[at + 1 + i];
    q[i < was ? i : i + 1] = component;
    rest -= component * component;
  }
  q[was] = Math.floor(Math.sqrt(Math.max(rest, 0)) + 0.5);
  const dot = q[0] * newer[0] + q[1] * newer[1] + q[2] * newer[2] + q[3] * newer[3];
  for (let i = 0, to = at + 1; i < 4; i++) {
    newer[i] = dot < 0 ? -q[i] : q[i];
    if (i !== largest) lanes[to++] = newer[i];
  }
}
