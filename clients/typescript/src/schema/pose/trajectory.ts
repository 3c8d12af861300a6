import type { Appearance, Sample } from "../../client/replica/appearance.js";
import { clamp, type Pose } from "../../common/util.js";
import type { Layout } from "../bind/layout.js";
import type { EntityType } from "../bind/type.js";
import { between, move } from "./pose.js";

/** A velocity taken from two samples is trusted for this many times the gap between them, and at least a moment. */
const COAST_GAPS = 8;
const MIN_COAST_SECONDS = 0.25;

/** Motion at a steady rate, from one time to another and still after that. */
export class Trajectory {
  end = 0;
  private start = 0;

  constructor(
    private readonly origin: Pose,
    private readonly rate: Pose,
  ) {}

  at(layout: Layout, out: Pose, time: number): void {
    move(layout, out, this.origin, this.rate, clamp(time, this.start, this.end) - this.start);
  }

  /** Stays at the sample at an index. */
  hold(source: Appearance, index: number): void {
    const { rate } = this;
    this.start = this.end = source.samples[index].tick;
    source.readPose(index, this.origin);
    for (let i = 0; i < rate.length; i++) rate[i] = 0;
  }

  /** Leaves the trajectory at a time, and heads straight for the later sample at an index. */
  steer(source: Appearance, time: number, index: number): void {
    const { header, tick } = source.samples[index];
    if (time > this.start) this.at(header.layout, this.origin, time);
    this.start = time;
    this.end = tick;
    source.readPose(index, this.rate);
    between(header.layout, this.rate, this.origin, this.rate, 1 / (tick - time));
  }

  /** Carries on from a sample: positions and rotations keep their velocity for a while, and other values hold. */
  coast(source: Appearance, type: EntityType, tickRate: number, before: Sample | undefined, index: number): void {
    this.hold(source, index);
    if (type.smoothing !== "extrapolate" || source.status(index) & 1) return;
    const sample = source.samples[index];
    const { layout } = sample.header;
    const { position, velocity } = layout;
    const limit = type.coastSeconds * tickRate;
    if (before && source.jumpsAt(index - 1) === source.jumpsAt(index)) {
      const gap = sample.tick - before.tick;
      source.readPose(index - 1, this.rate);
      between(layout, this.rate, this.rate, this.origin, 1 / gap);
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
