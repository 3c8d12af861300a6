import { add, inverseSqrt, mul, sqrt, sub } from "./float.js";

export interface Vec2 {
  x: number;
  y: number;
}

export interface Vec3 extends Vec2 {
  z: number;
}

const lerp = (a: number, b: number, t: number): number => add(a, mul(sub(b, a), t));

/** Points and directions in the plane, computed as in vec3. */
export const vec2 = {
  add: (v: Vec2, w: Vec2): Vec2 => ({ x: add(v.x, w.x), y: add(v.y, w.y) }),
  sub: (v: Vec2, w: Vec2): Vec2 => ({ x: sub(v.x, w.x), y: sub(v.y, w.y) }),
  scale: (v: Vec2, s: number): Vec2 => ({ x: mul(v.x, s), y: mul(v.y, s) }),
  dot: (v: Vec2, w: Vec2): number => add(mul(v.x, w.x), mul(v.y, w.y)),
  /** The signed area that v and w span: positive if w lies anticlockwise of v. */
  cross: (v: Vec2, w: Vec2): number => sub(mul(v.x, w.y), mul(v.y, w.x)),
  length: (v: Vec2): number => sqrt(vec2.dot(v, v)),
  distance: (v: Vec2, w: Vec2): number => vec2.length(vec2.sub(v, w)),
  /** The zero vector stays zero. */
  normalize: (v: Vec2): Vec2 => vec2.scale(v, inverseSqrt(vec2.dot(v, v))),
  /** Outside 0 to 1 it extrapolates. */
  lerp: (v: Vec2, w: Vec2, t: number): Vec2 => ({ x: lerp(v.x, w.x, t), y: lerp(v.y, w.y, t) }),
};

/**
 * Points and directions in space.
 *
 * This module is Go's package geom, and the client does not load it. A method there is a function here, whose first
 * argument is the receiver. Each returns a new plain object, and rounds every operand and result to float32. Results
 * equal Go's to the bit on amd64. Where Go fuses products with sums, as on arm64, the last bits may differ.
 *
 * @example
 * ship.Pos = vec3.add(ship.Pos, vec3.scale(ship.Vel, step.dt)); // ship.Pos.Add(ship.Vel.Scale(step.Dt))
 */
export const vec3 = {
  add: (v: Vec3, w: Vec3): Vec3 => ({ x: add(v.x, w.x), y: add(v.y, w.y), z: add(v.z, w.z) }),
  sub: (v: Vec3, w: Vec3): Vec3 => ({ x: sub(v.x, w.x), y: sub(v.y, w.y), z: sub(v.z, w.z) }),
  scale: (v: Vec3, s: number): Vec3 => ({ x: mul(v.x, s), y: mul(v.y, s), z: mul(v.z, s) }),
  dot: (v: Vec3, w: Vec3): number => add(vec2.dot(v, w), mul(v.z, w.z)),
  cross: (v: Vec3, w: Vec3): Vec3 => ({
    x: sub(mul(v.y, w.z), mul(v.z, w.y)),
    y: sub(mul(v.z, w.x), mul(v.x, w.z)),
    z: vec2.cross(v, w),
  }),
  length: (v: Vec3): number => sqrt(vec3.dot(v, v)),
  distance: (v: Vec3, w: Vec3): number => vec3.length(vec3.sub(v, w)),
  /** The zero vector stays zero. */
  normalize: (v: Vec3): Vec3 => vec3.scale(v, inverseSqrt(vec3.dot(v, v))),
  /** Outside 0 to 1 it extrapolates. */
  lerp: (v: Vec3, w: Vec3, t: number): Vec3 => ({ x: lerp(v.x, w.x, t), y: lerp(v.y, w.y, t), z: lerp(v.z, w.z, t) }),
};
