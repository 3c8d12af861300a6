import { clamp } from "../shared/page.ts";
import { terrain, type Vec3 } from "./rules.ts";

const halfHeight = Math.tan(0.46);
const [near, far] = [0.5, 4000];

const dot = (a: Vec3, b: Vec3) => a.x * b.x + a.y * b.y + a.z * b.z;

export const along = (from: Vec3, way: Vec3, distance: number): Vec3 => ({
  x: from.x + way.x * distance,
  y: from.y + way.y * distance,
  z: from.z + way.z * distance,
});

/** A camera that follows the player from behind and above. Screen points run from -1 to 1, with y up. */
export class Camera {
  heading = 0;
  eye: Vec3 = { x: 0, y: 0, z: 0 };
  distance = 15;
  #halfWidth = 1;
  #right = this.eye;
  #up = this.eye;
  #ahead = this.eye;

  zoom(factor: number): void {
    this.distance = clamp(this.distance * factor, 7, 150);
  }

  follow(target: Vec3, aspect: number): void {
    const pitch = 0.13 + 0.7 * (1 - Math.exp(-this.distance / 130));
    const [cos, sin] = [Math.cos(this.heading), Math.sin(this.heading)];
    this.#halfWidth = halfHeight * aspect;
    this.#right = { x: -sin, y: 0, z: cos };
    this.#up = { x: cos * Math.sin(pitch), y: Math.cos(pitch), z: sin * Math.sin(pitch) };
    this.#ahead = { x: cos * Math.cos(pitch), y: -Math.sin(pitch), z: sin * Math.cos(pitch) };
    this.eye = along({ ...target, y: target.y + 3.4 }, this.#ahead, -this.distance);
  }

  /** The matrix from the world to clip space, by columns. */
  matrix(): number[] {
    const column = (of: (axis: Vec3) => number, offset = 0) => [
      of(this.#right) / this.#halfWidth,
      of(this.#up) / halfHeight,
      (of(this.#ahead) * (far + near)) / (far - near) + offset,
      of(this.#ahead),
    ];
    const shift = column((axis) => -dot(axis, this.eye), (-2 * far * near) / (far - near));
    return [...column((axis) => axis.x), ...column((axis) => axis.y), ...column((axis) => axis.z), ...shift];
  }

  /** The matrix from a screen point to its ray, by columns. */
  lens(): number[] {
    const scaled = ({ x, y, z }: Vec3, by: number) => [x * by, y * by, z * by];
    return [...scaled(this.#right, this.#halfWidth), ...scaled(this.#up, halfHeight), ...scaled(this.#ahead, 1)];
  }

  /** Where a place is on the screen, and as z how far ahead. */
  project(place: Vec3): Vec3 {
    const ray = along(place, this.eye, -1);
    const z = dot(ray, this.#ahead);
    return { x: dot(ray, this.#right) / this.#halfWidth / z, y: dot(ray, this.#up) / halfHeight / z, z };
  }

  /** The ground beneath the point at which a screen point's ray comes down to chest height. */
  pointAt(x: number, y: number): Vec3 {
    const ray = along(along(this.#ahead, this.#right, x * this.#halfWidth), this.#up, y * halfHeight);
    let at = this.eye;
    for (let gone = 0; gone < 300 && at.y > terrain(at.x, at.z) + 1; gone += 0.1) at = along(this.eye, ray, gone);
    return { ...at, y: terrain(at.x, at.z) };
  }
}
