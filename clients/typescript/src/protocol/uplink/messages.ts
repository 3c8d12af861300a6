import { Reader, startWith, type Writer } from "../../common/bitpack.js";
import { listBy, mod, total } from "../../common/util.js";
import type { Cadence } from "../clock/clock.js";
import { WINDOW } from "../link/receiver.js";
import { type OutSegment, OutStream, SEGMENT_BYTES, SEGMENT_NUMBERS } from "../link/stream.js";
import { Section, type Uplink } from "./uplink.js";

/** While segments are open, a packet follows this often. Only a later packet's ack can show a loss. */
const PROBE_MS = 50;
/** This leaves room for inputs within what a server reads from one client. */
const PACKETS_PER_TICK = 32;
const SEGMENT_COST = SEGMENT_BYTES + 12;
/** The congestion window, in segments. Much loss is not congestion, so the minimum is generous. */
const MIN_FLIGHT = 32;
const MAX_FLIGHT = 1024;

/** Sends a client's messages in numbered packets, and resends the segments that were lost. */
export class MessageSender {
  readonly streams: OutStream[];
  /** Messages for the next update alone. */
  readonly unreliable: Uint8Array[] = [];
  /** The segments of each packet after the basis. */
  private readonly pending: OutSegment[][] = [];
  private basis = 0;
  private nextStream = 0;
  private lastSentAt = -Infinity;
  private probe = startWith();
  private tokens = 0;
  private refilledAt = -Infinity;
  private inFlight = 0;
  private maxInFlight = 2 * MIN_FLIGHT;
  /** Losses up to this packet have already shrunk the window. */
  private recoveryEnd = 0;

  constructor(
    streams: number,
    private readonly uplink: Uplink,
    private readonly cadence: Cadence,
  ) {
    this.streams = listBy(streams, (index) => new OutStream(index));
  }

  get queuedBytes(): number {
    return total(this.streams.map((stream) => stream.queuedBytes));
  }

  private get last(): number {
    return this.basis + this.pending.length;
  }

  acknowledge(ack: Uint8Array): void {
    const from = new Reader(ack);
    const newest = this.last - mod(this.last - from.bits(16), 65536);
    from.bits(8); // how long it was held; the server measures the round trip for both ends
    const missing = from.take(from.bits(8));
    while (this.basis < newest) {
      const behind = newest - ++this.basis - 1;
      this.settle(this.pending.shift() ?? [], behind < 0 || !((missing[behind >> 3] ?? 0) & (1 << (behind & 7))));
    }
  }

  /** Sends as much as the link has room for. */
  send(now: number): void {
    const { unreliable, uplink } = this;
    if (unreliable.length === 0 && this.queuedBytes === 0) return;
    uplink.flush();
    const earned = Math.max(this.cadence.ticks(now - this.refilledAt), 0) * PACKETS_PER_TICK;
    this.tokens = Math.min(this.tokens + earned, PACKETS_PER_TICK);
    this.refilledAt = now;
    while ((unreliable.length > 0 || this.ready()) && this.tokens >= 1 && this.pending.length < WINDOW - 1) {
      this.tokens--;
      uplink.add(this.nextPacket());
      this.fill(this.pending[this.pending.length - 1]);
      uplink.flush();
      this.lastSentAt = now;
    }
    unreliable.length = 0;
    if (now - this.lastSentAt < PROBE_MS) return;
    // The last packet that the window has room for is repeated, so that there is always something to acknowledge.
    if (this.pending.length < WINDOW) this.probe = this.nextPacket();
    uplink.add(this.probe);
    this.lastSentAt = now;
  }

  private nextPacket(): Writer {
    this.pending.push([]);
    return startWith(Section.messages, this.last, this.pending.length);
  }

  private fill(sent: OutSegment[]): void {
    const { unreliable, uplink } = this;
    // Unreliable messages and segments take turns to go first, so that neither can starve the other.
    if (this.last % 2) this.addSegments(sent);
    for (; unreliable.length > 0 && unreliable[0].length + 3 <= uplink.room; unreliable.shift()) {
      uplink.add(startWith(Section.unreliable).bytes(unreliable[0]));
    }
    this.addSegments(sent);
  }

  private addSegments(sent: OutSegment[]): void {
    const { uplink } = this;
    while (uplink.room >= SEGMENT_COST && this.ready()) {
      const segment = this.streams[this.nextStream++].next();
      const { stream, number, ending, data } = segment;
      uplink.add(startWith(Section.segment, stream.index, number % SEGMENT_NUMBERS, ending).bytes(data));
      sent.push(segment);
      this.inFlight += cost(segment);
    }
  }

  /** Finds the stream whose turn it is, so that none holds up another. */
  private ready(): boolean {
    for (let tried = 0; tried < this.streams.length && this.inFlight < this.maxInFlight * SEGMENT_COST; tried++) {
      this.nextStream %= this.streams.length;
      if (this.streams[this.nextStream].ready) return true;
      this.nextStream++;
    }
    return false;
  }

  /** The congestion window grows by a quarter in a round trip that filled it, and loses a third in one with a loss. */
  private settle(segments: OutSegment[], arrived: boolean): void {
    if (arrived && 2 * this.inFlight > this.maxInFlight * SEGMENT_COST) {
      this.maxInFlight = Math.min(this.maxInFlight + segments.length / 4, MAX_FLIGHT);
    } else if (!arrived && segments.length > 0 && this.basis > this.recoveryEnd) {
      this.maxInFlight = Math.max((2 * this.maxInFlight) / 3, MIN_FLIGHT);
      this.recoveryEnd = this.last;
    }
    for (const segment of segments) {
      this.inFlight -= cost(segment);
      segment.stream.settle(segment, arrived);
    }
  }
}

const cost = (segment: OutSegment): number => SEGMENT_COST - SEGMENT_BYTES + segment.data.length;
