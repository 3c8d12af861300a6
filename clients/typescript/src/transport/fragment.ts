// Carries a payload that is too large for a WebTransport datagram in two. A payload that fits travels as it is. Each
// half of any other follows the marker and a uint32, which is 2n for the first half of the nth such payload and 2n + 1
// for the second. If a half is lost, so is the payload.

import { Reader, Writer } from "../common/bitpack.js";

/** It begins no packet of the protocol. Any other payload that begins with it is split, to be told from a half. */
const MARKER = 0xffffffff;
const HEADER_BYTES = 8;
/** Bounds a fragment, so it is the least that a connection's datagrams must hold. */
export const MAX_FRAGMENT_BYTES = HEADER_BYTES + 600;
/** How many payloads may wait for their other half. */
const WINDOW = 16;

const isMarked = (data: Uint8Array): boolean => (data[0] & data[1] & data[2] & data[3]) === 0xff;

/** Splits and joins the payloads of one connection. */
export class Fragments {
  private next = 0;
  private readonly waiting: [number: number, half: Uint8Array][] = [];

  /** Returns the datagrams for a payload, where each holds limit bytes. */
  split(payload: Uint8Array, limit: number): Uint8Array[] {
    if (!(payload.length > limit || isMarked(payload))) return [payload];
    const middle = payload.length >> 1;
    return [payload.subarray(0, middle), payload.subarray(middle)].map((half) =>
      new Writer()
        .bits(MARKER, 32)
        .bits(this.next++, 32)
        .raw(half)
        .finish(),
    );
  }

  /** Returns the payload that a datagram holds or completes, if any. */
  join(datagram: Uint8Array): Uint8Array | undefined {
    if (!isMarked(datagram)) return datagram;
    if (datagram.length <= HEADER_BYTES || datagram.length > MAX_FRAGMENT_BYTES) return;
    const number = new Reader(datagram.subarray(4)).bits(32);
    const half = datagram.subarray(HEADER_BYTES);
    const place = (number >>> 1) % WINDOW;
    const other = this.waiting[place];
    if (other && (other[0] ^ number) === 1) {
      return number % 2 ? Uint8Array.of(...other[1], ...half) : Uint8Array.of(...half, ...other[1]);
    }
    this.waiting[place] = [number, half];
  }
}
