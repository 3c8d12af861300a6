import { Reader, startWith, type Writer } from "../../common/bitpack.js";
import { listBy, mod, total } from "../../common/util.js";
import { WINDOW } from "../link/receiver.js";
import { FIRST_CHANNEL, type OutSegment, OutStream, SEGMENT_BYTES, SEGMENT_NUMBERS } from "../link/stream.js";
import { CongestionWindow } from "../link/window.js";
import { Section, type Uplink } from "./uplink.js";

/** While segments are open, a packet follows this often. Only a later packet's ack can show a loss. */
const PROBE_MS = 50;
const SEGMENT_COST = SEGMENT_BYTES + 12;

/** Sends a client's messages in numbered packets, and resends the segments that were lost. */
export class MessageSender {
  readonly streams: OutStream[];
  /** Messages that are dropped if the link has no room for them when they are due. */
  readonly unreliable: Uint8Array[] = [];
  /** The packets after the basis. */
  private readonly pending: { sentAt: number; segments: OutSegment[] }[] = [];
  private basis = 0;
  private nextStream = 0;
  private lastSentAt = -Infinity;
  private probe = startWith();
  private readonly window = new CongestionWindow();

  constructor(
    streams: number,
    private readonly uplink: Uplink,
  ) {
    this.streams = listBy(streams, (index) => new OutStream(index));
  }

  /** Counts the game's messages, and not what prediction sends. */
  get queuedBytes(): number {
    return total(this.streams.slice(FIRST_CHANNEL).map((stream) => stream.queuedBytes));
  }

  private get last(): number {
    return this.basis + this.pending.length;
  }

  acknowledge(ack: Uint8Array, now: number): void {
    const from = new Reader(ack);
    const newest = this.last - mod(this.last - from.bits(16), 65536);
    const held = from.bits(8);
    const missing = from.take(from.bits(8));
    const { last, window } = this;
    for (const { sentAt, segments } of this.pending.splice(0, newest - this.basis)) {
      const behind = newest - ++this.basis - 1;
      const arrived = behind < 0 || !((missing[behind >> 3] ?? 0) & (1 << (behind & 7)));
      if (behind < 0) window.measure(Math.max(now - sentAt - held, 0));
      window.settle(this.basis, last, total(segments.map(cost)), arrived);
      for (const segment of segments) segment.stream.settle(segment, arrived);
    }
  }

  /** Sends as much as the link has room for, and returns how many unreliable messages it has dropped. */
  send(now: number): number {
    const { unreliable, uplink } = this;
    const hasMessages = unreliable.length > 0 || this.streams.some((stream) => stream.queuedBytes > 0);
    if (!uplink.admit(now, hasMessages) || !hasMessages) return 0;
    uplink.flush();
    while ((unreliable.length > 0 || this.ready()) && uplink.open && this.pending.length < WINDOW - 1) {
      uplink.add(this.nextPacket(now));
      this.fill(this.pending[this.pending.length - 1].segments);
      uplink.flush();
      this.lastSentAt = now;
    }
    const dropped = unreliable.splice(0).length;
    if (now - this.lastSentAt < PROBE_MS) return dropped;
    // The last packet that the window has room for is repeated, so that there is always something to acknowledge.
    if (this.pending.length < WINDOW) this.probe = this.nextPacket(now);
    uplink.add(this.probe);
    this.lastSentAt = now;
    return dropped;
  }

  private nextPacket(now: number): Writer {
    this.pending.push({ sentAt: now, segments: [] });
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
      this.window.inFlight += cost(segment);
    }
  }

  /** Finds the stream whose turn it is, so that none holds up another. */
  private ready(): boolean {
    for (let tried = 0; tried < this.streams.length && this.window.inFlight < this.window.bytes; tried++) {
      this.nextStream %= this.streams.length;
      if (this.streams[this.nextStream].ready) return true;
      this.nextStream++;
    }
    return false;
  }
}

const cost = (segment: OutSegment): number => SEGMENT_COST - SEGMENT_BYTES + segment.data.length;
