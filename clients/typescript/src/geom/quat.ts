import { add, inverseSqrt, mul, single, sub } from "./float.js";
import { type Vec3, vec3 } from "./vec.js";

/** A rotation, as a unit quaternion. */
export interface Quat extends Vec3 {
  w: number;
}

const scale = (q: Quat, s: number): Quat => ({ ...vec3.scale(q, s), w: mul(q.w, s) });

/** Rotations. Angles are in radians, and follow the right-hand rule. */
export const quat = {
  identity: (): Quat => ({ x: 0, y: 0, z: 0, w: 1 }),

  /** The axis may have any length. A zero axis gives the identity. */
  axisAngle(axis: Vec3, angle: number): Quat {
    if (axis.x === 0 && axis.y === 0 && axis.z === 0) return quat.identity();
    const half = single(angle) / 2;
    return { ...vec3.scale(vec3.normalize(axis), Math.sin(half)), w: single(Math.cos(half)) };
  },

  /** The rotation that applies r first and then q. */
  mul: (q: Quat, r: Quat): Quat => ({
    x: sub(add(add(mul(q.w, r.x), mul(q.x, r.w)), mul(q.y, r.z)), mul(q.z, r.y)),
    y: add(add(sub(mul(q.w, r.y), mul(q.x, r.z)), mul(q.y, r.w)), mul(q.z, r.x)),
    z: add(sub(add(mul(q.w, r.z), mul(q.x, r.y)), mul(q.y, r.x)), mul(q.z, r.w)),
    w: sub(sub(sub(mul(q.w, r.w), mul(q.x, r.x)), mul(q.y, r.y)), mul(q.z, r.z)),
  }),

  /** The rotation that undoes q. */
  conjugate: (q: Quat): Quat => ({ ...vec3.scale(q, -1), w: single(q.w) }),

  dot: (q: Quat, r: Quat): number => add(vec3.dot(q, r), mul(q.w, r.w)),

  /** Zero becomes the identity. */
  normalize(q: Quat): Quat {
    const s = inverseSqrt(quat.dot(q, q));
    return s === 0 ? quat.identity() : scale(q, s);
  },

  rotate(q: Quat, v: Vec3): Vec3 {
    const t = vec3.scale(vec3.cross(q, v), 2);
    return vec3.add(vec3.add(v, vec3.scale(t, q.w)), vec3.cross(q, t));
  },

  /** A fraction t of the way from q to r, along the shortest arc and at constant speed. */
  slerp(q: Quat, r: Quat, t: number): Quat {
    const cos = quat.dot(q, r);
    // Between close rotations the sines vanish, and a straight line is as good.
    const weigh = (share: number): number =>
      Math.abs(cos) < 0.9999 ? Math.sin(share * Math.acos(Math.abs(cos))) : share;
    const [a, b] = [scale(q, weigh(sub(1, t))), scale(r, (cos < 0 ? -1 : 1) * weigh(single(t)))];
    return quat.normalize({ ...vec3.add(a, b), w: add(a.w, b.w) });
  },

  /** The angle of the smallest rotation from q to r, from 0 to π. */
  angle(q: Quat, r: Quat): number {
    const d = quat.mul(quat.conjugate(q), r);
    return mul(2, Math.atan2(vec3.length(d), Math.abs(d.w)));
  },
};

/** Returns a − b the short way round, from −π to π: the turn that takes heading b to heading a. */
export function angleDiff(a: number, b: number): number {
  const d = single(a) - single(b);
  return single(d - 2 * Math.PI * Math.floor(d / (2 * Math.PI) + 0.5));
}
