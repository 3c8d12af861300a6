import { Reader } from "../../common/bitpack.js";
import type { Pose } from "../../common/util.js";
import { type Lane, maxBytes, NumberCodec, RefCodec, type Struct, sum } from "../codec.js";
import { FloatCodec } from "../quantize/floats.js";
import { demand } from "../schema.js";
import { pack, refIterator, refsOf, unpack } from "./bind.js";
import type { Motion, Part } from "./part.js";

/** A type as one viewer receives it. It moves values to and from rows, poses, blobs and references. */
export class Layout {
  readonly lanes: Lane[] = [];
  readonly motions: Motion[] = [];
  readonly blobs: Part[] = [];
  /** The lanes whose every change is delivered. */
  readonly reliable: number[];
  readonly motionLanes: number;
  readonly poseLength: number = 0;
  readonly maxRefs: number;
  readonly maxInitialBytes: number;
  readonly position: Motion | undefined;
  readonly velocity: Motion | undefined;
  readonly orientation: Motion | undefined;
  /** Whether the first reference is a parent. */
  readonly attachable: boolean;
  readonly parent: Part | undefined;
  private readonly discretes: Part<NumberCodec>[] = [];
  private readonly initial: Part[] = [];
  private readonly referring: Part[];

  constructor(private readonly parts: Part[]) {
    for (const part of parts) {
      if (part.atSpawn) this.initial.push(part);
      else if (part.blends) this.motions.push(part as Motion);
      else if (part.codec instanceof NumberCodec) this.discretes.push(part as Part<NumberCodec>);
      else if (!(part.codec instanceof RefCodec)) this.blobs.push(part);
    }
    for (const part of [...this.motions, ...this.discretes]) {
      part.lane = this.lanes.length;
      this.lanes.push(...part.codec.lanes);
    }
    for (const motion of this.motions) {
      motion.pose = this.poseLength;
      this.poseLength += motion.codec.dims;
    }
    this.motionLanes = this.discretes[0]?.lane ?? this.lanes.length;
    const reliable = this.discretes.filter(({ field }) => field.reliable);
    this.reliable = reliable.flatMap((p) => p.codec.lanes.map((_, i) => p.lane + i));
    this.referring = parts.filter(({ codec }) => codec.size.refs > 0);
    this.maxRefs = sum(parts.map(({ codec }) => codec.size)).refs;
    this.maxInitialBytes = maxBytes(sum(this.initial.map(({ codec }) => codec.size)));
    [this.position, this.velocity, this.orientation] = ["position", "velocity", "orientation"].map((role) =>
      this.motions.find(({ field }) => field.role === role),
    );
    this.attachable = this.referring[0]?.field.role === "parent";
    this.parent = this.attachable ? this.referring[0] : undefined;
    const dims = this.position?.codec.dims;
    demand(!dims || ((dims === 2 || dims === 3) && !this.position?.codec.isRotation), "a position is not a vector");
  }

  /** The most that one record can take. */
  get maxRecordBytes(): number {
    const blobs = this.blobs.map(({ codec }) => maxBytes(codec.size));
    if (this.maxInitialBytes > 0) blobs.push(this.maxInitialBytes);
    return blobs.reduce((total, bytes) => total + 32 + 2 * bytes, 74 + 10 * this.lanes.length + 4 * this.maxRefs);
  }

  readPose(row: Int32Array, at: number, pose: Pose): Pose {
    for (const { codec, lane, pose: to } of this.motions) {
      codec.dequantize(row, at + lane, pose, to);
      if (codec.isRotation && codec.isExact) normalize(pose, to);
    }
    return pose;
  }

  setPose(value: Struct, pose: Pose): void {
    for (const motion of this.motions) {
      const { codec, key } = motion;
      const parent = motion.parent(value);
      if (codec.dims === 1) parent[key] = codec.fromComponents(pose, motion.pose);
      else codec.fromComponents(pose, motion.pose, parent[key] as number);
    }
  }

  setDiscrete(value: Struct, row: Int32Array): void {
    for (const part of this.discretes) part.set(value, part.codec.valueAt(row, part.lane));
  }

  /** Unlike a pose, this keeps an exact rotation that has drifted from unit length, as a replay needs. */
  setRow(value: Struct, row: Int32Array): void {
    for (const part of this.motions) part.set(value, part.codec.valueAt(row, part.lane, part.get(value)));
    this.setDiscrete(value, row);
  }

  setBlob(value: Struct, i: number, blob: Uint8Array): void {
    this.blobs[i].set(value, unpack(this.blobs[i].codec, blob));
  }

  setInitial(value: Struct, packed: Uint8Array): void {
    const from = new Reader(packed);
    for (const part of this.initial) part.set(value, part.codec.read(from));
  }

  /** Writes the references, once the blobs that hold them are set. */
  setRefs(value: Struct, refs: readonly number[]): void {
    const next = refIterator(refs);
    for (const part of this.referring) part.set(value, part.codec.mapRefs(part.get(value), next));
  }

  /** Returns a value as the server would send it, without the status lane. */
  capture(value: Struct): Captured {
    const row = new Int32Array(this.lanes.length);
    for (const part of [...this.motions, ...this.discretes]) part.codec.quantize(part.get(value), row, part.lane);
    const refs: number[] = [];
    for (const part of this.referring) refsOf(part.codec, part.get(value), refs);
    return { row, refs, blobs: this.blobs.map((part) => pack(part.codec, part.get(value))) };
  }

  /** Zeroes the fields that only another layout receives. */
  clearOthers(value: Struct, other: Layout): void {
    if (other === this) return;
    const received = new Set(this.parts.map(({ field }) => field));
    for (const part of other.parts) if (!received.has(part.field)) part.set(value, part.codec.zero());
  }

  /** Rounds each float32 of a value, outside its blobs. */
  round(value: Struct): void {
    for (const part of this.parts) {
      if (part.codec instanceof FloatCodec) part.set(value, part.codec.rounded(part.get(value) as number));
    }
  }
}

export interface Captured {
  row: Int32Array;
  blobs: readonly Uint8Array[];
  refs: readonly number[];
}

/** A quaternion that is unit to float32 precision keeps its bits, and zero becomes the identity. */
export function normalize(pose: Pose, at: number): void {
  const length = Math.hypot(pose[at], pose[at + 1], pose[at + 2], pose[at + 3]);
  if (length === 0) pose[at + 3] = 1;
  else if (Math.abs(length * length - 1) >= 1e-6) for (let i = at; i < at + 4; i++) pose[i] /= length;
}
