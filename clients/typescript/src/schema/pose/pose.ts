// The arithmetic of drawing between samples. The server runs the same rules to learn what each client draws, so they
// must match Go's. A pose holds a layout's motions. A shift is the same size, and holds the difference between two
// poses, or that per tick; a rotation's shift is a rotation vector. Start at between and move, then read trajectory.ts.

import { newPose, type Pose, same } from "../../common/util.js";
import type { Layout } from "../bind/layout.js";
import { wrapAngle } from "../quantize/floats.js";

/** Sets shift, which may be either pose, to the shortest way from one to the other, times a scale. */
export function between(layout: Layout, shift: Pose, from: Pose, to: Pose, scale = 1): void {
  for (const { codec, pose: at } of layout.motions) {
    if (codec.isRotation) rotationBetween(shift, from, to, at, scale);
    else if (codec.isAngle) shift[at] = wrapAngle(to[at] - from[at]) * scale;
    else for (let i = at; i < at + codec.dims; i++) shift[i] = (to[i] - from[i]) * scale;
  }
}

/** Sets out, which may be from itself, to from moved by an amount of a shift. */
export function move(layout: Layout, out: Pose, from: Pose, shift: Pose, amount: number): void {
  for (const { codec, pose: at } of layout.motions) {
    if (codec.isRotation) rotateBy(out, from, shift, at, amount);
    else for (let i = at; i < at + codec.dims; i++) out[i] = from[i] + shift[i] * amount;
  }
}

/** Returns how far apart the positions of two poses are. */
export function distance({ position }: Layout, a: Pose, b: Pose): number {
  let squared = 0;
  if (position) for (let i = position.pose; i < position.pose + position.codec.dims; i++) squared += (a[i] - b[i]) ** 2;
  return Math.sqrt(squared);
}

export function exceeds(layout: Layout, shift: Pose, least: number): boolean {
  for (let i = 0; i < layout.poseLength; i++) if (Math.abs(shift[i]) > least) return true;
  return false;
}

/** Copies one pose into another, and reports whether that changed it. */
export function copyPose(layout: Layout, to: Pose, from: Pose): boolean {
  let changed = false;
  for (let i = 0; i < layout.poseLength; i++) {
    changed ||= to[i] !== from[i];
    to[i] = from[i];
  }
  return changed;
}

/** Copies the motions that both have from a pose of another layout of the type. */
export function copyMotions(layout: Layout, to: Pose, other: Layout, from: Pose): void {
  for (const { path, key, pose, codec } of layout.motions) {
    const found = other.motions.find((motion) => motion.key === key && same(motion.path, path));
    if (found) for (let i = 0; i < codec.dims; i++) to[pose + i] = from[found.pose + i];
  }
}

/** Sets the quaternion in out to the one in q, rotated by (x, y, z, w). */
export function premultiply(out: Pose, q: Pose, at: number, x: number, y: number, z: number, w: number): void {
  const qx = q[at];
  const qy = q[at + 1];
  const qz = q[at + 2];
  const qw = q[at + 3];
  out[at] = w * qx + x * qw + y * qz - z * qy;
  out[at + 1] = w * qy - x * qz + y * qw + z * qx;
  out[at + 2] = w * qz + x * qy - y * qx + z * qw;
  out[at + 3] = w * qw - x * qx - y * qy - z * qz;
}

const difference = newPose(4);

function rotationBetween(shift: Pose, from: Pose, to: Pose, at: number, scale: number): void {
  const d = difference;
  for (let i = 0; i < 4; i++) d[i] = i < 3 ? -from[at + i] : from[at + i];
  premultiply(d, d, 0, to[at], to[at + 1], to[at + 2], to[at + 3]);
  const sine = Math.sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
  const factor = sine < 1e-12 ? 0 : ((d[3] < 0 ? -2 : 2) * Math.atan2(sine, Math.abs(d[3])) * scale) / sine;
  for (let i = 0; i < 4; i++) shift[at + i] = i < 3 ? d[i] * factor : 0;
}

function rotateBy(out: Pose, from: Pose, by: Pose, at: number, amount: number): void {
  const angle = Math.sqrt(by[at] * by[at] + by[at + 1] * by[at + 1] + by[at + 2] * by[at + 2]);
  const half = (angle * amount) / 2;
  const sine = angle === 0 ? 0 : Math.sin(half) / angle;
  premultiply(out, from, at, by[at] * sine, by[at + 1] * sine, by[at + 2] * sine, Math.cos(half));
}
