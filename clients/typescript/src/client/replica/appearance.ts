import { malformed } from "../../common/errors.js";
import { EMPTY, type Pose } from "../../common/util.js";
import { WINDOW } from "../../protocol/link/receiver.js";
import type { EntityType, RecordHeader } from "../../schema/bind/type.js";
import type { StoredBlob } from "./blob.js";

/** The parts of a sample that are not lanes. They never change, and samples share them. */
export interface Extras {
  readonly blobs: readonly StoredBlob[];
  readonly initial: Uint8Array;
  /** Slots plus one, as they were in refsFrame. */
  readonly refs: readonly number[];
  readonly refsFrame: number;
}

export const NO_EXTRAS: Extras = { blobs: [], initial: EMPTY, refs: [], refsFrame: 0 };

/**
 * An entity's state in one frame, except for its row. Most entities in a packet share one, which keeps a large world in
 * the processor's cache.
 */
export interface Sample {
  readonly frame: number;
  readonly tick: number;
  readonly arrival: number;
  /** Unless it is 0, extrapolating the sample before was good enough until this many frames before this one. */
  readonly onset: number;
  readonly header: RecordHeader;
  readonly extras: Extras;
}

export const MAX_ONSET = 255;

/** More than any window of packets can hold of one entity. */
const MAX_SAMPLES = 4 * WINDOW;
/** Bounds the frames kept for a playback, and leaves room for the samples that decoding needs. */
export const MAX_KEPT_FRAMES = MAX_SAMPLES / 2 - WINDOW / 4;
const APPEARANCE_BYTES = 2048;
const SAMPLE_BYTES = 96;
const NO_ROWS = new Int32Array(0);

/** An entity from when it enters the client's view until it leaves. */
export class Appearance {
  /** In frame order. It is empty, and there is no type, if only the departure has arrived. */
  readonly samples: Sample[] = [];
  /** The samples' rows, in the same order and a width apart. */
  rows = NO_ROWS;
  width = 0;
  type: EntityType | undefined = undefined;
  /** The frame of the departure, or 0. */
  left = 0;
  leftArrival = 0;
  destroyed = false;
  /** The key of the predicted spawn that this confirms, or 0. */
  origin = 0;
  /** In a world of several servers, what the entity is known by on all of them. */
  identity: number | undefined = undefined;
  /** The RenderedEntity that draws it. While that is set, the slot keeps this appearance. */
  rendered: object | undefined = undefined;
  /** The id that it has had on screen, or 0. */
  shownAs = 0;
  /** Set once it has left the screen, which a predicted entity does ahead of the render time. */
  retired = false;
  /** Its bytes, when they were last counted. */
  countedBytes = 0;

  constructor(
    readonly slot: number,
    readonly born: number,
    public earlier: Appearance | undefined,
  ) {}

  get newest(): Sample {
    return this.samples[this.samples.length - 1];
  }

  /** A sample's lanes, without the status. */
  row(sample: Sample): Int32Array {
    const at = this.search(sample.frame) * this.width;
    return this.rows.subarray(at, at + sample.header.layout.lanes.length);
  }

  reliableLanes(sample: Sample): number[] {
    const row = this.row(sample);
    return sample.header.layout.reliable.map((lane) => row[lane]);
  }

  /** The last lane of the sample at an index. Its low bit is set at rest, and the others count jumps. */
  status(index: number): number {
    return this.rows[index * this.width + this.samples[index].header.layout.lanes.length];
  }

  restsAt(index: number): boolean {
    return index >= 0 && (this.status(index) & 1) !== 0;
  }

  /** This differs between the samples at two indexes if the entity jumped between them. */
  jumpsAt(index: number): number {
    return this.status(index) >>> 1;
  }

  jumps(sample: Sample): number {
    return this.jumpsAt(this.search(sample.frame));
  }

  readPose(index: number, pose: Pose): Pose {
    return this.samples[index].header.layout.readPose(this.rows, index * this.width, pose);
  }

  /** Returns the newest sample that is no later than a frame. */
  at(frame: number): Sample | undefined {
    return this.samples[this.search(frame)];
  }

  /** Returns the index of the newest sample that is no later than a frame, or -1. */
  search(frame: number): number {
    const { samples } = this;
    let i = samples.length - 1;
    while (i >= 0 && samples[i].frame > frame) i--;
    return i;
  }

  /** Returns the index of the newest sample below an index that had come by an arrival, or -1. */
  knownBefore(index: number, arrival: number): number {
    const { samples } = this;
    let i = index - 1;
    while (i >= 0 && samples[i].arrival > arrival) i--;
    return i;
  }

  /** Returns a copy for drawing, with the samples that it takes from a frame on. */
  copySince(frame: number, earlier: Appearance | undefined): Appearance {
    const { samples, width, type, left, destroyed, shownAs } = this;
    const first = Math.max(this.search(frame) - 1, 0);
    const rows = this.rows.slice(first * width, samples.length * width);
    const copy = new Appearance(this.slot, this.born, earlier);
    return Object.assign(copy, { samples: samples.slice(first), rows, width, type, left, destroyed, shownAs });
  }

  /** About how much memory it takes, with whatever draws it. */
  bytes(): number {
    let bytes = APPEARANCE_BYTES + (SAMPLE_BYTES / (this.width || 1) + 4) * this.rows.length;
    let before = NO_EXTRAS;
    for (const { extras } of this.samples) {
      if (extras === before) continue;
      if (extras.initial !== before.initial) bytes += extras.initial.length;
      if (extras.refs !== before.refs) bytes += 8 * extras.refs.length;
      for (const [i, blob] of extras.blobs.entries())
        bytes += blob === before.blobs[i] ? 8 : SAMPLE_BYTES + blob.beyond(before.blobs[i]);
      before = extras;
    }
    return bytes;
  }

  /** Caches the content of the newest blobs, which most records build on, and drops that of some older ones. */
  cacheNewestBlobs(...older: Extras[]): void {
    const newest = this.newest.extras.blobs;
    for (const blob of [newest, ...older.map(({ blobs }) => blobs)].flat()) blob.cache(newest.includes(blob));
  }

  /** Stores a sample and its row, unless the frame has one already. */
  add(sample: Sample, row: Int32Array): void {
    const { samples, rows, width } = this;
    const size = samples.length;
    const index = this.search(sample.frame) + 1;
    if (index > 0 && samples[index - 1].frame === sample.frame) return;
    if (size >= MAX_SAMPLES) malformed("an entity has too many samples");
    const at = index * width;
    if (index === size) {
      samples.push(sample);
    } else {
      samples.splice(index, 0, sample);
      rows.copyWithin(at + width, at, size * width);
    }
    for (let i = 0; i < width; i++) rows[at + i] = row[i];
  }

  /** Call it before add. It drops what neither the server nor the screen needs, and grows if that frees too little. */
  makeRoom(horizon: number, keptFrame: number): void {
    const { rows, samples } = this;
    const size = samples.length;
    if (size * this.width < rows.length) return;
    const { keptSamples, width } = this.type as EntityType;
    let oldest = size;
    for (let n = 0; n < keptSamples && oldest > 0; n++) oldest = Math.max(this.knownBefore(oldest, horizon), 0);
    // A server whose frames lie far ahead of the screen must not pin the rest.
    oldest = Math.min(oldest, Math.max(this.search(keptFrame) - 1, size - MAX_SAMPLES / 2, 0));
    if (oldest > size / 4) {
      samples.splice(0, oldest);
      rows.copyWithin(0, oldest * width);
    } else {
      this.width = width;
      this.rows = new Int32Array(Math.max(2 * size, 2) * width);
      this.rows.set(rows);
    }
  }
}
