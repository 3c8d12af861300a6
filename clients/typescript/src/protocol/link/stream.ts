import { Writer } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import { mod } from "../../common/util.js";

export const TRANSFER_STREAM = 0;
export const FIELD_STREAM = 1;
export const FIRST_CHANNEL = 2;
/** Stands for no stream: the message travels once, whole, in a packet. */
export const UNRELIABLE = -1;

export const SEGMENT_BYTES = 255;
export const SEGMENT_NUMBERS = 2 ** 20;
const STREAM_WINDOW = 1024;
const QUEUED_OVERHEAD = 64;

/** How a segment relates to its message. Any other ending discards the message. */
const MORE = 0;
const LAST = 1;

export interface Segment {
  number: number;
  ending: number;
  data: Uint8Array;
}

/** Puts a stream's messages together again. */
export class InStream {
  private readonly early = new Map<number, Segment>();
  private next = 0;
  private partial = new Writer();

  constructor(private readonly maxBytes: number) {}

  /** Yields the messages that a segment completes. */
  *add(segment: Segment): Iterable<Uint8Array> {
    const ahead = mod(segment.number - this.next, SEGMENT_NUMBERS);
    if (ahead >= SEGMENT_NUMBERS / 2) return; // it has come before
    if (ahead >= STREAM_WINDOW) malformed("a segment is beyond its stream's window");
    this.early.set(this.next + ahead, segment);
    for (let due = this.early.get(this.next); due; due = this.early.get(this.next)) {
      this.early.delete(this.next++);
      const message = this.partial.raw(due.data);
      if (message.length > this.maxBytes) malformed(`a message is over the limit of ${this.maxBytes} bytes`);
      if (due.ending !== MORE) this.partial = new Writer();
      if (due.ending === LAST) yield message.finish();
    }
  }
}

export interface OutSegment extends Segment {
  stream: OutStream;
  acked: boolean;
}

/** Sends messages of any size, once and in order. */
export class OutStream {
  private unacked = 0;
  private readonly queue: Uint8Array[] = [];
  /** Segments that were cut and are not yet acknowledged in order. */
  private readonly open: OutSegment[] = [];
  private readonly resend: OutSegment[] = [];
  private nextNumber = 0;

  constructor(readonly index: number) {}

  /** About how much memory it holds. */
  get queuedBytes(): number {
    return this.unacked + QUEUED_OVERHEAD * this.queue.length;
  }

  get ready(): boolean {
    return this.resend.length > 0 || (this.queue.length > 0 && this.open.length < STREAM_WINDOW);
  }

  push(message: Uint8Array): void {
    this.queue.push(message);
    this.unacked += message.length;
  }

  /** Returns a segment to send, lost ones first. The stream must be ready. */
  next(): OutSegment {
    const lost = this.resend.shift();
    if (lost) return lost;
    const [rest] = this.queue;
    const ending = rest.length > SEGMENT_BYTES ? MORE : LAST;
    if (ending === LAST) this.queue.shift();
    else this.queue[0] = rest.subarray(SEGMENT_BYTES);
    const data = rest.subarray(0, SEGMENT_BYTES);
    const segment = { stream: this, number: this.nextNumber++, ending, data, acked: false };
    this.open.push(segment);
    return segment;
  }

  settle(segment: OutSegment, arrived: boolean): void {
    if (arrived) segment.acked = true;
    else this.resend.push(segment);
    for (; this.open[0]?.acked; this.open.shift()) this.unacked -= this.open[0].data.length;
  }
}
