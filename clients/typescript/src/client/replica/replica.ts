// The client's copy of what it may see, decoded from the server's packets as they arrive. It keeps every sample that
// the server may still build on, or the screen still needs. Start at Replica.receive, then read record.ts and
// appearance.ts.

import { Reader } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { RangeDecoder, readRice } from "../../protocol/entropy/decoder.js";
import { SymbolDecoder } from "../../protocol/entropy/symbols.js";
import { FIELD_STREAM, InStream, TRANSFER_STREAM, UNRELIABLE } from "../../protocol/link/stream.js";
import { ReceiveQueue } from "../../protocol/message/receive.js";
import { ORDER_CHANGED, RECEIPT } from "../../protocol/wire/control.js";
import type { Welcome } from "../../protocol/wire/handshake.js";
import { FIRST_MODEL, Flag, Mean, type Packet, PacketReader, Prob } from "../../protocol/wire/header.js";
import { ARRIVING, Op, readOp } from "../../protocol/wire/ops.js";
import { type RegionStatus, readRegionStatus } from "../../protocol/wire/region.js";
import { MAX_FRAME, MAX_SLOTS, type NetID, NO_NET_ID, readMessage, streamLimits } from "../../protocol/wire/wire.js";
import type { EntityType } from "../../schema/bind/type.js";
import { type Appearance, MAX_ONSET, NO_EXTRAS, type Sample } from "./appearance.js";
import { Gaps } from "./gaps.js";
import { Order } from "./order.js";
import { RecordReader } from "./record.js";
import { isExpected, Slots } from "./slots.js";

const COUNTED_FRAMES = 256;
/** Bounds those that wait. One that is dropped is asked for again. */
const MAX_RECEIPTS = 1 << 14;

/** Says that an entity had last changed in one frame, as of another. */
export type Receipt = { source: Appearance; changed: number; frame: number };

/** Hears of each sample and departure as it is decoded. */
export interface Listener {
  sampled(entity: Appearance, frame: number): void;
  departed(entity: Appearance): void;
}

export class Replica {
  readonly packets: PacketReader;
  readonly slots: Slots;
  readonly gaps: Gaps;
  readonly messages = new ReceiveQueue();
  /** The appearances that have had a delegated sample. Whoever follows them removes those that are over. */
  readonly delegated = new Set<Appearance>();
  readonly streams: InStream[];
  readonly order = new Order();
  /** These are for the caller to take. */
  readonly receipts: Receipt[] = [];
  /** The latest status, if the server holds a region. */
  region: RegionStatus | undefined;
  listener: Listener | undefined;
  /** The frame on screen. The samples around it are kept, and those of keptFrames before it. */
  drawnFrame = 0;
  keptFrames = 0;
  /** That of the first packet to arrive. */
  firstFrame = 0;
  /** The latest frame of which a packet has arrived, and its status. */
  newestFrame = 0;
  status = FIRST_MODEL.status;
  /** The first frame that is known to be loaded, or 0. */
  loadedFrame = 0;
  /** The newest frame of which every record of a predicted entity has arrived. */
  completeFrame = 0;
  /** The latest frame that told of a tick which ran without its input. */
  guessedFrame = 0;
  private readonly records: RecordReader;
  private readonly predictedCounts: { frame: number; got: number; wanted: number }[] = [];
  /** The latest sample of each type, with an onset and without, for the next record to share. */
  private readonly lastSamples: (Sample | undefined)[];
  // Those of the packet being read.
  private arrival = 0;
  private packetFrame = 0;

  constructor(
    private readonly welcome: Welcome,
    readonly types: EntityType[],
    readonly cadence: Cadence,
    maxBytes: number,
  ) {
    this.slots = new Slots(maxBytes);
    this.gaps = new Gaps(cadence);
    this.lastSamples = new Array(2 * types.length);
    this.packets = new PacketReader(cadence);
    this.records = new RecordReader(types, cadence, welcome.region);
    this.streams = streamLimits(welcome, types).map((limit) => new InStream(limit));
  }

  get paused(): boolean {
    return (this.status.flags & Flag.paused) !== 0;
  }

  /** Turns any server's NetID for an entity into this server's. It returns nothing if that is not known yet. */
  translate(netID: NetID): NetID | undefined {
    const { identity } = netID as Appearance;
    if (identity === undefined || this.slots.exact(netID) === netID) return netID;
    const found = this.slots.all().find((entity) => entity.identity === identity && !entity.left);
    return found ?? (this.loadedFrame ? NO_NET_ID : undefined);
  }

  /** Decodes a packet, and returns nothing for one that is ignored. Once it throws, the replica is of no more use. */
  receive(data: Uint8Array, at: number): Packet | undefined {
    const before = this.packets.newest;
    const packet = this.packets.read(data, at);
    if (!packet) return undefined;
    this.arrival = packet.arrival;
    this.packetFrame = packet.frame;
    this.gaps.note(this.packets.newest - before, packet.frame, this.newestFrame);
    this.updateStatus(packet);
    const { from, probs } = packet;
    const symbols = new SymbolDecoder(from);
    while (from.flag(probs, Prob.segment)) this.readSegment(packet);
    for (let next = 0; from.flag(probs, Prob.arrival); ) next = this.readArrival(packet, symbols, next) + 1;
    if (from.flag(probs, Prob.known)) this.readKnown(packet, symbols);
    this.countPredicted(packet.frame, 0, packet.status.predicted);
    return packet;
  }

  /** Returns a replica with the samples that it takes to draw from a frame on. It cannot receive. */
  copySince(frame: number): Replica {
    const copy = new Replica(this.welcome, this.types, this.cadence, Infinity);
    copy.newestFrame = this.newestFrame;
    copy.slots.copyFrom(this.slots, frame);
    return copy;
  }

  private findOrAdd(slot: number, born: number): Appearance | undefined {
    const keptFrame = this.keptFrames ? this.drawnFrame - this.keptFrames : Infinity;
    return this.slots.findOrAdd(slot, born, this.packets.horizon, keptFrame);
  }

  private updateStatus({ frame, status }: Packet): void {
    if (frame < this.newestFrame) return;
    if (status.round !== this.status.round) this.loadedFrame = 0;
    if (status.guesses !== this.status.guesses) this.guessedFrame = frame;
    if (status.flags & Flag.loaded) this.loadedFrame ||= frame;
    this.firstFrame ||= frame;
    this.newestFrame = frame;
    this.status = status;
  }

  /** Counts a frame's records of predicted entities. How many are wanted is -1 until a packet says. */
  private countPredicted(frame: number, got: number, wanted = -1): void {
    const at = frame % COUNTED_FRAMES;
    if (this.predictedCounts[at]?.frame !== frame) this.predictedCounts[at] = { frame, got: 0, wanted: -1 };
    const count = this.predictedCounts[at];
    count.got += got;
    count.wanted = Math.max(count.wanted, wanted);
    if (count.wanted >= 0 && count.got >= count.wanted) this.completeFrame = Math.max(this.completeFrame, frame);
  }

  private readSegment({ from, probs, frame }: Packet): void {
    const stream = from.count(probs, Prob.id) - 1;
    if (stream === UNRELIABLE) {
      this.messages.add(UNRELIABLE, frame, from.bytes(from.bits(11)));
      return;
    }
    const number = from.bits(20);
    const head = from.bits(10);
    if (stream >= this.streams.length || head >> 8 > 2) malformed("a segment is malformed");
    for (const message of this.streams[stream].add({ number, ending: head >> 8, data: from.bytes(head & 0xff) })) {
      if (stream === TRANSFER_STREAM) this.readTransfer(message);
      else if (stream === FIELD_STREAM) this.readControl(message);
      else if (this.welcome.region && stream === this.streams.length - 1) this.region = readRegionStatus(message);
      else this.messages.add(stream, 0, message);
    }
  }

  /** Takes a message of the field stream. Those for prediction do not wait for the render time. */
  private readControl(message: Uint8Array): void {
    const { type, frame, refs, body } = readMessage(message);
    const from = new Reader(body);
    if (type === ORDER_CHANGED) {
      while (from.bitsLeft > 0) this.order.place(from.varint(MAX_SLOTS - 1), from.varint(MAX_SLOTS) - 1);
    } else if (type === RECEIPT) {
      for (const netID of refs) {
        const [source, changed] = [this.slots.exact(netID), frame - from.varint(frame)];
        if (source && this.receipts.length < MAX_RECEIPTS) this.receipts.push({ source, changed, frame });
      }
    } else {
      this.messages.add(FIELD_STREAM, 0, message);
    }
  }

  /** Returns the slot, which is no lower than next. */
  private readArrival(packet: Packet, symbols: SymbolDecoder, next: number): number {
    const slot = next + widen(packet, readRice(packet.from, packet.means, Mean.arrivalSkip));
    const born = Math.floor(packet.frame - packet.from.long(packet.probs, Prob.age));
    const entity = slot < MAX_SLOTS && born > 0 && this.findOrAdd(slot, born);
    const op = readOp(packet, ARRIVING);
    if (!entity || ![Op.whole, Op.left, Op.destroyed].includes(op)) malformed("an arrival is malformed");
    this.apply(op, entity, packet, symbols);
    return slot;
  }

  /** The exceptions come first and then the records, so a slot that does as expected costs nothing to name. */
  private readKnown(packet: Packet, symbols: SymbolDecoder): void {
    const { from, probs, known } = packet;
    const byPeriod = from.flag(probs, Prob.period);
    const first = from.flag(probs, Prob.resumes) ? widen(packet, from.bits(16)) : 0;
    const exceptions: { slot: number; op: Op }[] = [];
    let end = this.slots.length;
    for (let next = first; from.flag(probs, next === first ? Prob.firstException : Prob.laterException); ) {
      const slot = next + widen(packet, readRice(from, packet.means, Mean.skip));
      const entity = this.slots.known(slot, known) ?? malformed("it names an empty slot");
      const op = readOp(packet, Number(isExpected(entity, packet, byPeriod)));
      if (op === Op.end) {
        end = slot;
        break;
      }
      exceptions.push({ slot, op });
      next = slot + 1;
    }
    for (let slot = first, next = 0; slot < end; slot++) {
      const entity = this.slots.known(slot, known);
      if (!entity) continue;
      if (next < exceptions.length && exceptions[next].slot === slot)
        this.apply(exceptions[next++].op, entity, packet, symbols);
      else if (isExpected(entity, packet, byPeriod)) this.apply(Op.delta, entity, packet, symbols);
    }
  }

  private apply(op: Op, entity: Appearance, { frame, known }: Packet, symbols: SymbolDecoder): void {
    const onCourse = op === Op.onCourse || op === Op.onCourseWithRefs;
    const withRefs = op === Op.deltaWithRefs || op === Op.onCourseWithRefs;
    if (op === Op.delta || onCourse || withRefs) {
      this.records.delta(symbols, entity, entity.knownBefore(entity.samples.length, known), known, frame, onCourse);
      if (withRefs) this.records.refs(symbols, frame);
      this.store(entity, frame, onCourse ? 1 : 0);
    } else if (op === Op.whole) {
      this.records.whole(symbols, entity, frame);
      this.store(entity, frame, this.wholeOnset(entity, frame));
    } else if (op !== Op.absent) {
      entity.leftArrival ||= this.arrival;
      entity.left = Math.min(entity.left || frame, frame);
      entity.destroyed = op === Op.destroyed;
      this.listener?.departed(entity);
    }
  }

  /** A whole record with a later oldest baseline is sent for a change of hands, and not for leaving its course. */
  private wholeOnset(entity: Appearance, frame: number): number {
    const { oldestBaseline } = this.records.header;
    return oldestBaseline > entity.born ? Math.min(frame - oldestBaseline + 1, MAX_ONSET) : 0;
  }

  private lostOnset(entity: Appearance, frame: number): number {
    const onset = this.gaps.lostOnset(frame);
    if (onset === 0) return 0;
    const { row, header } = this.records;
    return row[header.layout.lanes.length] & 1 || entity.restsAt(entity.search(frame - 1)) ? onset : 0;
  }

  private store(entity: Appearance, frame: number, statedOnset: number): void {
    const onset = statedOnset || this.lostOnset(entity, frame);
    const { header, row, extras } = this.records;
    const { rows } = entity;
    const type = entity.type as EntityType;
    const former = entity.samples.length > 0 ? entity.newest.extras : NO_EXTRAS;
    const { arrival, lastSamples } = this;
    const key = 2 * type.index + (onset ? 1 : 0);
    let sample = lastSamples[key];
    if (
      sample?.arrival !== arrival ||
      sample.frame !== frame ||
      sample.onset !== onset ||
      sample.header !== header ||
      sample.extras !== extras
    ) {
      sample = lastSamples[key] = { frame, tick: this.cadence.tick(frame), arrival, onset, header, extras };
      this.gaps.busyFrame = Math.max(this.gaps.busyFrame, this.packetFrame);
    }
    entity.makeRoom(this.packets.horizon, this.drawnFrame - this.keptFrames);
    entity.add(sample, row);
    if (extras !== former) entity.cacheNewestBlobs(former, extras);
    if (extras !== former || entity.rows !== rows) this.slots.recount(entity);
    if (header.delegated) this.delegated.add(entity);
    if (type.isPredictedBy(header.viewer)) this.countPredicted(frame, 1);
    this.listener?.sampled(entity, frame);
  }

  /** Decodes a record that came in pieces. */
  private readTransfer(message: Uint8Array): void {
    const from = new Reader(message);
    const [slot, born, frame, base] = [MAX_SLOTS - 1, MAX_FRAME, MAX_FRAME, MAX_FRAME].map((most) => from.varint(most));
    const hasRefs = from.varint(MAX_FRAME) !== 0;
    if (born === 0 || born > frame) malformed("a transfer is malformed");
    const entity = this.findOrAdd(slot, born);
    if (!entity || entity.left) return;
    const symbols = new SymbolDecoder(new RangeDecoder(from.rest()));
    const index = entity.search(base);
    if (base === 0) {
      this.records.whole(symbols, entity, frame);
    } else if (entity.samples[index]?.frame === base) {
      this.records.delta(symbols, entity, index, 0, frame, false);
      if (hasRefs) this.records.refs(symbols, frame);
    } else if (entity.samples.length > 0 && entity.newest.header.oldestBaseline > base) {
      return; // a change of viewer has made it obsolete
    } else {
      malformed("a transfer's base is missing");
    }
    this.store(entity, frame, base === 0 ? this.wholeOnset(entity, frame) : 0);
  }
}

/** The greatest count of slots that 16 bits hold says that the count follows in 24. */
function widen({ from }: Packet, slots: number): number {
  return slots === 0xffff ? from.bits(24) : slots;
}
