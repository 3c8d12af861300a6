// An input that is resent after a loss comes too late, so each is repeated in the next few packets. A press is repeated
// until the server says that it has run, so none is lost. Start at Recorder.send.

import { retain } from "../../common/util.js";
import { DRAWN_BYTES, type Input, type Press, type Uplink } from "../../protocol/uplink/uplink.js";
import { MAX_NET_ID_BYTES, type NetID } from "../../protocol/wire/wire.js";
import type { Schema } from "../../schema/schema.js";
import { ABSENT } from "../../schema/version.js";

/** How many packets carry each input. */
const REPEATS = 6;
const MAX_RUN = 64;
const MAX_PRESSES = 64;
// Small presses all go at once, so that a fresh one need not wait for round trips behind those that have expired.
const LEAST_PRESSES = 16;
const PRESS_ROOM = 2048;
const PRESS_OVERHEAD = 10;

/**
 * Returns how many inputs a packet should carry, if it has fresh new ones and usually has perPacket. When slow frames
 * bring many at once, one repeat is enough: the next would come too late.
 */
export const runLength = (perPacket: number, fresh: number): number =>
  Math.min(Math.max(REPEATS * perPacket, 2 * fresh), MAX_RUN);

/** Repack puts it in the terms of another schema. The type is ABSENT if that lacks it. */
type Recorded = Input & { type: number; repack(schema: Schema): Pick<Press, "type" | "packed" | "refs"> };

export class Recorder {
  /** By type: those of consecutive ticks, newest first. */
  private readonly recent = new Map<number, Recorded[]>();
  private readonly presses: (Press & Recorded)[] = [];
  /** The latest presses that have run, each with a frame by which it had. */
  private readonly ran: { tick: number; frame: number }[] = [];
  private count = 0;

  get canPress(): boolean {
    return this.presses.length < MAX_PRESSES;
  }

  record(input: Recorded, pressed: boolean): void {
    const { type } = input;
    const run = this.recent.get(type) ?? [];
    this.recent.set(type, run[0]?.tick === input.tick - 1 ? [input, ...run.slice(0, MAX_RUN - 1)] : [input]);
    if (pressed) this.presses.push({ ...input, number: ++this.count });
  }

  /** Takes the count, modulo 256, of the presses that the server had run by a frame. */
  confirm(run: number, frame: number): void {
    for (; this.presses.length > 0 && (run - this.presses[0].number) << 24 >= 0; this.presses.shift()) {
      if (this.ran.push({ tick: this.presses[0].tick, frame }) > MAX_PRESSES) this.ran.shift();
    }
  }

  /** Reports whether the press of a tick may not have run by a frame. */
  awaits(tick: number, frame: number): boolean {
    return this.presses.some((p) => p.tick === tick) || this.ran.some((p) => p.tick === tick && p.frame > frame);
  }

  /** Gives up the presses that are under way, for a server that has run a given count. */
  restart(run: number): void {
    this.presses.length = 0;
    this.count = run;
  }

  /** Packs again the presses that follow the count that a server with another schema has run. */
  rebind(run: number, schema: Schema): void {
    this.confirm(run, 0);
    this.recent.clear();
    this.count = run;
    retain(this.presses, (press) => Object.assign(press, press.repack(schema)).type !== ABSENT);
    for (const press of this.presses) press.number = ++this.count;
  }

  /** Makes a tick the last that was recorded. Pending presses that were for later ticks become due at once. */
  setBack(tick: number): void {
    for (const press of this.presses) press.tick = Math.min(press.tick, Math.max(tick, 1));
    for (const run of this.recent.values()) retain(run, (input) => input.tick <= tick);
  }

  /** Adds the presses that have not run, and a count of the latest inputs. Other is the schema, if it differs. */
  send(uplink: Uplink, count: number, translate: (netID: NetID) => NetID | undefined, other?: Schema): void {
    // An input waits until the server has a NetID for each of its entities, and so do those after it.
    const ready = <T extends Recorded>(inputs: T[]): T[] => {
      const translated = inputs
        .map((input) => (other ? { ...input, ...input.repack(other) } : input))
        .map((input) => ({ ...input, refs: input.refs.map(translate) }));
      const waiting = translated.findIndex(({ type, refs }) => type === ABSENT || refs.includes(undefined));
      return waiting < 0 ? translated : translated.slice(0, waiting);
    };
    let room = PRESS_ROOM;
    const presses = this.presses.filter(({ packed, refs, drawn = [] }, i) => {
      room -= PRESS_OVERHEAD + packed.length + refs.length * MAX_NET_ID_BYTES + drawn.length * DRAWN_BYTES;
      return i < LEAST_PRESSES || room >= 0;
    });
    for (const press of ready(presses)) {
      // Another server has other slots, and can do without.
      uplink.press({ ...press, drawn: press.drawn?.filter(({ netID }) => translate(netID) === netID) });
    }
    for (const recent of this.recent.values()) {
      const run = ready(recent.slice(0, count));
      if (run.length > 0) uplink.inputs(run[0].type, run);
    }
  }
}
