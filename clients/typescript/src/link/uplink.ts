import { startWith, Writer } from "../bytes/writer.js";
import { clamp, EMPTY, toUtf8 } from "../util.js";
import { writeDeltas } from "./delta.js";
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

/** Returns how far the view time is behind the tick, in 256ths. */
const viewAge = ({ tick, view }: Input): number => clamp(Math.round((tick - view) * 256), 0, 2 ** 32 - 1);

function writeValue(to: Writer, { packed, refs }: Input): Writer {
  to.varints(2 * packed.length + Math.min(refs.length, 1)).raw(packed);
  return refs.length > 0 ? writeNames(to, refs) : to;
}

const writeInput = (to: Writer, input: Input): Writer => writeValue(to.varints(viewAge(input)), input);

/** Gives the view time a fixed width, so that its changes do not shift the value's bits. */
const toRecord = (input: Input): Uint8Array => writeValue(new Writer().bits(viewAge(input), 32), input).finish();

/** Has the newest input whole, and the others as differences unless they are shorter whole too. */
function inputsSection(kind: number, run: Input[]): Writer {
  const [newest, ...earlier] = run;
  const whole = earlier.reduce(writeInput, new Writer()).finish();
  const deltas = writeDeltas(run.map(toRecord));
  const deltaCoded = deltas.length < whole.length;
  const section = startWith(Section.inputs, kind, newest.tick, 2 * earlier.length + Number(deltaCoded));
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
    const room = this.maxDatagram - this.head.length;
    let section = inputsSection(kind, run);
    if (section.length > room) {
      let [fits, overflows] = [1, run.length];
      while (overflows - fits > 1) {
        const count = (fits + overflows + 1) >> 1;
        if (inputsSection(kind, run.slice(0, count)).length > room) overflows = count;
        else fits = count;
      }
      section = inputsSection(kind, run.slice(0, fits));
    }
    this.add(section);
  }

  press(press: Press): void {
    this.add(writeInput(startWith(Section.press, press.number % 256, press.kind, press.tick), press));
  }

  state(name: Name, floor: number, seq: number, packed: Uint8Array): void {
    this.add(writeName(startWith(Section.state, floor, seq), name).bytes(packed));
  }
}
