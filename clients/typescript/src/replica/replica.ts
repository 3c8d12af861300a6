import { Reader } from "../bytes/reader.js";
import type { Cadence } from "../clock.js";
import { Phrase } from "../coding/phrase.js";
import { RangeDecoder } from "../coding/range.js";
import { readRice } from "../coding/rice.js";
import { damaged } from "../errors.js";
import { MAX_FRAME, MAX_NEEDS, MAX_REASON_BYTES, MAX_SLOTS, maxHeadBytes, type Name, NO_NAME } from "../link/letter.js";
import { FIELD_STREAM, FIRST_CHANNEL, InStream, LOOSE, TRANSFER_STREAM } from "../link/streams.js";
import type { EntityKind } from "../schema/kind.js";
import type { Schema, Welcome } from "../schema/schema.js";
import { type Appearance, NO_EXTRAS, type Sample } from "./appearance.js";
import { FIRST_MODEL, Flag, Intake, Mean, Odds, type Packet } from "./intake.js";
import { MAX_NOTICE_BYTES, type Notice, readNotice } from "./notice.js";
import { Postbox } from "./postbox.js";
import { RecordReader } from "./records.js";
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
const TALLIES = 256;

function readOp({ from, odds }: Packet, situation: number): Op {
  let rank = 0;
  while (rank < OP_FLAGS && !from.flag(odds, Odds.ops + OP_FLAGS * situation + rank)) rank++;
  return OP_ORDERS[situation][rank];
}

/** Hears of each sample and departure as it is decoded. */
export interface Listener {
  sampled(of: Appearance, frame: number): void;
  departed(of: Appearance): void;
}

/** A client's copy of what it may see, decoded from the server's packets. */
export class Replica {
  readonly intake: Intake;
  readonly slots: Slots;
  readonly mail = new Postbox();
  /** The appearances that have had a delegated sample. Whoever follows them removes those that are over. */
  readonly delegated = new Set<Appearance>();
  readonly streams: InStream[];
  /** The last that a region has sent. */
  notice: Notice | undefined;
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
  private readonly tallies: { frame: number; got: number; wanted: number }[] = [];
  /** The latest of each kind, off course and on it, for the next record to share. */
  private readonly lastSamples: (Sample | undefined)[];
  private arrival = 0;

  constructor(
    { schema, region }: Welcome,
    readonly kinds: EntityKind[],
    private readonly cadence: Cadence,
    maxBytes: number,
  ) {
    this.slots = new Slots(maxBytes);
    this.lastSamples = new Array(2 * kinds.length);
    this.intake = new Intake(cadence);
    this.records = new RecordReader(kinds, cadence, region);
    this.streams = parcelLimits(schema, kinds).map(
      (limit, stream) =>
        new InStream(limit, (parcel) =>
          stream === TRANSFER_STREAM ? this.readTransfer(parcel) : this.mail.add(stream, 0, parcel),
        ),
    );
    const takeNotice = (parcel: Uint8Array): void => {
      this.notice = readNotice(parcel);
    };
    if (region) this.streams.push(new InStream(MAX_NOTICE_BYTES, takeNotice));
  }

  get paused(): boolean {
    return (this.status.flags & Flag.paused) !== 0;
  }

  /** Returns this server's name for an entity that any has named, or nothing if it is too early to say. */
  translate(name: Name): Name | undefined {
    const { identity } = name as Appearance;
    if (identity === undefined || this.slots.exact(name) === name) return name;
    const found = this.slots.all().find((of) => of.identity === identity && !of.left);
    return found ?? (this.loadedFrame ? NO_NAME : undefined);
  }

  /** Decodes a packet, and returns nothing for one that is ignored. Once it throws, the replica is of no more use. */
  receive(data: Uint8Array, at: number): Packet | undefined {
    const packet = this.intake.open(data, at);
    if (!packet) return undefined;
    this.arrival = packet.arrival;
    this.noteStatus(packet);
    const phrase = new Phrase(packet.from);
    while (packet.from.flag(packet.odds, Odds.segment)) this.readSegment(packet);
    for (let next = 0; packet.from.flag(packet.odds, Odds.arrival); ) next = this.readArrival(packet, phrase, next) + 1;
    if (packet.from.flag(packet.odds, Odds.known)) this.readKnown(packet, phrase);
    this.tally(packet.frame, 0, packet.status.predicted);
    return packet;
  }

  private noteStatus({ frame, status }: Packet): void {
    if (frame < this.newestFrame) return;
    if (status.round !== this.status.round) this.loadedFrame = 0;
    if (status.flags & Flag.loaded) this.loadedFrame ||= frame;
    this.newestFrame = frame;
    this.status = status;
  }

  /** Counts a frame's records of predicted entities. How many are wanted is -1 until a packet says. */
  private tally(frame: number, got: number, wanted = -1): void {
    const at = frame % TALLIES;
    if (this.tallies[at]?.frame !== frame) this.tallies[at] = { frame, got: 0, wanted: -1 };
    const tally = this.tallies[at];
    tally.got += got;
    tally.wanted = Math.max(tally.wanted, wanted);
    if (tally.wanted >= 0 && tally.got >= tally.wanted) this.wholeFrame = Math.max(this.wholeFrame, frame);
  }

  private readSegment({ from, odds, frame }: Packet): void {
    const stream = from.count(odds, Odds.id) - 1;
    if (stream === LOOSE) {
      this.mail.add(LOOSE, frame, from.bytes(from.bits(11)));
      return;
    }
    const number = from.bits(20);
    const form = from.bits(10);
    if (stream >= this.streams.length || form >> 8 > 2) damaged("a segment is malformed");
    this.streams[stream].add({ number, ending: form >> 8, data: from.bytes(form & 0xff) });
  }

  /** Returns the slot, which is no lower than next. */
  private readArrival(packet: Packet, phrase: Phrase, next: number): number {
    const slot = next + readRice(packet.from, packet.means, Mean.arrivalSkip);
    const born = Math.floor(packet.frame - packet.from.long(packet.odds, Odds.age));
    const of = slot < MAX_SLOTS && born > 0 && this.slots.named(slot, born, this.intake.horizon);
    const op = readOp(packet, ARRIVING);
    if (!of || OP_ORDERS[ARRIVING].indexOf(op) > 2) damaged("an arrival is malformed");
    this.apply(op, of, packet, phrase);
    return slot;
  }

  /** The surprises come first and then the records, so a slot that does as expected costs nothing to name. */
  private readKnown(packet: Packet, phrase: Phrase): void {
    const { from, odds, known } = packet;
    const byRhythm = from.flag(odds, Odds.rhythm);
    const first = from.flag(odds, Odds.resumes) ? from.bits(16) : 0;
    const surprises: { slot: number; op: Op }[] = [];
    let end = this.slots.length;
    for (let next = first; from.flag(odds, next === first ? Odds.firstSurprise : Odds.laterSurprise); ) {
      const slot = next + readRice(from, packet.means, Mean.skip);
      const of = this.slots.known(slot, known) ?? damaged("it names an empty slot");
      const op = readOp(packet, Number(isExpected(of, packet, byRhythm)));
      if (op === Op.end) {
        end = slot;
        break;
      }
      surprises.push({ slot, op });
      next = slot + 1;
    }
    for (let slot = first, next = 0; slot < end; slot++) {
      const of = this.slots.known(slot, known);
      if (!of) continue;
      if (next < surprises.length && surprises[next].slot === slot)
        this.apply(surprises[next++].op, of, packet, phrase);
      else if (isExpected(of, packet, byRhythm)) this.apply(Op.delta, of, packet, phrase);
    }
  }

  private apply(op: Op, of: Appearance, { frame, known }: Packet, phrase: Phrase): void {
    const onCourse = op === Op.onCourse || op === Op.onCourseWithRefs;
    const withRefs = op === Op.deltaWithRefs || op === Op.onCourseWithRefs;
    if (op === Op.delta || onCourse || withRefs) {
      this.records.delta(phrase, of, of.knownBefore(of.samples.length, known), known, frame, onCourse);
      if (withRefs) this.records.refs(phrase, frame);
      this.store(of, frame, onCourse);
    } else if (op === Op.whole) {
      this.records.whole(phrase, of, frame);
      this.store(of, frame, false);
    } else if (op !== Op.absent) {
      of.leftArrival ||= this.arrival;
      of.left = Math.min(of.left || frame, frame);
      of.destroyed = op === Op.destroyed;
      this.listener?.departed(of);
    }
  }

  private store(of: Appearance, frame: number, onCourse: boolean): void {
    const { intro, row, extras } = this.records;
    const { rows } = of;
    const kind = of.kind as EntityKind;
    const former = of.samples.length > 0 ? of.newest.extras : NO_EXTRAS;
    const { arrival, lastSamples } = this;
    const sort = 2 * kind.index + (onCourse ? 1 : 0);
    let sample = lastSamples[sort];
    if (sample?.arrival !== arrival || sample.frame !== frame || sample.intro !== intro || sample.extras !== extras) {
      sample = lastSamples[sort] = { frame, tick: this.cadence.tick(frame), arrival, onCourse, intro, extras };
    }
    of.makeRoom(this.intake.horizon, this.drawnFrame);
    of.add(sample, row);
    if (extras !== former) of.cacheNewestBlobs(former, extras);
    if (extras !== former || of.rows !== rows) this.slots.weigh(of);
    if (intro.delegated) this.delegated.add(of);
    if (kind.isPredictedBy(intro.viewer)) this.tally(frame, 1);
    this.listener?.sampled(of, frame);
  }

  /** Decodes a record that came in pieces. */
  private readTransfer(parcel: Uint8Array): void {
    const from = new Reader(parcel);
    const [slot, born, frame, base] = [MAX_SLOTS - 1, MAX_FRAME, MAX_FRAME, MAX_FRAME].map((most) => from.varint(most));
    const hasRefs = from.varint(MAX_FRAME) !== 0;
    if (born === 0 || born > frame) damaged("a transfer is malformed");
    const of = this.slots.named(slot, born, this.intake.horizon);
    if (!of || of.left) return;
    const phrase = new Phrase(new RangeDecoder(from.rest()));
    const index = of.search(base);
    if (base === 0) {
      this.records.whole(phrase, of, frame);
    } else if (of.samples[index]?.frame === base) {
      this.records.delta(phrase, of, index, 0, frame, false);
      if (hasRefs) this.records.refs(phrase, frame);
    } else if (of.samples.length > 0 && of.newest.intro.floor > base) {
      return; // a change of viewer has made it obsolete
    } else {
      damaged("a transfer's base is missing");
    }
    this.store(of, frame, false);
  }
}

/** Returns the largest parcel of each stream. */
function parcelLimits(schema: Schema, kinds: EntityKind[]): number[] {
  const limits: number[] = new Array(FIRST_CHANNEL + (schema.channels?.length ?? 0)).fill(0);
  const allow = (stream: number, bytes: number): void => {
    limits[stream] = Math.max(limits[stream], bytes);
  };
  for (const layout of kinds.flatMap((kind) => kind.layouts)) {
    allow(TRANSFER_STREAM, layout.maxRecordBytes);
    allow(FIELD_STREAM, maxHeadBytes(1) + 1 + 5 * layout.reliable.length);
  }
  for (const { channel, maxBytes } of schema.messages ?? []) {
    allow(FIRST_CHANNEL + channel, Math.max(maxBytes, MAX_REASON_BYTES) + maxHeadBytes(MAX_NEEDS));
  }
  return limits;
}
