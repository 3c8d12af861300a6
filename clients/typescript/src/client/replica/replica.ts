import { Reader } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { RangeDecoder, readRice } from "../../protocol/entropy/decoder.js";
import { SymbolDecoder } from "../../protocol/entropy/symbols.js";
import { FIELD_STREAM, FIRST_CHANNEL, InStream, TRANSFER_STREAM, UNRELIABLE } from "../../protocol/link/stream.js";
import { ReceiveQueue } from "../../protocol/message/receive.js";
import { MAX_REGION_STATUS_BYTES, type RegionStatus, readRegionStatus } from "../../protocol/wire/handshake.js";
import { FIRST_MODEL, Flag, Mean, type Packet, PacketReader, Prob } from "../../protocol/wire/header.js";
import {
  MAX_FRAME,
  MAX_NEEDS,
  MAX_REASON_BYTES,
  MAX_SLOTS,
  maxHeadBytes,
  type NetID,
  NO_NET_ID,
} from "../../protocol/wire/wire.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Schema, Welcome } from "../../schema/schema.js";
import { type Appearance, NO_EXTRAS, type Sample } from "./appearance.js";
import { RecordReader } from "./record.js";
import { isExpected, Slots } from "./slots.js";

/** What a packet holds for one slot. */
enum Op {
  absent,
  delta,
  onCourse,
  whole,
  left,
  destroyed,
  end,
  deltaWithRefs,
  onCourseWithRefs,
}

/** The ops from likely to unlikely, for a slot that is unexpected, expected or arriving. */
const OP_ORDERS: Op[][] = [
  [Op.onCourse, Op.delta, Op.left, Op.whole, Op.destroyed, Op.onCourseWithRefs, Op.deltaWithRefs, Op.end, Op.absent],
  [Op.absent, Op.onCourse, Op.left, Op.whole, Op.destroyed, Op.deltaWithRefs, Op.onCourseWithRefs, Op.end, Op.delta],
  [Op.whole, Op.left, Op.destroyed, Op.absent, Op.delta, Op.onCourse, Op.deltaWithRefs, Op.onCourseWithRefs, Op.end],
];
/** The last op of an order needs no flag. */
const OP_FLAGS = 8;
const ARRIVING = 2;
const COUNTED_FRAMES = 256;

function readOp({ from, probs }: Packet, situation: number): Op {
  let rank = 0;
  while (rank < OP_FLAGS && !from.flag(probs, Prob.ops + OP_FLAGS * situation + rank)) rank++;
  return OP_ORDERS[situation][rank];
}

/** Hears of each sample and departure as it is decoded. */
export interface Listener {
  sampled(appearance: Appearance, frame: number): void;
  departed(appearance: Appearance): void;
}

/** A client's copy of what it may see, decoded from the server's packets. */
export class Replica {
  readonly packets: PacketReader;
  readonly slots: Slots;
  readonly messages = new ReceiveQueue();
  /** The appearances that have had a delegated sample. Whoever follows them removes those that are over. */
  readonly delegated = new Set<Appearance>();
  readonly streams: InStream[];
  /** The last that a region has sent. */
  regionStatus: RegionStatus | undefined;
  listener: Listener | undefined;
  /** The frame on screen. The samples around it are kept. */
  drawnFrame = 0;
  /** The latest frame of which a packet has arrived, and its status. */
  newestFrame = 0;
  status = FIRST_MODEL.status;
  /** The first frame that is known to be loaded, or 0. */
  loadedFrame = 0;
  /** The newest frame of which every record of a predicted entity has arrived. */
  wholeFrame = 0;
  private readonly records: RecordReader;
  private readonly predictedCounts: { frame: number; got: number; wanted: number }[] = [];
  /** The latest of each kind, off course and on it, for the next record to share. */
  private readonly lastSamples: (Sample | undefined)[];
  private arrival = 0;

  constructor(
    { schema, region }: Welcome,
    readonly types: EntityType[],
    private readonly cadence: Cadence,
    maxBytes: number,
  ) {
    this.slots = new Slots(maxBytes);
    this.lastSamples = new Array(2 * types.length);
    this.packets = new PacketReader(cadence);
    this.records = new RecordReader(types, cadence, region);
    this.streams = messageLimits(schema, types).map(
      (limit, stream) =>
        new InStream(limit, (message) =>
          stream === TRANSFER_STREAM ? this.readTransfer(message) : this.messages.add(stream, 0, message),
        ),
    );
    const takeNotice = (message: Uint8Array): void => {
      this.regionStatus = readRegionStatus(message);
    };
    if (region) this.streams.push(new InStream(MAX_REGION_STATUS_BYTES, takeNotice));
  }

  get paused(): boolean {
    return (this.status.flags & Flag.paused) !== 0;
  }

  /** Returns this server's name for an entity that any has named, or nothing if it is too early to say. */
  translate(netID: NetID): NetID | undefined {
    const { identity } = netID as Appearance;
    if (identity === undefined || this.slots.exact(netID) === netID) return netID;
    const found = this.slots.all().find((appearance) => appearance.identity === identity && !appearance.left);
    return found ?? (this.loadedFrame ? NO_NET_ID : undefined);
  }

  /** Decodes a packet, and returns nothing for one that is ignored. Once it throws, the replica is of no more use. */
  receive(data: Uint8Array, at: number): Packet | undefined {
    const packet = this.packets.read(data, at);
    if (!packet) return undefined;
    this.arrival = packet.arrival;
    this.updateStatus(packet);
    const symbols = new SymbolDecoder(packet.from);
    while (packet.from.flag(packet.probs, Prob.segment)) this.readSegment(packet);
    for (let next = 0; packet.from.flag(packet.probs, Prob.arrival); )
      next = this.readArrival(packet, symbols, next) + 1;
    if (packet.from.flag(packet.probs, Prob.known)) this.readKnown(packet, symbols);
    this.countPredicted(packet.frame, 0, packet.status.predicted);
    return packet;
  }

  private updateStatus({ frame, status }: Packet): void {
    if (frame < this.newestFrame) return;
    if (status.round !== this.status.round) this.loadedFrame = 0;
    if (status.flags & Flag.loaded) this.loadedFrame ||= frame;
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
    if (count.wanted >= 0 && count.got >= count.wanted) this.wholeFrame = Math.max(this.wholeFrame, frame);
  }

  private readSegment({ from, probs, frame }: Packet): void {
    const stream = from.count(probs, Prob.id) - 1;
    if (stream === UNRELIABLE) {
      this.messages.add(UNRELIABLE, frame, from.bytes(from.bits(11)));
      return;
    }
    const number = from.bits(20);
    const form = from.bits(10);
    if (stream >= this.streams.length || form >> 8 > 2) malformed("a segment is malformed");
    this.streams[stream].add({ number, ending: form >> 8, data: from.bytes(form & 0xff) });
  }

  /** Returns the slot, which is no lower than next. */
  private readArrival(packet: Packet, symbols: SymbolDecoder, next: number): number {
    const slot = next + readRice(packet.from, packet.means, Mean.arrivalSkip);
    const born = Math.floor(packet.frame - packet.from.long(packet.probs, Prob.age));
    const appearance = slot < MAX_SLOTS && born > 0 && this.slots.findOrAdd(slot, born, this.packets.horizon);
    const op = readOp(packet, ARRIVING);
    if (!appearance || OP_ORDERS[ARRIVING].indexOf(op) > 2) malformed("an arrival is malformed");
    this.apply(op, appearance, packet, symbols);
    return slot;
  }

  /** The exceptions come first and then the records, so a slot that does as expected costs nothing to name. */
  private readKnown(packet: Packet, symbols: SymbolDecoder): void {
    const { from, probs, known } = packet;
    const byPeriod = from.flag(probs, Prob.period);
    const first = from.flag(probs, Prob.resumes) ? from.bits(16) : 0;
    const exceptions: { slot: number; op: Op }[] = [];
    let end = this.slots.length;
    for (let next = first; from.flag(probs, next === first ? Prob.firstException : Prob.laterException); ) {
      const slot = next + readRice(from, packet.means, Mean.skip);
      const appearance = this.slots.known(slot, known) ?? malformed("it names an empty slot");
      const op = readOp(packet, Number(isExpected(appearance, packet, byPeriod)));
      if (op === Op.end) {
        end = slot;
        break;
      }
      exceptions.push({ slot, op });
      next = slot + 1;
    }
    for (let slot = first, next = 0; slot < end; slot++) {
      const appearance = this.slots.known(slot, known);
      if (!appearance) continue;
      if (next < exceptions.length && exceptions[next].slot === slot)
        this.apply(exceptions[next++].op, appearance, packet, symbols);
      else if (isExpected(appearance, packet, byPeriod)) this.apply(Op.delta, appearance, packet, symbols);
    }
  }

  private apply(op: Op, appearance: Appearance, { frame, known }: Packet, symbols: SymbolDecoder): void {
    const onCourse = op === Op.onCourse || op === Op.onCourseWithRefs;
    const withRefs = op === Op.deltaWithRefs || op === Op.onCourseWithRefs;
    if (op === Op.delta || onCourse || withRefs) {
      this.records.delta(
        symbols,
        appearance,
        appearance.knownBefore(appearance.samples.length, known),
        known,
        frame,
        onCourse,
      );
      if (withRefs) this.records.refs(symbols, frame);
      this.store(appearance, frame, onCourse);
    } else if (op === Op.whole) {
      this.records.whole(symbols, appearance, frame);
      this.store(appearance, frame, false);
    } else if (op !== Op.absent) {
      appearance.leftArrival ||= this.arrival;
      appearance.left = Math.min(appearance.left || frame, frame);
      appearance.destroyed = op === Op.destroyed;
      this.listener?.departed(appearance);
    }
  }

  private store(appearance: Appearance, frame: number, onCourse: boolean): void {
    const { header, row, extras } = this.records;
    const { rows } = appearance;
    const type = appearance.type as EntityType;
    const former = appearance.samples.length > 0 ? appearance.newest.extras : NO_EXTRAS;
    const { arrival, lastSamples } = this;
    const key = 2 * type.index + (onCourse ? 1 : 0);
    let sample = lastSamples[key];
    if (sample?.arrival !== arrival || sample.frame !== frame || sample.header !== header || sample.extras !== extras) {
      sample = lastSamples[key] = { frame, tick: this.cadence.tick(frame), arrival, onCourse, header, extras };
    }
    appearance.makeRoom(this.packets.horizon, this.drawnFrame);
    appearance.add(sample, row);
    if (extras !== former) appearance.cacheNewestBlobs(former, extras);
    if (extras !== former || appearance.rows !== rows) this.slots.recount(appearance);
    if (header.delegated) this.delegated.add(appearance);
    if (type.isPredictedBy(header.viewer)) this.countPredicted(frame, 1);
    this.listener?.sampled(appearance, frame);
  }

  /** Decodes a record that came in pieces. */
  private readTransfer(message: Uint8Array): void {
    const from = new Reader(message);
    const [slot, born, frame, base] = [MAX_SLOTS - 1, MAX_FRAME, MAX_FRAME, MAX_FRAME].map((most) => from.varint(most));
    const hasRefs = from.varint(MAX_FRAME) !== 0;
    if (born === 0 || born > frame) malformed("a transfer is malformed");
    const appearance = this.slots.findOrAdd(slot, born, this.packets.horizon);
    if (!appearance || appearance.left) return;
    const symbols = new SymbolDecoder(new RangeDecoder(from.rest()));
    const index = appearance.search(base);
    if (base === 0) {
      this.records.whole(symbols, appearance, frame);
    } else if (appearance.samples[index]?.frame === base) {
      this.records.delta(symbols, appearance, index, 0, frame, false);
      if (hasRefs) this.records.refs(symbols, frame);
    } else if (appearance.samples.length > 0 && appearance.newest.header.oldestBaseline > base) {
      return; // a change of viewer has made it obsolete
    } else {
      malformed("a transfer's base is missing");
    }
    this.store(appearance, frame, false);
  }
}

/** Returns the largest message of each stream. */
function messageLimits(schema: Schema, types: EntityType[]): number[] {
  const limits: number[] = new Array(FIRST_CHANNEL + (schema.channels?.length ?? 0)).fill(0);
  const allow = (stream: number, bytes: number): void => {
    limits[stream] = Math.max(limits[stream], bytes);
  };
  for (const layout of types.flatMap((type) => type.layouts)) {
    allow(TRANSFER_STREAM, layout.maxRecordBytes);
    allow(FIELD_STREAM, maxHeadBytes(1) + 1 + 5 * layout.reliable.length);
  }
  for (const { channel, maxBytes } of schema.messages ?? []) {
    allow(FIRST_CHANNEL + channel, Math.max(maxBytes, MAX_REASON_BYTES) + maxHeadBytes(MAX_NEEDS));
  }
  return limits;
}
