import { Reader, startWith, type Writer } from "../../common/bitpack.js";
import { listBy } from "../../common/util.js";

export const MAX_SLOTS = 1 << 16;
export const MAX_FRAME = 2 ** 45;
export const MAX_NEEDS = 64;
export const MAX_NET_ID_BYTES = 10;
export const MAX_REASON_BYTES = 255;

/** The types of message. Those from FIRST_MESSAGE on are the schema's messages. */
export const FIELDS_CLOSED = 1;
export const FIRST_MESSAGE = 2;

/** One appearance of an entity on this client. One born in frame 0 is none. */
export interface NetID {
  readonly slot: number;
  readonly born: number;
}

export const NO_NET_ID: NetID = { slot: 0, born: 0 };

/** A message, a reply or a change of fields. */
export interface Message {
  type: number;
  failed: boolean;
  deflated: boolean;
  frame: number;
  call: number;
  refs: NetID[];
  needs: NetID[];
  body: Uint8Array;
}

export const maxHeadBytes = (netIDs: number): number => 24 + netIDs * MAX_NET_ID_BYTES;

function readNetIDs(from: Reader, most: number): NetID[] {
  return listBy(from.varint(Math.min(most, from.bitsLeft / 8)), () => {
    const born = from.varint(MAX_FRAME);
    return { slot: born && from.varint(MAX_SLOTS - 1), born };
  });
}

export function readMessage(data: Uint8Array): Message {
  const from = new Reader(data);
  const form = from.varint(1 << 20);
  return {
    type: form >> 2,
    failed: (form & 2) !== 0,
    deflated: (form & 1) !== 0,
    frame: from.varint(MAX_FRAME),
    call: from.varint(2 ** 32 - 1),
    refs: readNetIDs(from, MAX_SLOTS),
    needs: readNetIDs(from, MAX_NEEDS),
    body: from.rest(),
  };
}

export function writeNetID(to: Writer, { slot, born }: NetID): Writer {
  return born ? to.varints(born, slot) : to.varints(0);
}

export function writeNetIDs(to: Writer, netIDs: readonly NetID[]): Writer {
  return netIDs.reduce(writeNetID, to.varints(netIDs.length));
}

/** Returns a client's message, which has no frame and no needs, and is never deflated. */
export function writeMessage(type: number, call: number, refs: NetID[], body: Uint8Array): Uint8Array {
  return writeNetIDs(startWith(4 * type, 0, call), refs)
    .varints(0)
    .raw(body)
    .finish();
}
