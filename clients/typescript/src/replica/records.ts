import type { Cadence } from "../clock.js";
import { Basis, MAX_GAP } from "../coding/basis.js";
import { readBlob } from "../coding/blob.js";
import { MotionReader, readLowHalves } from "../coding/motion.js";
import type { Phrase } from "../coding/phrase.js";
import { readLargestComponents, refold } from "../coding/rotation.js";
import { damaged } from "../errors.js";
import { MAX_SLOTS } from "../link/letter.js";
import { type Lane, maxBytes } from "../schema/form.js";
import { type EntityKind, type Intro, MAX_BASIS } from "../schema/kind.js";
import { type Layout, TEAMMATE } from "../schema/layout.js";
import { divide, EMPTY, greatest, listBy } from "../util.js";
import { type Appearance, type Extras, NO_EXTRAS } from "./appearance.js";
import { StoredBlob } from "./blob.js";

/** The oldest that a sample in a basis may be, in frames before the newest. */
const BASIS_FRAMES = 63;

/** Those that hold only a few empty references, by their number. Entities that share these can share samples. */
const BLANK_EXTRAS = listBy(8, (n): Extras => ({ ...NO_EXTRAS, refs: new Array(n).fill(0) }));

/** Decodes records. Each leaves its state in row, intro and extras, until the next. */
export class RecordReader {
  readonly row: Int32Array;
  intro!: Intro;
  extras = NO_EXTRAS;
  private readonly basis: Basis;
  private readonly motions = new MotionReader();

  constructor(
    private readonly kinds: EntityKind[],
    private readonly cadence: Cadence,
    private readonly identified: boolean | undefined,
  ) {
    this.row = new Int32Array(greatest(kinds.map((kind) => kind.width)));
    this.basis = new Basis(this.row.length);
  }

  whole(phrase: Phrase, of: Appearance, frame: number): void {
    this.intro = this.readIntro(phrase, of, frame);
    if (this.identified) of.identity = phrase.bits(24) * 2 ** 24 + phrase.bits(24);
    const { layout } = this.intro;
    const { lanes } = layout;
    this.row[lanes.length] = (phrase.optional() << 1) | Number(phrase.flag(16384));
    for (let i = 0; i < lanes.length; i++) this.row[i] = readPlain(phrase, lanes[i]);
    const blobs = layout.blobs.map(({ form }, i) => nextBlob(of, i, readBlob(phrase, EMPTY, maxBytes(form.size))));
    const initial = layout.maxInitialBytes > 0 ? readBlob(phrase, EMPTY, layout.maxInitialBytes) : EMPTY;
    this.extras = blobs.length > 0 || initial !== EMPTY ? { ...NO_EXTRAS, blobs, initial } : NO_EXTRAS;
    phrase.end();
    if (layout.maxRefs > 0) this.refs(phrase, frame);
  }

  /** Builds on the sample at an index, and on those before it that had come by an arrival. */
  delta(phrase: Phrase, of: Appearance, index: number, known: number, frame: number, onCourse: boolean): void {
    const { row, basis } = this;
    const base = of.samples[index];
    if (base.frame >= frame) damaged("a record is older than its base");
    const { layout } = base.intro;
    const status = layout.lanes.length;
    for (let i = 0; i <= status; i++) row[i] = of.rows[index * of.width + i];
    this.gather(of, index, known, frame);
    this.intro = base.intro;
    this.extras = base.extras;

    // One flag covers everything that seldom happens to an entity on the move.
    const hasMotions = layout.motionLanes > 0;
    const streaming = !(row[status] & 1) && !onCourse;
    const eventful = phrase.flag(hasMotions ? (streaming ? 819 : 8192) : 28672);
    let jumps = 0;
    if (eventful) {
      basis.count -= phrase.optional();
      if (basis.count < 1) damaged("a record has no base");
      jumps = phrase.optional();
      readDiscretes(phrase, layout, row);
      this.extras = readChangedBlobs(phrase, of, layout, base.extras);
    }
    const resting = !hasMotions || phrase.flag(streaming && !eventful ? 409 : 8192);
    row[status] = (((row[status] >>> 1) + jumps) << 1) | Number(resting);
    if (hasMotions) {
      readLargestComponents(phrase, layout, row);
      basis.settle(row, status, onCourse);
      refold(basis, layout, row);
      this.motions.read(phrase, layout, row, basis);
      readLowHalves(phrase, layout, row, basis);
    }
    phrase.end();
  }

  /** Reads the references that follow the last record. */
  refs(phrase: Phrase, frame: number): void {
    const { maxRefs } = this.intro.layout;
    if (maxRefs === 0) damaged("a record has references, and its type has none");
    const refs = listBy(phrase.natural(maxRefs), () => phrase.natural(MAX_SLOTS));
    const blank = this.extras.blobs.length + this.extras.initial.length === 0 && !refs.some(Boolean);
    this.extras = (blank && BLANK_EXTRAS[refs.length]) || { ...this.extras, refs, refsFrame: frame };
    phrase.end();
  }

  private readIntro(phrase: Phrase, of: Appearance, frame: number): Intro {
    const kind = this.kinds.length > 0 && this.kinds[phrase.uniform(this.kinds.length - 1)];
    if (!kind || (of.kind ?? kind) !== kind) damaged("a record is of the wrong type");
    of.kind = kind;
    if (!phrase.flag(2048)) return kind.plainIntro;
    const wide = (): number => phrase.natural() * 2 ** 31 + phrase.natural();
    const viewer = phrase.uniform(TEAMMATE);
    const intro = { viewer, layout: kind.layouts[viewer], floor: frame - wide(), delegated: phrase.flag(8192) };
    if (intro.floor < of.born) damaged("a record's floor is before its entity");
    if (phrase.flag(16384)) of.origin = Math.max(of.origin, wide());
    return intro;
  }

  private gather(of: Appearance, index: number, known: number, frame: number): void {
    const { basis } = this;
    const base = of.samples[index];
    const oldest = Math.max(base.intro.floor, base.frame - BASIS_FRAMES);
    let newer = this.cadence.tick(frame);
    basis.frameGap = newer - this.cadence.tick(frame - 1);
    let count = 0;
    for (let i = index; i >= 0 && count < MAX_BASIS && of.samples[i].frame >= oldest; i = of.knownBefore(i, known)) {
      const { tick } = of.samples[i];
      basis.at[count] = i * of.width;
      basis.gaps[count++] = Math.min(newer - tick, MAX_GAP);
      newer = tick;
    }
    basis.lanes = of.rows;
    basis.count = count;
  }
}

function readPlain(phrase: Phrase, lane: Lane): number {
  if (lane.span >= 2 ** 32 - 2 && phrase.flag(24576)) return lane.check(phrase.signed());
  return lane.min + phrase.uniform(lane.span);
}

function readDiscretes(phrase: Phrase, { lanes, motionLanes }: Layout, row: Int32Array): void {
  // About one lane is expected to change, however many there are.
  const chance = Math.max(divide(32768, lanes.length - motionLanes + 1), 128);
  for (let i = motionLanes; i < lanes.length; i++) {
    const lane = lanes[i];
    if (!phrase.flag(chance)) continue;
    if (lane.span === 1) row[i] = lane.min + lane.max - row[i];
    else if (lane.span > 255 && phrase.flag(16384)) row[i] = lane.check((row[i] + phrase.signed()) | 0);
    else row[i] = readPlain(phrase, lane);
  }
}

/** Stores a blob as a version that follows the entity's newest. */
function nextBlob(of: Appearance, i: number, data: Uint8Array): StoredBlob {
  return of.samples.at(-1)?.extras.blobs[i]?.next(data) ?? new StoredBlob(data);
}

function readChangedBlobs(phrase: Phrase, of: Appearance, layout: Layout, base: Extras): Extras {
  let blobs: StoredBlob[] | undefined;
  for (let i = 0; i < layout.blobs.length; i++) {
    if (!phrase.flag(8192)) continue;
    blobs ??= [...base.blobs];
    blobs[i] = nextBlob(of, i, readBlob(phrase, blobs[i].bytes(), maxBytes(layout.blobs[i].form.size)));
  }
  return blobs ? { ...base, blobs } : base;
}
