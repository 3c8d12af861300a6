// Writes a client's packets: an ack, then sections for inputs, states and messages. No packet passes maxDatagram, and
// each carries the ack. Start at Uplink: in each update call begin, add what there is, and then flush.

import { startWith, Writer } from "../../common/bitpack.js";
import { clamp, EMPTY, toUtf8 } from "../../common/util.js";
import { PacketBucket, readRate } from "../link/bucket.js";
import { MAX_REASON_BYTES, type NetID, writeNetID, writeNetIDs } from "../wire/wire.js";
import { writeDeltas } from "./delta.js";

const DATA_PACKET = 0;
const DISCONNECT_PACKET = 1;
/** The resolution of a state's time, in steps to the tick. */
const TIME_STEPS = 128;
/** Messages and bare acks leave in at most this many updates a second. In the others they wait, and share a packet. */
const FLUSH_RATE = 250;
const FLUSH_BURST = 8;
/** The packets that messages leave to inputs and states. */
const INPUT_RESERVE = 32;

export enum Section {
  session,
  inputs,
  press,
  state,
  messages,
  segment,
  unreliable,
}

/** One packed input for one tick. */
export interface Input {
  tick: number;
  /** The server time that was on screen. */
  view: number;
  /** How many ticks ahead of that the predicted entities were drawn. */
  lead?: number;
  packed: Uint8Array;
  refs: NetID[];
  /** How many ticks a press spent on the client before it got its tick. */
  waited?: number;
  /** This too travels only in a press. */
  drawn?: Drawn[];
}

/** Where a predicted entity was on screen, within its parent. */
export interface Drawn {
  netID: NetID;
  pos: readonly number[];
}

/** Bound how many a press has, and the bytes of each. */
export const MAX_DRAWN = 4;
export const DRAWN_BYTES = 15;

export interface Press extends Input {
  number: number;
  type: number;
}

/** Returns how far the view time is behind the tick, in 256ths. */
const viewAge = ({ tick, view }: Input): number => clamp(Math.round((tick - view) * 256), 0, 2 ** 32 - 1);

const leadSteps = ({ lead = 0 }: Input): number => clamp(Math.round(lead * 64), 0, 2 ** 16 - 1);

function writeValue(to: Writer, { packed, refs }: Input): Writer {
  to.varints(2 * packed.length + Math.min(refs.length, 1)).raw(packed);
  return refs.length > 0 ? writeNetIDs(to, refs) : to;
}

const writeInput = (to: Writer, input: Input): Writer =>
  writeValue(to.varints(viewAge(input), leadSteps(input)), input);

/** Gives the view time a fixed width, so that its changes do not shift the value's bits. */
const toRecord = (input: Input): Uint8Array =>
  writeValue(new Writer().bits(viewAge(input), 32).bits(leadSteps(input), 16), input).finish();

/** Has the newest input whole, and the others as differences unless they are shorter whole too. */
function inputsSection(type: number, run: Input[]): Writer {
  const [newest, ...earlier] = run;
  const whole = earlier.reduce(writeInput, new Writer()).finish();
  const deltas = writeDeltas(run.map(toRecord));
  const deltaCoded = deltas.length < whole.length;
  const section = startWith(Section.inputs, type, newest.tick, 2 * earlier.length + Number(deltaCoded));
  return writeInput(section, newest).raw(deltaCoded ? deltas : whole);
}

/** Returns an entity's state as the server reads it. */
export function packState(row: Int32Array, blobs: readonly Uint8Array[]): Uint8Array {
  const to = new Writer();
  for (const lane of row) to.varints(((lane << 1) ^ (lane >> 31)) >>> 0);
  for (const blob of blobs) to.bytes(blob);
  return to.finish();
}

/** Returns a client's last packet. */
export const disconnectPacket = (reason: string): Uint8Array =>
  Uint8Array.of(DISCONNECT_PACKET, ...toUtf8(reason, MAX_REASON_BYTES));

export class Uplink {
  private head: Uint8Array = EMPTY;
  private packet = new Writer();
  private mustAck = false;
  /** This keeps the client within what a server reads, whatever the game sends. */
  private readonly packets: PacketBucket;
  private readonly flushes = new PacketBucket(FLUSH_RATE, FLUSH_BURST);
  private deferred = false;
  private stateFloor = 0;

  constructor(
    private readonly maxDatagram: number,
    tickRate: number,
    private readonly send: (packet: Uint8Array) => void,
  ) {
    this.packets = new PacketBucket((readRate(tickRate) * 3) / 4, readRate(tickRate) / 4);
  }

  /** Whether messages may have another packet. */
  get open(): boolean {
    return this.packets.tokens >= INPUT_RESERVE + 1;
  }

  /** False once an update has used half of the packets at hand. The rest are for inputs and messages. */
  get hasRoomForState(): boolean {
    return this.packets.tokens > this.stateFloor;
  }

  /** Returns whether this update may send its messages, or a bare ack. Call it once in each. */
  admit(now: number, hasMessages: boolean): boolean {
    this.packets.refill(now);
    this.flushes.refill(now);
    const wanted = hasMessages || (this.mustAck && this.packet.length === this.head.length);
    this.deferred = !(wanted && this.open && this.flushes.take());
    return !this.deferred;
  }

  /** The bytes that the packet under way has left. */
  get room(): number {
    return this.maxDatagram - this.packet.length;
  }

  /** With mustAck, a packet is sent even if no section is added. */
  begin(ack: Uint8Array, mustAck: boolean): void {
    this.head = Uint8Array.of(DATA_PACKET, ...ack);
    this.packet = new Writer().raw(this.head);
    this.mustAck ||= mustAck;
    this.stateFloor = this.packets.tokens / 2;
  }

  add(section: Writer): void {
    if (section.length > this.room) this.flush();
    this.packet.raw(section.finish());
  }

  /** Sends the sections so far. An update's last call also sends a bare ack, if one is still due. */
  flush(last?: boolean): void {
    if (this.packet.length === this.head.length && !(last && this.mustAck && !this.deferred)) return;
    if (this.packets.take()) this.send(this.packet.finish()); // else it is as if lost
    this.packet = new Writer().raw(this.head);
    this.mustAck = false;
  }

  session(secret: Uint8Array): void {
    this.add(startWith(Section.session).raw(secret));
  }

  /** Adds the inputs of consecutive ticks, newest first, as many as fit a packet. */
  inputs(type: number, run: Input[]): void {
    const room = this.maxDatagram - this.head.length;
    let section = inputsSection(type, run);
    if (section.length > room) {
      let [fits, overflows] = [1, run.length];
      while (overflows - fits > 1) {
        const count = (fits + overflows + 1) >> 1;
        if (inputsSection(type, run.slice(0, count)).length > room) overflows = count;
        else fits = count;
      }
      section = inputsSection(type, run.slice(0, fits));
    }
    this.add(section);
  }

  press(press: Press): void {
    const number = (press.number % 256) + 256 * clamp(press.waited ?? 0, 0, 2 ** 24 - 1);
    const { drawn = [] } = press;
    const section = writeInput(startWith(Section.press, number, press.type, press.tick), press).varints(drawn.length);
    for (const { netID, pos } of drawn) {
      section.varints(netID.slot);
      for (const bits of new Uint32Array(Float32Array.from(pos.slice(0, 3)).buffer)) section.bits(bits, 32);
    }
    this.add(section);
  }

  /** The time is the server's tick at which the entity is to be in this state. */
  state(netID: NetID, oldestBaseline: number, seq: number, time: number, packed: Uint8Array): void {
    const steps = Math.floor(Math.max(time, 0) * TIME_STEPS);
    const section = startWith(Section.state, oldestBaseline, seq, Math.floor(steps / TIME_STEPS), steps % TIME_STEPS);
    this.add(writeNetID(section, netID).bytes(packed));
  }
}
