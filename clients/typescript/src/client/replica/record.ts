import { malformed } from "../../common/errors.js";
import { divide, EMPTY, greatest, listBy } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { Basis, MAX_GAP } from "../../protocol/codec/basis.js";
import { readBlob } from "../../protocol/codec/blob.js";
import { MotionReader, readLowHalves } from "../../protocol/codec/motion.js";
import { readLargestComponents, refold } from "../../protocol/codec/rotation.js";
import type { SymbolDecoder } from "../../protocol/entropy/symbols.js";
import { MAX_SLOTS } from "../../protocol/wire/wire.js";
import type { Layout } from "../../schema/bind/layout.js";
import { type EntityType, MAX_BASIS, type RecordHeader } from "../../schema/bind/type.js";
import { type Lane, maxBytes } from "../../schema/codec.js";
import { AUDIENCES } from "../../schema/viewer.js";
import { type Appearance, type Extras, NO_EXTRAS } from "./appearance.js";
import { StoredBlob } from "./blob.js";

/** The oldest that a sample in a basis may be, in frames before the newest. */
const BASIS_FRAMES = 63;

/** Extras that hold only a few empty references, by their number. Entities that share these can share samples. */
const BLANK_EXTRAS = listBy(8, (n): Extras => ({ ...NO_EXTRAS, refs: new Array(n).fill(0) }));

/** Decodes records. Each leaves its state in row, header and extras, until the next. */
export class RecordReader {
  readonly row: Int32Array;
  header!: RecordHeader;
  extras = NO_EXTRAS;
  private readonly basis: Basis;
  private readonly motions = new MotionReader();

  constructor(
    private readonly types: EntityType[],
    private readonly cadence: Cadence,
    private readonly identified: boolean | undefined,
  ) {
    this.row = new Int32Array(greatest(types.map((type) => type.width)));
    this.basis = new Basis(this.row.length);
  }

  whole(symbols: SymbolDecoder, entity: Appearance, frame: number): void {
    this.header = this.readHeader(symbols, entity, frame);
    if (this.identified) entity.identity = symbols.bits(24) * 2 ** 24 + symbols.bits(24);
    const { layout } = this.header;
    const { lanes } = layout;
    this.row[lanes.length] = (symbols.optional() << 1) | Number(symbols.flag(16384));
    for (let i = 0; i < lanes.length; i++) this.row[i] = readPlain(symbols, lanes[i]);
    const blobs = layout.blobs.map((_, i) => nextBlob(symbols, entity, layout, i, EMPTY));
    const initial = layout.maxInitialBytes > 0 ? readBlob(symbols, EMPTY, layout.maxInitialBytes) : EMPTY;
    this.extras = blobs.length > 0 || initial !== EMPTY ? { ...NO_EXTRAS, blobs, initial } : NO_EXTRAS;
    symbols.end();
    if (layout.maxRefs > 0) this.refs(symbols, frame);
  }

  /** Builds on the sample at an index, and on those before it that had come by an arrival. */
  delta(
    symbols: SymbolDecoder,
    entity: Appearance,
    index: number,
    known: number,
    frame: number,
    onCourse: boolean,
  ): void {
    const { row, basis } = this;
    const base = entity.samples[index];
    if (base.frame >= frame) malformed("a record is older than its base");
    const { layout } = base.header;
    const status = layout.lanes.length;
    for (let i = 0; i <= status; i++) row[i] = entity.rows[index * entity.width + i];
    this.gather(entity, index, known, frame);
    this.header = base.header;
    this.extras = base.extras;

    // One flag covers everything that seldom happens to an entity on the move.
    const hasMotions = layout.motionLanes > 0;
    const streaming = !(row[status] & 1) && !onCourse;
    const eventful = symbols.flag(hasMotions ? (streaming ? 819 : 8192) : 28672);
    let jumps = 0;
    if (eventful) {
      basis.count -= symbols.optional();
      if (basis.count < 1) malformed("a record has no base");
      jumps = symbols.optional();
      readDiscretes(symbols, layout, row);
      this.extras = readChangedBlobs(symbols, entity, layout, base.extras);
    }
    const resting = !hasMotions || symbols.flag(streaming && !eventful ? 409 : 8192);
    row[status] = (((row[status] >>> 1) + jumps) << 1) | Number(resting);
    if (hasMotions) {
      readLargestComponents(symbols, layout, row);
      basis.settle(row, status, onCourse);
      refold(basis, layout, row);
      this.motions.read(symbols, layout, row, basis);
      readLowHalves(symbols, layout, row, basis);
    }
    symbols.end();
  }

  /** Reads the references that follow the last record. */
  refs(symbols: SymbolDecoder, frame: number): void {
    const { maxRefs } = this.header.layout;
    if (maxRefs === 0) malformed("a record has references, and its type has none");
    const refs = listBy(symbols.natural(maxRefs), () => symbols.natural(MAX_SLOTS));
    const blank = this.extras.blobs.length + this.extras.initial.length === 0 && !refs.some(Boolean);
    this.extras = (blank && BLANK_EXTRAS[refs.length]) || { ...this.extras, refs, refsFrame: frame };
    symbols.end();
  }

  private readHeader(symbols: SymbolDecoder, entity: Appearance, frame: number): RecordHeader {
    const type = this.types.length > 0 && this.types[symbols.uniform(this.types.length - 1)];
    if (!type || (entity.type ?? type) !== type) malformed("a record is of the wrong type");
    entity.type = type;
    if (!symbols.flag(2048)) return type.defaultHeader;
    const wide = (): number => symbols.natural() * 2 ** 31 + symbols.natural();
    const viewer = symbols.uniform(AUDIENCES.length - 1);
    const oldestBaseline = frame - wide();
    const [delegated, asleep] = [symbols.flag(8192), symbols.flag(8192)];
    const header = { viewer, layout: type.layouts[viewer], oldestBaseline, delegated, asleep };
    if (oldestBaseline < entity.born) malformed("a record's oldest baseline is before its entity");
    if (symbols.flag(16384)) entity.origin = Math.max(entity.origin, wide());
    return header;
  }

  private gather(entity: Appearance, index: number, known: number, frame: number): void {
    const { basis } = this;
    const base = entity.samples[index];
    const oldest = Math.max(base.header.oldestBaseline, base.frame - BASIS_FRAMES);
    let newer = this.cadence.tick(frame);
    basis.frameGap = newer - this.cadence.tick(frame - 1);
    let count = 0;
    for (
      let i = index;
      i >= 0 && count < MAX_BASIS && entity.samples[i].frame >= oldest;
      i = entity.knownBefore(i, known)
    ) {
      const { tick } = entity.samples[i];
      basis.at[count] = i * entity.width;
      basis.gaps[count++] = Math.min(newer - tick, MAX_GAP);
      newer = tick;
    }
    basis.lanes = entity.rows;
    basis.count = count;
  }
}

function readPlain(symbols: SymbolDecoder, lane: Lane): number {
  if (lane.span >= 2 ** 32 - 2 && symbols.flag(24576)) return lane.check(symbols.signed());
  return lane.min + symbols.uniform(lane.span);
}

function readDiscretes(symbols: SymbolDecoder, { lanes, motionLanes }: Layout, row: Int32Array): void {
  // About one lane is expected to change, however many there are.
  const chance = Math.max(divide(32768, lanes.length - motionLanes + 1), 128);
  for (let i = motionLanes; i < lanes.length; i++) {
    const lane = lanes[i];
    if (!symbols.flag(chance)) continue;
    if (lane.span === 1) row[i] = lane.min + lane.max - row[i];
    else if (lane.span > 255 && symbols.flag(16384)) row[i] = lane.check((row[i] + symbols.signed()) | 0);
    else row[i] = readPlain(symbols, lane);
  }
}

/** Reads a blob, and stores it as a version that follows the entity's newest. */
function nextBlob(symbols: SymbolDecoder, entity: Appearance, layout: Layout, i: number, base: Uint8Array): StoredBlob {
  const data = readBlob(symbols, base, maxBytes(layout.blobs[i].codec.size));
  return entity.samples.at(-1)?.extras.blobs[i]?.next(data) ?? new StoredBlob(data);
}

function readChangedBlobs(symbols: SymbolDecoder, entity: Appearance, layout: Layout, base: Extras): Extras {
  let blobs: StoredBlob[] | undefined;
  for (let i = 0; i < layout.blobs.length; i++) {
    if (!symbols.flag(8192)) continue;
    blobs ??= [...base.blobs];
    blobs[i] = nextBlob(symbols, entity, layout, i, blobs[i].bytes());
  }
  return blobs ? { ...base, blobs } : base;
}
