import { type Quat, quat } from "./quat.js";
import { type Vec3, vec3 } from "./vec.js";

/** Places something: it turns it by rot, and then moves it by pos. */
export interface Transform {
  pos: Vec3;
  rot: Quat;
}

export const transform = {
  /** Moves to pos, and does not turn. */
  at: (pos: Vec3): Transform => ({ pos: vec3.scale(pos, 1), rot: quat.identity() }),

  /** Where t puts a point. */
  apply: (t: Transform, point: Vec3): Vec3 => vec3.add(t.pos, quat.rotate(t.rot, point)),

  /** The place of something that is at local within t. */
  mul: (t: Transform, local: Transform): Transform => ({
    pos: transform.apply(t, local.pos),
    rot: quat.mul(t.rot, local.rot),
  }),

  /** The transform that undoes t. */
  inverse(t: Transform): Transform {
    const rot = quat.conjugate(t.rot);
    return { pos: quat.rotate(rot, vec3.scale(t.pos, -1)), rot };
  },
};
