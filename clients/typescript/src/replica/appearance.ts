import { damaged } from "../errors.js";
import { WINDOW } from "../link/receiver.js";
import type { Actor } from "../playback/actor.js";
import type { EntityKind } from "../schema/kind.js";
import type { Layout } from "../schema/layout.js";
import { EMPTY } from "../util.js";

/** The parts of a sample that are not lanes. They never change, and samples share them. */
export interface Extras {
  readonly blobs: readonly Uint8Array[];
  readonly initial: Uint8Array;
  /** Slots plus one, as they were in refsFrame. */
  readonly refs: readonly number[];
  readonly refsFrame: number;
}

export const NO_EXTRAS: Extras = { blobs: [], initial: EMPTY, refs: [], refsFrame: 0 };

/** What the last whole record said, which the deltas after it share. */
export interface Intro {
  readonly viewer: number;
  readonly layout: Layout;
  /** The oldest frame that records may build on. It also names a grant of authority. */
  readonly floor: number;
  readonly delegated: boolean;
}

/** An entity's state in one frame. Samples are reused, so one is valid only until the next packet. */
export class Sample {
  frame = 0;
  tick = 0;
  /** Whether extrapolating the sample before was good enough until the frame before this one. */
  onCourse = false;
  extras = NO_EXTRAS;

  constructor(
    public intro: Intro,
    /** Where its row starts in its appearance's rows. */
    readonly at: number,
  ) {}
}

/** More than any window of packets can hold of one entity. */
const MAX_SAMPLES = 4 * WINDOW;
const APPEARANCE_BYTES = 2048;
const SAMPLE_BYTES = 96;
const ENTRY = 3;
const NO_ROWS = new Int32Array(0);

/** One stay of a server's entity in view. */
export class Appearance {
  /** In frame order. It is empty, and there is no kind, if only the departure has arrived. */
  readonly samples: Sample[] = [];
  kind: EntityKind | undefined;
  rows = NO_ROWS;
  /** The frame of the departure, or 0. */
  left = 0;
  leftArrival = 0;
  destroyed = false;
  /** The key of the predicted spawn that this confirms, or 0. */
  origin = 0;
  /** Whatever draws it. While that is set, it can be found by its slot. */
  actor: Actor | undefined;
  /** Set once it has left the screen, which a predicted entity does ahead of the render time. */
  retired = false;
  /** Its bytes, when they were last counted. */
  weight = 0;
  /** Each sample's frame, arrival and row again, side by side, so that a search does not visit every sample. */
  private readonly index: number[] = [];
  private readonly spare: Sample[] = [];

  constructor(
    readonly slot: number,
    readonly born: number,
    public earlier?: Appearance,
  ) {}

  get newest(): Sample {
    return this.samples[this.samples.length - 1];
  }

  /** A sample's lanes, without the status. */
  row(sample: Sample): Int32Array {
    return this.rows.subarray(sample.at, sample.at + sample.intro.layout.lanes.length);
  }

  reliableLanes(sample: Sample): number[] {
    return sample.intro.layout.reliable.map((lane) => this.rows[sample.at + lane]);
  }

  /** This differs between two samples if the entity jumped between them. */
  jumps(sample: Sample): number {
    return this.rows[sample.at + sample.intro.layout.lanes.length] >>> 1;
  }

  rests(sample: Sample): boolean {
    return (this.rows[sample.at + sample.intro.layout.lanes.length] & 1) === 1;
  }

  frameAt(i: number): number {
    return this.index[ENTRY * i];
  }

  rowAt(i: number): number {
    return this.index[ENTRY * i + 2];
  }

  /** Returns the index of the newest sample that is no later than a frame, or -1. */
  search(frame: number): number {
    let i = this.samples.length - 1;
    while (i >= 0 && this.frameAt(i) > frame) i--;
    return i;
  }

  /** Returns the index of the newest sample below an index that had come by an arrival, or -1. */
  knownBefore(index: number, arrival: number): number {
    let i = index - 1;
    while (i >= 0 && this.index[ENTRY * i + 1] > arrival) i--;
    return i;
  }

  /** About how much memory it takes, with whatever draws it. */
  bytes(): number {
    let bytes = APPEARANCE_BYTES + SAMPLE_BYTES * (this.samples.length + this.spare.length) + this.rows.byteLength;
    let before = NO_EXTRAS;
    for (const { extras } of this.samples) {
      if (extras === before) continue;
      if (extras.initial !== before.initial) bytes += extras.initial.length;
      if (extras.refs !== before.refs) bytes += 8 * extras.refs.length;
      for (const [i, blob] of extras.blobs.entries())
        bytes += blob === before.blobs[i] ? 8 : SAMPLE_BYTES + blob.length;
      before = extras;
    }
    return bytes;
  }

  /** Stores a row, and returns its sample for the caller to complete, unless the frame has one already. */
  add(frame: number, arrival: number, intro: Intro, row: Int32Array): Sample | undefined {
    const { samples } = this;
    const after = this.search(frame);
    if (after >= 0 && this.frameAt(after) === frame) return undefined;
    if (samples.length >= MAX_SAMPLES) damaged("an entity has too many samples");
    const sample = this.spare.pop() as Sample;
    sample.frame = frame;
    sample.intro = intro;
    for (let i = intro.layout.lanes.length; i >= 0; i--) this.rows[sample.at + i] = row[i];
    if (after + 1 === samples.length) {
      samples.push(sample);
      this.index.push(frame, arrival, sample.at);
    } else {
      samples.splice(after + 1, 0, sample);
      this.index.splice(ENTRY * (after + 1), 0, frame, arrival, sample.at);
    }
    return sample;
  }

  /** Precedes add. It drops what neither the server nor the screen needs, and grows if that frees too little. */
  makeRoom(intro: Intro, horizon: number, drawnFrame: number): void {
    if (this.spare.length > 0) return;
    const { keep, width } = this.kind as EntityKind;
    const size = this.samples.length;
    let oldest = size;
    for (let n = 0; n < keep && oldest > 0; n++) oldest = Math.max(this.knownBefore(oldest, horizon), 0);
    // A server whose frames lie far ahead of the screen must not pin the rest.
    oldest = Math.min(oldest, Math.max(this.search(drawnFrame) - 1, size - MAX_SAMPLES / 2, 0));
    if (oldest > size / 4) {
      this.index.splice(0, ENTRY * oldest);
      for (const sample of this.samples.splice(0, oldest).reverse()) {
        sample.extras = NO_EXTRAS;
        this.spare.push(sample);
      }
      return;
    }
    const grown = Math.max(2 * size, 2);
    const rows = new Int32Array(grown * width);
    rows.set(this.rows);
    this.rows = rows;
    for (let i = grown - 1; i >= size; i--) this.spare.push(new Sample(intro, i * width));
  }
}
