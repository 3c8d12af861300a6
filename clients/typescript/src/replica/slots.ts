import { damaged } from "../errors.js";
import type { Name } from "../link/letter.js";
import { WINDOW } from "../link/receiver.js";
import { Appearance } from "./appearance.js";
import type { Packet } from "./intake.js";

/** The longest gap between updates that counts as a rhythm. */
const MAX_BEAT = 31;

/** The appearances in each slot: the latest, and behind it those that a late packet or the screen may still need. */
export class Slots {
  private readonly latest: (Appearance | undefined)[] = [];
  private held = 0;

  constructor(private readonly maxBytes: number) {}

  get length(): number {
    return this.latest.length;
  }

  /** Those that have a sample and are still held. */
  all(): Appearance[] {
    const all: Appearance[] = [];
    for (let of of this.latest) for (; of; of = of.earlier) if (of.samples.length > 0) all.push(of);
    return all;
  }

  /** Returns the appearance that had a slot in a frame, as far as is known. */
  find(slot: number, frame: number): Appearance | undefined {
    let found = this.latest[slot];
    while (found && found.born > frame) found = found.earlier;
    return found;
  }

  exact({ slot, born }: Name): Appearance | undefined {
    const found = this.find(slot, born);
    return found?.born === born ? found : undefined;
  }

  /** Returns the appearance that the server took the client to have, as of an arrival. */
  known(slot: number, arrival: number): Appearance | undefined {
    for (let each = this.latest[slot]; each && !(each.left && each.leftArrival <= arrival); each = each.earlier) {
      if (each.knownBefore(each.samples.length, arrival) >= 0) return each;
    }
    return undefined;
  }

  /** Finds or begins an appearance. It returns nothing for one that is long over. */
  named(slot: number, born: number, horizon: number): Appearance | undefined {
    while (this.latest.length <= slot) this.latest.push(undefined);
    const latest = this.latest[slot];
    if (latest && born <= latest.born) return this.exact({ slot, born });
    if (latest && !latest.left) damaged("a slot was given out twice");
    const fresh = new Appearance(slot, born, latest);
    this.latest[slot] = fresh;
    for (let at = fresh, depth = 0; at.earlier; ) {
      const old: Appearance = at.earlier;
      if ((old.leftArrival <= horizon && !old.drawer) || depth === WINDOW) {
        at.earlier = old.earlier; // which may still be on screen
        old.earlier = undefined;
        this.held -= old.weight;
      } else {
        at = old;
        depth++;
      }
    }
    this.weigh(fresh);
    return fresh;
  }

  /** Counts an appearance anew. A few bytes on the wire can stand for megabytes of zeros. */
  weigh(of: Appearance): void {
    const weight = of.bytes();
    this.held += weight - of.weight;
    of.weight = weight;
    if (this.held > this.maxBytes)
      throw new Error(`the server's entities take over ${this.maxBytes} bytes; see maxStateBytes`);
  }
}

/** Makes the server's guess at whether a known appearance has a delta in a packet. */
export function isExpected(of: Appearance, { known, frame, basisFrame }: Packet, byRhythm: boolean): boolean {
  const first = of.knownBefore(of.samples.length, known);
  const newest = of.samples[first].frame;
  if (!byRhythm) return newest >= basisFrame;
  const second = of.knownBefore(first, known);
  if (second < 0) return false;
  const gap = newest - of.samples[second].frame;
  if (gap > MAX_BEAT || basisFrame - newest >= gap) return false;
  if (gap === 1) return true;
  const third = of.knownBefore(second, known);
  return third >= 0 && of.samples[second].frame - of.samples[third].frame === gap && (frame - newest) % gap === 0;
}
