import { clamp, type Pose } from "../../common/util.js";
import type { Layout } from "../bind/layout.js";
import { between, move } from "./pose.js";

/** A velocity taken from two samples is trusted for this many times the gap between them, or the minimum if longer. */
const COAST_GAPS = 8;
const MIN_COAST_SECONDS = 0.25;

/** Motion at a steady rate, from one time to another and still after that. */
export class Trajectory {
  end = 0;
  private start = 0;

  constructor(
    readonly origin: Pose,
    private readonly rate: Pose,
  ) {}

  at(layout: Layout, out: Pose, time: number): void {
    move(layout, out, this.origin, this.rate, clamp(time, this.start, this.end) - this.start);
  }

  /** Stays at the origin from a tick on. */
  hold(tick: number): void {
    this.start = this.end = tick;
    for (let i = 0; i < this.rate.length; i++) this.rate[i] = 0;
  }

  /** Leaves the trajectory at a time, and heads straight for a pose at a later tick. */
  steer(layout: Layout, time: number, to: Pose, tick: number): void {
    if (time > this.start) this.at(layout, this.origin, time);
    this.start = time;
    this.end = tick;
    between(layout, this.rate, this.origin, to, 1 / (tick - time));
  }

  /** Follows hold. Positions and rotations keep their velocity since any pose before, a gap of ticks earlier. */
  coast(layout: Layout, tickRate: number, limit: number, before: Pose | undefined, gap: number): void {
    const { position, velocity } = layout;
    if (before) {
      between(layout, this.rate, before, this.origin, 1 / gap);
      for (const motion of layout.motions) {
        const { codec, pose } = motion;
        if (!codec.isAngle && !codec.isRotation && motion !== position) this.rate.fill(0, pose, pose + codec.dims);
      }
      this.end += Math.min(limit, Math.max(COAST_GAPS * gap, MIN_COAST_SECONDS * tickRate));
    }
    if (position && velocity) {
      const dims = Math.min(position.codec.dims, velocity.codec.dims);
      for (let d = 0; d < dims; d++) this.rate[position.pose + d] = this.origin[velocity.pose + d] / tickRate;
      this.end = this.start + limit;
    }
  }
}

/** Hides a correction behind an offset that shrinks to nothing over a time. */
export class Fade {
  start = 0;
  end = 0;

  constructor(readonly offset: Pose) {}

  /** Starts from one pose where another is due. */
  begin(layout: Layout, due: Pose, drawn: Pose, start: number, end: number): void {
    between(layout, this.offset, due, drawn);
    this.start = start;
    this.end = end;
  }

  apply(layout: Layout, pose: Pose, time: number): void {
    if (time < this.end) move(layout, pose, pose, this.offset, (this.end - time) / (this.end - this.start));
  }
}
