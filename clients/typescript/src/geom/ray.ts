import { div, mul, single, sqrt, sub } from "./float.js";
import { quat } from "./quat.js";
import type { Transform } from "./transform.js";
import { type Vec2, type Vec3, vec2, vec3 } from "./vec.js";

/** Its direction may have any length. */
export interface Ray {
  from: Vec3;
  dir: Vec3;
}

export interface Ray2 {
  from: Vec2;
  dir: Vec2;
}

/**
 * Each test returns the distance to the first point of a solid shape: 0 from inside it, and undefined for a miss.
 *
 * @example
 * const distance = ray.sphere({ from: eye, dir: aim }, head, 0.2);
 * if (distance !== undefined) console.log("hit at", distance);
 */
export const ray = {
  /** The point at a distance along the ray. */
  at: (r: Ray, distance: number): Vec3 => vec3.add(r.from, vec3.scale(vec3.normalize(r.dir), distance)),

  sphere: (r: Ray, centre: Vec3, radius: number): number | undefined =>
    approach(vec3.sub(r.from, centre), vec3.normalize(r.dir), radius),

  /** Tests against all that is within a radius of the line from a to b. */
  capsule(r: Ray, a: Vec3, b: Vec3, radius: number): number | undefined {
    const [axis, from, dir] = [vec3.normalize(vec3.sub(b, a)), vec3.sub(r.from, a), vec3.normalize(r.dir)];
    const across = (v: Vec3): Vec3 => vec3.sub(v, vec3.scale(axis, vec3.dot(v, axis)));
    const distance = approach(across(from), across(dir), radius);
    if (distance === undefined) return undefined;
    // The ray has met an endless tube. Beyond either end, only that end's cap can be the first thing that it meets.
    const along = vec3.dot(vec3.add(from, vec3.scale(dir, distance)), axis);
    if (along < 0) return ray.sphere(r, a, radius);
    return along > vec3.distance(a, b) ? ray.sphere(r, b, radius) : distance;
  },

  /** Tests against a box that reaches half each way from its place, along its own axes. */
  box(r: Ray, place: Transform, half: Vec3): number | undefined {
    const back = quat.conjugate(place.rot);
    const [from, dir] = [quat.rotate(back, vec3.sub(r.from, place.pos)), quat.rotate(back, vec3.normalize(r.dir))];
    let [enter, leave] = [0, Infinity];
    for (const axis of ["x", "y", "z"] as const) {
      if (dir[axis] !== 0) {
        const ends = [-half[axis], half[axis]].map((side) => div(sub(side, from[axis]), dir[axis]));
        enter = Math.max(enter, Math.min(...ends));
        leave = Math.min(leave, Math.max(...ends));
      } else if (!(Math.abs(from[axis]) <= single(half[axis]))) {
        return undefined;
      }
    }
    return enter <= leave ? enter : undefined;
  },
};

/**
 * Returns the first t at which from + t × dir is within a radius of the origin. It goes by the nearest point, because
 * the quadratic formula loses a small, far target to rounding.
 */
function approach(from: Vec3, dir: Vec3, radius: number): number | undefined {
  if (vec3.dot(from, from) <= mul(radius, radius)) return 0;
  const speed2 = vec3.dot(dir, dir);
  const nearestAt = div(-vec3.dot(from, dir), speed2);
  const nearest = vec3.add(from, vec3.scale(dir, nearestAt));
  const depth2 = sub(mul(radius, radius), vec3.dot(nearest, nearest));
  return nearestAt > 0 && depth2 >= 0 ? Math.max(sub(nearestAt, sqrt(div(depth2, speed2))), 0) : undefined;
}

const inSpace = ({ x, y }: Vec2, z = 0): Vec3 => ({ x, y, z });

const rayInSpace = (r: Ray2): Ray => ({ from: inSpace(r.from), dir: inSpace(r.dir) });

/** The same in the plane. */
export const ray2 = {
  at: (r: Ray2, distance: number): Vec2 => vec2.add(r.from, vec2.scale(vec2.normalize(r.dir), distance)),

  circle: (r: Ray2, centre: Vec2, radius: number): number | undefined =>
    ray.sphere(rayInSpace(r), inSpace(centre), radius),

  /** Tests against a rectangle that reaches half each way from its centre, turned anticlockwise by angle. */
  rect(r: Ray2, centre: Vec2, half: Vec2, angle: number): number | undefined {
    const rot = quat.axisAngle({ x: 0, y: 0, z: 1 }, angle);
    return ray.box(rayInSpace(r), { pos: inSpace(centre), rot }, inSpace(half, 1));
  },
};
