import { newPose, type Pose } from "../../common/util.js";
import { type Layout, normalize } from "../bind/layout.js";
import type { Motion } from "../bind/part.js";
import type { Struct } from "../codec.js";
import { wrapAngle } from "../quantize/floats.js";
import { premultiply } from "./pose.js";

type Quat = Pose;

function product(a: Quat, b: Quat): Quat {
  const out = newPose(4);
  premultiply(out, b, 0, a[0], a[1], a[2], a[3]);
  return out;
}

const conjugate = (q: Quat): Quat => q.map((v, i) => (i < 3 ? -v : v));

const rotate = (q: Quat, v: Quat): Quat => product(product(q, v), conjugate(q));

/** An angle turns about y in space, and z in the plane. */
const upAxis = (position: Motion | undefined): number => (position?.codec.dims === 2 ? 2 : 1);

/** A position and an orientation, within a parent or in the world. The default is the identity. */
export class Transform {
  constructor(
    readonly pos: Quat = newPose(4),
    readonly rot: Quat = newPose(4).fill(1, 3),
  ) {}

  static of({ position, orientation }: Layout, pose: Pose): Transform {
    const transform = new Transform();
    if (position) for (let d = 0; d < position.codec.dims; d++) transform.pos[d] = pose[position.pose + d];
    if (orientation?.codec.isAngle) {
      transform.rot[upAxis(position)] = Math.sin(pose[orientation.pose] / 2);
      transform.rot[3] = Math.cos(pose[orientation.pose] / 2);
    } else if (orientation) {
      for (let i = 0; i < 4; i++) transform.rot[i] = pose[orientation.pose + i];
      normalize(transform.rot, 0);
    }
    return transform;
  }

  /** Reads a value's fields. */
  static ofValue(layout: Layout, value: Struct): Transform {
    const pose = newPose(layout.poseLength);
    for (const motion of layout.motions) motion.codec.toComponents(motion.get(value), pose, motion.pose);
    return Transform.of(layout, pose);
  }

  /** Undoes ofValue. */
  writeValue(layout: Layout, value: Struct): void {
    const pose = newPose(layout.poseLength);
    this.write(layout, pose);
    for (const motion of [layout.position, layout.orientation]) {
      motion?.set(value, motion.codec.fromComponents(pose, motion.pose, motion.get(value)));
    }
  }

  /** Stores it in a pose. An angle keeps only the rotation about its axis. */
  write({ position, orientation }: Layout, pose: Pose): void {
    if (position) for (let d = 0; d < position.codec.dims; d++) pose[position.pose + d] = this.pos[d];
    if (orientation?.codec.isAngle) {
      pose[orientation.pose] = wrapAngle(2 * Math.atan2(this.rot[upAxis(position)], this.rot[3]));
    } else if (orientation) {
      for (let i = 0; i < 4; i++) pose[orientation.pose + i] = this.rot[i];
    }
  }

  /** Returns the world transform of a child whose parent has this one. */
  multiply(local: Transform): Transform {
    const pos = rotate(this.rot, local.pos).map((v, i) => v + this.pos[i]);
    return new Transform(pos, product(this.rot, local.rot));
  }

  /** Returns this world transform relative to a parent's. */
  within(parent: Transform): Transform {
    const back = conjugate(parent.rot);
    const shift = this.pos.map((v, i) => v - parent.pos[i]);
    return new Transform(rotate(back, shift), product(back, this.rot));
  }
}
