import { Reader } from "../bytes/reader.js";
import { startWith, type Writer } from "../bytes/writer.js";
import { listBy } from "../util.js";

export const MAX_SLOTS = 1 << 16;
export const MAX_FRAME = 2 ** 45;
export const MAX_NEEDS = 64;
export const MAX_NAME_BYTES = 10;
export const MAX_REASON_BYTES = 255;

/** The types of letter. Those from FIRST_MESSAGE on are the schema's messages. */
export const FIELDS_CLOSED = 1;
export const FIRST_MESSAGE = 2;

/** One appearance of an entity on this client. One born in frame 0 is none. */
export interface Name {
  readonly slot: number;
  readonly born: number;
}

export const NO_NAME: Name = { slot: 0, born: 0 };

/** A message, a reply or a change of fields. */
export interface Letter {
  type: number;
  failed: boolean;
  deflated: boolean;
  frame: number;
  call: number;
  refs: Name[];
  needs: Name[];
  body: Uint8Array;
}

export const maxHeadBytes = (names: number): number => 24 + names * MAX_NAME_BYTES;

function readNames(from: Reader, most: number): Name[] {
  return listBy(from.varint(Math.min(most, from.bitsLeft / 8)), () => {
    const born = from.varint(MAX_FRAME);
    return { slot: born && from.varint(MAX_SLOTS - 1), born };
  });
}

export function readLetter(data: Uint8Array): Letter {
  const from = new Reader(data);
  const form = from.varint(1 << 20);
  return {
    type: form >> 2,
    failed: (form & 2) !== 0,
    deflated: (form & 1) !== 0,
    frame: from.varint(MAX_FRAME),
    call: from.varint(2 ** 32 - 1),
    refs: readNames(from, MAX_SLOTS),
    needs: readNames(from, MAX_NEEDS),
    body: from.rest(),
  };
}

export function writeName(to: Writer, { slot, born }: Name): Writer {
  return born ? to.varints(born, slot) : to.varints(0);
}

export function writeNames(to: Writer, names: readonly Name[]): Writer {
  return names.reduce(writeName, to.varints(names.length));
}

/** Returns a client's letter, which has no frame and no needs, and is never deflated. */
export function writeLetter(type: number, call: number, refs: Name[], body: Uint8Array): Uint8Array {
  return writeNames(startWith(4 * type, 0, call), refs)
    .varints(0)
    .raw(body)
    .finish();
}
