import { Reader } from "../bytes/reader.js";
import type { Pose } from "../util.js";
import { dealer, pack, refsOf, unpack } from "./compile.js";
import { ArrayForm, StructForm } from "./containers.js";
import { FloatForm } from "./floats.js";
import { type Form, type Holder, type Lane, maxBytes, NumberForm, RefForm, sum } from "./form.js";
import { demand, type Field } from "./schema.js";

/** A client's relation to one entity, which decides the fields that it receives. */
export const STRANGER = 0;
export const OWNER = 1;
export const TEAMMATE = 2;

type ValueOf<F> = F extends Form<infer T> ? T : never;

type Key = string | number;

/** A piece of a type that travels as a unit, and where it lies in a value and in a row. */
export class Part<F extends Form = Form> {
  lane = 0;
  /** Where a motion lies in a pose, which holds every motion's components in the game's units. */
  pose = 0;

  constructor(
    readonly form: F,
    readonly field: Field,
    readonly path: Key[],
    readonly key: Key,
    readonly atSpawn: boolean,
  ) {}

  holder(value: Holder): Holder {
    let holder = value;
    for (let i = 0; i < this.path.length; i++) holder = holder[this.path[i]] as Holder;
    return holder;
  }

  get(value: Holder): ValueOf<F> {
    return this.holder(value)[this.key] as ValueOf<F>;
  }

  set(value: Holder, to: unknown): void {
    this.holder(value)[this.key] = to;
  }
}

export type Motion = Part<FloatForm>;

function receives(audience: Field["audience"], viewer: number): boolean {
  if (audience === "owner") return viewer === OWNER;
  if (audience === "others") return viewer !== OWNER;
  return audience === "team" ? viewer !== STRANGER : !audience;
}

/** Lists what a viewer receives, with structs and small arrays opened. */
export function partsOf(root: StructForm, viewer: number): Part[] {
  const parts: Part[] = [];
  const visit = (form: Form, field: Field, path: Key[], inSpawn: boolean): void => {
    if (!receives(field.audience, viewer)) return;
    const atSpawn = inSpawn || Boolean(field.spawn);
    if (form instanceof StructForm) {
      for (const member of form.members) visit(member.form, member.field, [...path, member.name], atSpawn);
    } else if (form instanceof ArrayForm && form.flattens) {
      for (let i = 0; i < form.length; i++) visit(form.elem, field.elem as Field, [...path, i], atSpawn);
    } else {
      parts.push(new Part(form, field, path.slice(0, -1), path[path.length - 1], atSpawn));
    }
  };
  visit(root, { kind: "struct" }, [], false);
  return parts;
}

/** A type as one viewer receives it. It moves values to and from rows, poses, blobs and references. */
export class Layout {
  readonly lanes: Lane[] = [];
  readonly motions: Motion[] = [];
  readonly blobs: Part[] = [];
  /** The lanes whose every change is delivered. */
  readonly reliable: number[] = [];
  readonly motionLanes: number;
  readonly poseLength: number;
  readonly maxRefs: number;
  readonly maxInitialBytes: number;
  readonly position: Motion | undefined;
  readonly velocity: Motion | undefined;
  readonly orientation: Motion | undefined;
  /** Whether the first reference is a parent. */
  readonly attachable: boolean;
  private readonly discretes: Part<NumberForm>[] = [];
  private readonly initial: Part[] = [];
  private readonly referring: Part[];

  constructor(readonly parts: Part[]) {
    for (const part of parts) {
      if (part.atSpawn) this.initial.push(part);
      else if (part.form instanceof FloatForm && !part.field.snap) this.motions.push(part as Motion);
      else if (part.form instanceof NumberForm) this.discretes.push(part as Part<NumberForm>);
      else if (!(part.form instanceof RefForm)) this.blobs.push(part);
    }
    let poseLength = 0;
    for (const motion of this.motions) {
      this.place(motion);
      motion.pose = poseLength;
      poseLength += motion.form.dims;
    }
    this.poseLength = poseLength;
    this.motionLanes = this.lanes.length;
    for (const part of this.discretes) {
      this.place(part);
      if (part.field.reliable) this.reliable.push(...part.form.lanes.map((_, i) => part.lane + i));
    }
    this.referring = parts.filter(({ form }) => form.size.refs > 0);
    this.maxRefs = sum(parts.map(({ form }) => form.size)).refs;
    this.maxInitialBytes = maxBytes(sum(this.initial.map(({ form }) => form.size)));
    [this.position, this.velocity, this.orientation] = ["position", "velocity", "orientation"].map((role) =>
      this.motions.find(({ field }) => field.role === role),
    );
    this.attachable = this.referring[0]?.field.role === "parent";
    const dims = this.position?.form.dims;
    demand(!dims || ((dims === 2 || dims === 3) && !this.position?.form.isRotation), "a position is not a vector");
  }

  /** The most that one record can take. */
  get maxRecordBytes(): number {
    const blobs = this.blobs.map(({ form }) => maxBytes(form.size));
    if (this.maxInitialBytes > 0) blobs.push(this.maxInitialBytes);
    return blobs.reduce((total, bytes) => total + 32 + 2 * bytes, 74 + 10 * this.lanes.length + 4 * this.maxRefs);
  }

  readPose(row: Int32Array, at: number, pose: Pose): void {
    for (const { form, lane, pose: to } of this.motions) {
      form.dequantize(row, at + lane, pose, to);
      if (form.isRotation && form.isExact) normalize(pose, to);
    }
  }

  setPose(value: Holder, pose: Pose): void {
    for (const motion of this.motions) {
      const { form, key } = motion;
      const holder = motion.holder(value);
      if (form.dims === 1) holder[key] = form.gather(pose, motion.pose);
      else form.gather(pose, motion.pose, holder[key] as number);
    }
  }

  setDiscrete(value: Holder, row: Int32Array): void {
    for (const part of this.discretes) part.set(value, part.form.valueAt(row, part.lane));
  }

  /** Unlike a pose, this keeps an exact rotation that has drifted from unit length, as a replay needs. */
  setRow(value: Holder, row: Int32Array): void {
    for (const part of this.motions) part.set(value, part.form.valueAt(row, part.lane, part.get(value)));
    this.setDiscrete(value, row);
  }

  setBlob(value: Holder, i: number, blob: Uint8Array): void {
    this.blobs[i].set(value, unpack(this.blobs[i].form, blob));
  }

  setInitial(value: Holder, packed: Uint8Array): void {
    const from = new Reader(packed);
    for (const part of this.initial) part.set(value, part.form.read(from));
  }

  /** Writes the references, once the blobs that hold them are set. */
  setRefs(value: Holder, refs: readonly number[]): void {
    const next = dealer(refs);
    for (const part of this.referring) part.set(value, part.form.mapRefs(part.get(value), next));
  }

  /** Returns a value as the server would send it, but for the status lane. */
  capture(value: Holder): Captured {
    const row = new Int32Array(this.lanes.length);
    for (const part of [...this.motions, ...this.discretes]) part.form.quantize(part.get(value), row, part.lane);
    const refs: number[] = [];
    for (const part of this.referring) refsOf(part.form, part.get(value), refs);
    return { row, refs, blobs: this.blobs.map((part) => pack(part.form, part.get(value))) };
  }

  /** Zeroes the fields that only another layout receives. */
  clearOthers(value: Holder, other: Layout): void {
    if (other === this) return;
    const received = new Set(this.parts.map(({ field }) => field));
    for (const part of other.parts) if (!received.has(part.field)) part.set(value, part.form.zero());
  }

  /** Rounds each float32 of a value, outside its blobs. */
  round(value: Holder): void {
    for (const part of this.parts) {
      if (part.form instanceof FloatForm) part.set(value, part.form.rounded(part.get(value) as number));
    }
  }

  private place(part: Part<NumberForm>): void {
    part.lane = this.lanes.length;
    this.lanes.push(...part.form.lanes);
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
