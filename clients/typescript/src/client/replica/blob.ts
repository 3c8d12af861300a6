import { same } from "../../common/util.js";
import { applyPatch, makePatch } from "../../protocol/patch/patch.js";

/** Below this size, copies cost too little to be worth the time that patches take. */
const MIN_PATCHED_BYTES = 1024;

/**
 * One version of a packed field. An entity has hundreds of samples, so a large one is kept as a patch to a keyframe,
 * which is an earlier version. No version refers to another, so samples can come and go in any order.
 */
export class StoredBlob {
  constructor(
    private readonly keyframe: Uint8Array,
    private readonly patch?: Uint8Array,
    /** Adds up the patches to the keyframe so far. */
    private readonly spent = 0,
    /** The patch's result, while this is in the newest sample. */
    private cached?: Uint8Array,
  ) {}

  /** Returns the version that follows this one. */
  next(data: Uint8Array): StoredBlob {
    if (this.holds(data)) return this;
    if (data.length < MIN_PATCHED_BYTES) return new StoredBlob(data);
    // Patches grow with the distance from the keyframe. A new one is due once they have cost as much as it does.
    const patch = makePatch(data, this.keyframe);
    const spent = this.spent + patch.length;
    return spent < data.length ? new StoredBlob(this.keyframe, patch, spent, data) : new StoredBlob(data);
  }

  /** Returns the content, which must not be changed. It makes a copy for an older version of a large blob. */
  bytes(): Uint8Array {
    return this.patch ? (this.cached ?? applyPatch(this.keyframe, this.patch, Infinity)) : this.keyframe;
  }

  holds(data: Uint8Array): boolean {
    return same(this.bytes(), data);
  }

  equals(other: StoredBlob): boolean {
    if (this.patch && other.patch && this.keyframe === other.keyframe) return same(this.patch, other.patch);
    return this === other || this.holds(other.bytes());
  }

  /** Keeps the content at hand, or drops it. */
  cache(wanted: boolean): void {
    this.cached = wanted && this.patch ? this.bytes() : undefined;
  }

  /** Returns how many bytes it does not share with another version. */
  beyond(other: StoredBlob | undefined): number {
    const keyframe = this.keyframe === other?.keyframe ? 0 : this.keyframe.length;
    return keyframe + (this.patch?.length ?? 0) + (this.cached?.length ?? 0);
  }
}

export function sameBlobs(a: readonly StoredBlob[], b: readonly StoredBlob[]): boolean {
  return a.length === b.length && a.every((blob, i) => blob.equals(b[i]));
}

export function blobsHold(blobs: readonly StoredBlob[], contents: readonly Uint8Array[]): boolean {
  return blobs.length === contents.length && blobs.every((blob, i) => blob.holds(contents[i]));
}
