import { malformed } from "../../common/errors.js";
import { WINDOW } from "../../protocol/link/receiver.js";
import type { Packet } from "../../protocol/wire/header.js";
import type { NetID } from "../../protocol/wire/wire.js";
import { Appearance } from "./appearance.js";

/** The longest gap between updates that counts as a period. */
const MAX_PERIOD = 31;

/** The appearances in each slot: the latest, and behind it those that a late packet or the screen may still need. */
export class Slots {
  private readonly latest: (Appearance | undefined)[] = [];
  private bytes = 0;

  constructor(private readonly maxBytes: number) {}

  get length(): number {
    return this.latest.length;
  }

  /** Those that have a sample and are still held. */
  all(): Appearance[] {
    const all: Appearance[] = [];
    for (let each of this.latest) for (; each; each = each.earlier) if (each.samples.length > 0) all.push(each);
    return all;
  }

  /** Takes copies of another's appearances, for drawing from a frame on. */
  copyFrom(other: Slots, frame: number): void {
    for (const each of other.all().reverse()) {
      if (!each.left || each.left > frame) this.latest[each.slot] = each.copySince(frame, this.latest[each.slot]);
    }
  }

  /** Returns the appearance that had a slot in a frame, as far as is known. */
  find(slot: number, frame: number): Appearance | undefined {
    let found = this.latest[slot];
    while (found && found.born > frame) found = found.earlier;
    return found;
  }

  exact({ slot, born }: NetID): Appearance | undefined {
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

  /** Finds or begins an appearance. It returns nothing for one that is long over. Those that left after keptFrame stay. */
  findOrAdd(slot: number, born: number, horizon: number, keptFrame: number): Appearance | undefined {
    while (this.latest.length <= slot) this.latest.push(undefined);
    const latest = this.latest[slot];
    if (latest && born <= latest.born) return this.exact({ slot, born });
    if (latest && !latest.left) malformed("a slot was given out twice");
    const fresh = new Appearance(slot, born, latest);
    this.latest[slot] = fresh;
    for (let at = fresh, depth = 0; at.earlier; ) {
      const old: Appearance = at.earlier;
      if ((old.leftArrival <= horizon && !old.rendered && old.left <= keptFrame) || depth === WINDOW) {
        at.earlier = old.earlier; // which may still be on screen
        old.earlier = undefined;
        this.bytes -= old.countedBytes;
      } else {
        at = old;
        depth++;
      }
    }
    this.recount(fresh);
    return fresh;
  }

  /** Counts an appearance's memory again. A few bytes on the wire can stand for megabytes of zeros. */
  recount(entity: Appearance): void {
    const bytes = entity.bytes();
    this.bytes += bytes - entity.countedBytes;
    entity.countedBytes = bytes;
    if (this.bytes > this.maxBytes)
      throw new Error(`the server's entities take over ${this.maxBytes} bytes; see maxStateBytes`);
  }
}

/** Makes the server's guess at whether a known appearance has a delta in a packet. */
export function isExpected(entity: Appearance, { known, frame, basisFrame }: Packet, byPeriod: boolean): boolean {
  const first = entity.knownBefore(entity.samples.length, known);
  const newest = entity.samples[first].frame;
  if (!byPeriod) return newest >= basisFrame;
  const second = entity.knownBefore(first, known);
  if (second < 0) return false;
  const gap = newest - entity.samples[second].frame;
  if (gap > MAX_PERIOD || basisFrame - newest >= gap) return false;
  if (gap === 1) return true;
  const third = entity.knownBefore(second, known);
  return (
    third >= 0 && entity.samples[second].frame - entity.samples[third].frame === gap && (frame - newest) % gap === 0
  );
}
