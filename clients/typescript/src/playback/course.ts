import type { Appearance, Sample } from "../replica/appearance.js";
import type { EntityKind } from "../schema/kind.js";
import type { Layout } from "../schema/layout.js";
import { clamp, type Pose } from "../util.js";
import { between, move } from "./pose.js";

/** A velocity taken from two samples is trusted for this many times the gap between them, and at least a moment. */
const COAST_GAPS = 8;
const MIN_COAST_SECONDS = 0.25;

/** Motion at a steady rate, from one time to another and still after that. */
export class Course {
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
  hold(of: Appearance, index: number): void {
    const { rate } = this;
    this.start = this.end = of.samples[index].tick;
    of.readPose(index, this.origin);
    for (let i = 0; i < rate.length; i++) rate[i] = 0;
  }

  /** Leaves the course at a time, and heads straight for the later sample at an index. */
  steer(of: Appearance, time: number, index: number): void {
    const { intro, tick } = of.samples[index];
    if (time > this.start) this.at(intro.layout, this.origin, time);
    this.start = time;
    this.end = tick;
    of.readPose(index, this.rate);
    between(intro.layout, this.rate, this.origin, this.rate, 1 / (tick - time));
  }

  /** Carries on from a sample: positions and rotations keep their velocity for a while, and other values hold. */
  coast(of: Appearance, kind: EntityKind, tickRate: number, before: Sample | undefined, index: number): void {
    this.hold(of, index);
    if (kind.smoothing !== "extrapolate" || of.status(index) & 1) return;
    const sample = of.samples[index];
    const { layout } = sample.intro;
    const { position, velocity } = layout;
    const limit = kind.coastSeconds * tickRate;
    if (before && of.jumpsAt(index - 1) === of.jumpsAt(index)) {
      const gap = sample.tick - before.tick;
      of.readPose(index - 1, this.rate);
      between(layout, this.rate, this.rate, this.origin, 1 / gap);
      for (const motion of layout.motions) {
        const { form, pose } = motion;
        if (!form.isAngle && !form.isRotation && motion !== position) this.rate.fill(0, pose, pose + form.dims);
      }
      this.end += Math.min(limit, Math.max(COAST_GAPS * gap, MIN_COAST_SECONDS * tickRate));
    }
    if (position && velocity) {
      const dims = Math.min(position.form.dims, velocity.form.dims);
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
