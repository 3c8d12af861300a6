import { clamp, newPose, POWERS, type Pose } from "../../common/util.js";
import { Lane, NumberCodec, type OnInvalid, WHOLE } from "../codec.js";
import type { Field, Scale } from "../schema.js";

/** A float, or a vector with as many of these members as it has dimensions. */
export type Floats = number | { x: number; y: number; z?: number; w?: number };

const ZEROS = [() => 0, () => ({ x: 0, y: 0 }), () => ({ x: 0, y: 0, z: 0 }), () => ({ x: 0, y: 0, z: 0, w: 0 })];
const TURN = 2 * Math.PI;
/** The float32 nearest to π is above it, outside [-π, π). */
const BELOW_PI = Math.fround(3.1415925);

const bits = new DataView(new ArrayBuffer(8));
const components = newPose(4);

/** Halves go away from zero. */
const round = (v: number): number => (v < 0 ? -Math.round(-v) : Math.round(v));

/** Maps a float's leading bits to an integer that sorts as the floats do, and back. */
const sorted = (high: number): number => high ^ ((high >> 31) & 0x7fffffff);

export const wrapAngle = (radians: number): number => radians - TURN * Math.floor(radians / TURN + 0.5);

function lanesOf(field: Field, reach: number): Lane[] {
  const { dims = 1, precision = 32, scale } = field;
  if (scale) return new Array(dims).fill(new Lane(scale.min, scale.max));
  if (!field.bits) return new Array((dims * precision) / 32).fill(WHOLE);
  if (field.kind === "angle") return [new Lane(-reach - 1, reach)];
  return [new Lane(0, 3), ...new Array(3).fill(new Lane(-reach, reach))];
}

/** A float, a vector, an angle or a rotation. */
export class FloatCodec extends NumberCodec<Floats> {
  readonly dims: number;
  readonly isAngle: boolean;
  readonly isRotation: boolean;
  readonly isExact: boolean;
  readonly isSingle: boolean;
  /** Whether it is a rounded rotation, whose first lane names the component that is left out. */
  readonly isFolded: boolean;
  /** Whether it is exact and of float64s, which take two lanes each. */
  readonly hasLowHalves: boolean;
  /** The largest lane of a rounded angle or rotation. */
  readonly reach: number;
  private readonly scale: Scale | undefined;
  /** It means nothing if the codec is exact. */
  readonly step: number;

  constructor(field: Field) {
    const reach = field.bits ? POWERS[field.bits - 1] - 1 : 0;
    super(lanesOf(field, reach), ZEROS[(field.dims ?? 1) - 1]);
    this.dims = field.dims ?? 1;
    this.isAngle = field.kind === "angle";
    this.isRotation = field.kind === "rotation";
    this.isExact = !field.scale && !field.bits;
    this.isSingle = field.precision === 32;
    this.isFolded = this.isRotation && !this.isExact;
    this.hasLowHalves = this.isExact && !this.isSingle;
    this.reach = reach;
    this.scale = field.scale;
    this.step = field.scale?.step ?? (this.isAngle ? TURN / (2 * reach + 2) : Math.SQRT2 / 2 / reach);
  }

  override copy(value: Floats): Floats {
    return typeof value === "object" ? { ...value } : value;
  }

  toComponents(value: Floats, out: Pose, to: number): void {
    if (typeof value !== "object") {
      out.fill(value, to, to + this.dims);
      return;
    }
    out[to] = value.x;
    if (this.dims > 1) out[to + 1] = value.y;
    if (this.dims > 2) out[to + 2] = value.z ?? 0;
    if (this.dims > 3) out[to + 3] = value.w ?? 0;
  }

  /** Undoes toComponents, rounding as Go does when it stores the field. */
  fromComponents(from: Pose, at: number, into?: Floats): Floats {
    if (this.dims === 1) {
      if (!this.isAngle || this.isExact) return this.narrow(from[at]);
      const angle = wrapAngle(from[at]);
      return this.isSingle ? Math.fround(clamp(angle, -BELOW_PI, BELOW_PI)) : angle;
    }
    const vector = (into ?? this.zero()) as Exclude<Floats, number>;
    vector.x = this.narrow(from[at]);
    vector.y = this.narrow(from[at + 1]);
    if (this.dims > 2) vector.z = this.narrow(from[at + 2]);
    if (this.dims > 3) vector.w = this.narrow(from[at + 3]);
    return vector;
  }

  /** Rounds what a step computed in doubles to what Go's field would hold. */
  rounded(value: Floats): Floats {
    if (!this.isSingle) return value;
    this.toComponents(value, components, 0);
    return this.fromComponents(components, 0, value);
  }

  valueAt(row: Int32Array, at: number, into?: Floats): Floats {
    this.dequantize(row, at, components, 0);
    return this.fromComponents(components, 0, into);
  }

  dequantize(row: Int32Array, at: number, out: Pose, to: number): void {
    if (this.isExact) {
      for (let i = 0; i < this.dims; i++) out[to + i] = this.isSingle ? single(row[at + i]) : double(row, at + 2 * i);
    } else if (this.isRotation) {
      this.unfold(row, at, out, to);
    } else {
      const origin = this.scale ? this.scale.origin : 0;
      for (let i = 0; i < this.dims; i++) out[to + i] = origin + row[at + i] * this.step;
    }
  }

  quantize(value: Floats, row: Int32Array, at: number, onInvalid?: OnInvalid): void {
    this.toComponents(value, components, 0);
    for (let i = 0; i < this.dims; i++) {
      components[i] = this.narrow(components[i]);
      if (Number.isFinite(components[i])) continue;
      onInvalid?.("is not a finite number");
      components[i] = 0;
    }
    if (this.isFolded) this.fold(components, row, at);
    else for (let i = 0; i < this.dims; i++) this.quantizeOne(components[i], row, at, i, onInvalid);
  }

  private narrow(v: number): number {
    return this.isSingle ? Math.fround(v) : v;
  }

  private quantizeOne(v: number, row: Int32Array, at: number, i: number, onInvalid?: OnInvalid): void {
    const { scale } = this;
    if (scale) {
      const steps = round((v - scale.origin) / scale.step);
      row[at + i] = clamp(steps, scale.min, scale.max);
      const outside = Math.fround(v) < Math.fround(scale.low) || Math.fround(v) > Math.fround(scale.high);
      if (row[at + i] !== steps && outside) onInvalid?.(`is not from ${scale.low} to ${scale.high}`);
    } else if (!this.isExact) {
      const spare = 32 - this.lanes[0].bits;
      row[at] = (round((Math.abs(v) > 1e6 ? v % TURN : v) / this.step) << spare) >> spare;
    } else if (this.isSingle) {
      bits.setFloat32(0, v);
      row[at + i] = sorted(bits.getInt32(0));
    } else {
      bits.setFloat64(0, v);
      row[at + 2 * i] = sorted(bits.getInt32(0));
      row[at + 2 * i + 1] = bits.getInt32(4) ^ (bits.getInt32(0) >> 31);
    }
  }

  /** Stores the index of a quaternion's largest component, and the other three. */
  private fold(q: Pose, row: Int32Array, at: number): void {
    let largest = 3;
    for (let i = 0; i < 3; i++) if (Math.abs(q[i]) > Math.abs(q[largest])) largest = i;
    const [a, b, c] = q.filter((_, i) => i !== largest).map((v) => v / (q[largest] || 1));
    const scale = (Math.SQRT2 * this.reach) / Math.sqrt(a * a + b * b + c * c + 1);
    row.set([largest, round(a * scale), round(b * scale), round(c * scale)], at);
  }

  private unfold(row: Int32Array, at: number, q: Pose, to: number): void {
    const largest = row[at] & 3;
    let squared = 0;
    for (let i = 1; i < 4; i++) squared += row[at + i] * this.step * (row[at + i] * this.step);
    const length = squared > 1 ? Math.sqrt(squared) : 1;
    for (let i = 0; i < 3; i++) q[to + (i < largest ? i : i + 1)] = (row[at + 1 + i] * this.step) / length;
    q[to + largest] = Math.sqrt(Math.max(1 - squared, 0));
  }
}

const finiteOrZero = (v: number): number => (Number.isFinite(v) ? v : 0);

function single(lane: number): number {
  bits.setInt32(0, sorted(lane));
  return finiteOrZero(bits.getFloat32(0));
}

function double(row: Int32Array, at: number): number {
  bits.setInt32(0, sorted(row[at]));
  bits.setInt32(4, row[at + 1] ^ (row[at] >> 31));
  return finiteOrZero(bits.getFloat64(0));
}
