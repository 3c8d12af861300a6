// The layout of what the two ends send, as docs/protocol.md gives it. Every number that is read has a bound, and one
// beyond it ends the connection. This file has NetIDs and messages; for a server's packet, start at header.ts.

import { Reader, startWith, type Writer } from "../../common/bitpack.js";
import { listBy } from "../../common/util.js";
import type { EntityType } from "../../schema/bind/type.js";
import { FIELD_STREAM, FIRST_CHANNEL, TRANSFER_STREAM } from "../link/stream.js";
import type { Welcome } from "./handshake.js";

/** How often a server sends with nothing to say. */
export const IDLE_INTERVAL_MS = 250;
export const MAX_SLOTS = 1 << 16;
export const MAX_FRAME = 2 ** 45;
const MAX_NEEDS = 64;
export const MAX_NET_ID_BYTES = 10;
export const MAX_REASON_BYTES = 255;
const MAX_CONTROL_BYTES = 1536;
const MAX_REGION_STATUS_BYTES = 8 << 10;

/** The types of message. Those from FIRST_MESSAGE on are the schema's messages. */
export const FIELDS_CLOSED = 1;
export const FIRST_MESSAGE = 2;

/** Identifies one appearance of an entity on this client. A born of 0 means none. */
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

const maxHeadBytes = (netIDs: number): number => 24 + netIDs * MAX_NET_ID_BYTES;

function readNetIDs(from: Reader, most: number): NetID[] {
  return listBy(from.varint(Math.min(most, from.bitsLeft / 8)), () => {
    const born = from.varint(MAX_FRAME);
    return { slot: born && from.varint(MAX_SLOTS - 1), born };
  });
}

export function readMessage(data: Uint8Array): Message {
  const from = new Reader(data);
  const head = from.varint(1 << 20);
  return {
    type: head >> 2,
    failed: (head & 2) !== 0,
    deflated: (head & 1) !== 0,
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

/** Returns a client's message, which has no needs, and is never deflated. */
export function writeMessage(type: number, call: number, refs: NetID[], body: Uint8Array, frame = 0): Uint8Array {
  return writeNetIDs(startWith(4 * type, frame, call), refs)
    .varints(0)
    .raw(body)
    .finish();
}

/** Returns the largest message of each stream. */
export function streamLimits({ schema, region }: Welcome, types: EntityType[]): number[] {
  const limits: number[] = new Array(FIRST_CHANNEL + (schema.channels?.length ?? 0)).fill(0);
  const allow = (stream: number, bytes: number): void => {
    limits[stream] = Math.max(limits[stream], bytes);
  };
  allow(FIELD_STREAM, MAX_CONTROL_BYTES);
  for (const layout of types.flatMap((type) => type.layouts)) {
    allow(TRANSFER_STREAM, layout.maxRecordBytes);
    allow(FIELD_STREAM, maxHeadBytes(1) + 1 + 5 * layout.reliable.length);
  }
  for (const { channel, maxBytes } of schema.messages ?? []) {
    allow(FIRST_CHANNEL + channel, Math.max(maxBytes, MAX_REASON_BYTES) + maxHeadBytes(MAX_NEEDS));
  }
  return region ? [...limits, MAX_REGION_STATUS_BYTES] : limits;
}
