import { Reader } from "../bytes/reader.js";
import { startWith, type Writer } from "../bytes/writer.js";
import type { Cadence } from "../clock.js";
import { listBy, mod, total } from "../util.js";
import { WINDOW } from "./receiver.js";
import { type OutSegment, OutStream, SEGMENT_BYTES, SEGMENT_NUMBERS } from "./streams.js";
import { Section, type Uplink } from "./uplink.js";

/** While segments are open, a packet follows this often. Only a later packet's ack can show a loss. */
const PROBE_MS = 50;
/** This leaves room for inputs within what a server reads from one client. */
const PACKETS_PER_TICK = 32;
const SEGMENT_COST = SEGMENT_BYTES + 12;
/** The bounds of the segments in flight. A game's links lose packets for innocent reasons, so the least is generous. */
const MIN_FLIGHT = 32;
const MAX_FLIGHT = 1024;

/** Sends a client's letters in numbered packets, and resends the segments that were lost. */
export class Postman {
  readonly streams: OutStream[];
  /** Letters for the next update alone. */
  readonly loose: Uint8Array[] = [];
  /** The segments of each packet after the basis. */
  private readonly pending: OutSegment[][] = [];
  private basis = 0;
  private turn = 0;
  private lastSentAt = -Infinity;
  private probe = startWith();
  private allowance = 0;
  private refilledAt = -Infinity;
  private inFlight = 0;
  private maxInFlight = 2 * MIN_FLIGHT;
  /** Losses up to this packet have had their cut. */
  private recovery = 0;

  constructor(
    streams: number,
    private readonly uplink: Uplink,
    private readonly cadence: Cadence,
  ) {
    this.streams = listBy(streams, (index) => new OutStream(index));
  }

  get held(): number {
    return total(this.streams.map((stream) => stream.held));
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
    const { loose, uplink } = this;
    if (loose.length === 0 && this.held === 0) return;
    uplink.flush();
    const earned = Math.max(this.cadence.ticks(now - this.refilledAt), 0) * PACKETS_PER_TICK;
    this.allowance = Math.min(this.allowance + earned, PACKETS_PER_TICK);
    this.refilledAt = now;
    for (
      ;
      (loose.length > 0 || this.ready()) && this.allowance >= 1 && this.pending.length < WINDOW - 1;
      this.allowance--
    ) {
      uplink.add(this.number());
      this.fill(this.pending[this.pending.length - 1]);
      uplink.flush();
      this.lastSentAt = now;
    }
    loose.length = 0;
    if (now - this.lastSentAt < PROBE_MS) return;
    // The last packet that the window has room for is repeated, so that there is always something to acknowledge.
    if (this.pending.length < WINDOW) this.probe = this.number();
    uplink.add(this.probe);
    this.lastSentAt = now;
  }

  private number(): Writer {
    this.pending.push([]);
    return startWith(Section.mail, this.last, this.pending.length);
  }

  private fill(sent: OutSegment[]): void {
    const { loose, uplink } = this;
    // Loose letters and segments take turns to go first, so that neither can starve the other.
    if (this.last % 2) this.addSegments(sent);
    for (; loose.length > 0 && loose[0].length + 3 <= uplink.room; loose.shift()) {
      uplink.add(startWith(Section.loose).bytes(loose[0]));
    }
    this.addSegments(sent);
  }

  private addSegments(sent: OutSegment[]): void {
    const { uplink } = this;
    while (uplink.room >= SEGMENT_COST && this.ready()) {
      const segment = this.streams[this.turn++].next();
      const { stream, number, ending, data } = segment;
      uplink.add(startWith(Section.segment, stream.index, number % SEGMENT_NUMBERS, ending).bytes(data));
      sent.push(segment);
      this.inFlight += cost(segment);
    }
  }

  /** Finds the stream whose turn it is, so that none holds up another. */
  private ready(): boolean {
    for (let tried = 0; tried < this.streams.length && this.inFlight < this.maxInFlight * SEGMENT_COST; tried++) {
      this.turn %= this.streams.length;
      if (this.streams[this.turn].ready) return true;
      this.turn++;
    }
    return false;
  }

  /** The flight grows by a quarter in a round trip that filled it, and loses a third in one with a loss. */
  private settle(segments: OutSegment[], arrived: boolean): void {
    if (arrived && 2 * this.inFlight > this.maxInFlight * SEGMENT_COST) {
      this.maxInFlight = Math.min(this.maxInFlight + segments.length / 4, MAX_FLIGHT);
    } else if (!arrived && segments.length > 0 && this.basis > this.recovery) {
      this.maxInFlight = Math.max((2 * this.maxInFlight) / 3, MIN_FLIGHT);
      this.recovery = this.last;
    }
    for (const segment of segments) {
      this.inFlight -= cost(segment);
      segment.stream.settle(segment, arrived);
    }
  }
}

const cost = (segment: OutSegment): number => SEGMENT_COST - SEGMENT_BYTES + segment.data.length;
