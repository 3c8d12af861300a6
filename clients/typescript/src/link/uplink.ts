import { startWith, Writer } from "../bytes/writer.js";
import { clamp, EMPTY, toUtf8 } from "../util.js";
import { MAX_REASON_BYTES, type Name, writeName, writeNames } from "./letter.js";

const REPORT = 0;
const GOODBYE = 1;

export enum Section {
  session,
  inputs,
  press,
  state,
  mail,
  segment,
  loose,
}

/** One packed input for one tick. */
export interface Input {
  tick: number;
  /** The server time that was on screen. */
  view: number;
  packed: Uint8Array;
  refs: Name[];
}

export interface Press extends Input {
  number: number;
  kind: number;
}

function writeInput(to: Writer, { tick, view, packed, refs }: Input): Writer {
  return writeNames(to.varints(clamp(Math.round((tick - view) * 256), 0, 2 ** 32 - 1)).bytes(packed), refs);
}

/** Returns an entity's state as the server reads it. */
export function packState(row: Int32Array, blobs: readonly Uint8Array[]): Uint8Array {
  const to = new Writer();
  for (const lane of row) to.varints(((lane << 1) ^ (lane >> 31)) >>> 0);
  for (const blob of blobs) to.bytes(blob);
  return to.finish();
}

/** Returns a client's last packet. */
export const goodbye = (reason: string): Uint8Array => Uint8Array.of(GOODBYE, ...toUtf8(reason, MAX_REASON_BYTES));

/** Writes a client's packets. In each update, call begin, add what there is, and then flush. */
export class Uplink {
  private head: Uint8Array = EMPTY;
  private packet = new Writer();
  private mustAck = false;

  constructor(
    private readonly maxDatagram: number,
    private readonly send: (packet: Uint8Array) => void,
  ) {}

  /** The bytes that the packet under way has left. */
  get room(): number {
    return this.maxDatagram - this.packet.length;
  }

  /** Every packet carries the ack. If it is news, one is sent even with nothing else to say. */
  begin(ack: Uint8Array, news: boolean): void {
    this.head = Uint8Array.of(REPORT, ...ack);
    this.packet = new Writer().raw(this.head);
    this.mustAck = news;
  }

  add(section: Writer): void {
    if (section.length > this.room) this.flush();
    this.packet.raw(section.finish());
  }

  /** Sends the sections so far, if there are any, or else, as an update's last, the ack if that is still due. */
  flush(last?: boolean): void {
    if (this.packet.length === this.head.length && !(last && this.mustAck)) return;
    this.send(this.packet.finish());
    this.packet = new Writer().raw(this.head);
    this.mustAck = false;
  }

  session(secret: Uint8Array): void {
    this.add(startWith(Section.session).raw(secret));
  }

  /** Adds the inputs of consecutive ticks, newest first, as many as fit a packet. */
  inputs(kind: number, run: Input[]): void {
    const section = startWith(Section.inputs, kind, run[0].tick);
    let room = this.maxDatagram - this.head.length - section.length - 1;
    const fitting = run.filter((input) => {
      room -= writeInput(startWith(), input).length;
      return room >= 0;
    });
    this.add(fitting.reduce(writeInput, section.varints(fitting.length)));
  }

  press(press: Press): void {
    this.add(writeInput(startWith(Section.press, press.number % 256, press.kind, press.tick), press));
  }

  state(name: Name, floor: number, seq: number, packed: Uint8Array): void {
    this.add(writeName(startWith(Section.state, floor, seq), name).bytes(packed));
  }
}
