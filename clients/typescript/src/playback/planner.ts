import type { Cadence } from "../clock.js";
import type { Sample } from "../replica/appearance.js";
import { clamp, newPose, type Pose } from "../util.js";
import type { Actor } from "./actor.js";
import { between, exceeds } from "./pose.js";

/** A correction fades over the gap between the samples that caused it, within these bounds. */
export const MIN_FADE_MS = 100;
const MAX_FADE_MS = 600;

/** Sets the courses of actors from their samples. */
export class Planner {
  private readonly pose: Pose;
  private readonly error: Pose;

  constructor(
    private readonly cadence: Cadence,
    poseLength: number,
  ) {
    this.pose = newPose(poseLength);
    this.error = newPose(poseLength);
  }

  /** Returns the pose on an actor's course, before any fade. It is valid until the next call. */
  due(actor: Actor, time: number, layout = actor.layout): Pose {
    actor.course.at(layout, this.pose, time);
    return this.pose;
  }

  /** The same, faded. */
  poseAt(actor: Actor, time: number): Pose {
    actor.fade.apply(actor.layout, this.due(actor, time), time);
    return this.pose;
  }

  /** Sets the course for a time at which the sample at an index is the latest. */
  plan(actor: Actor, index: number, time: number): void {
    const { of, course } = actor;
    const sample = of.samples[index];
    actor.beforeFrame = sample.frame;
    if (index + 1 === of.samples.length) {
      actor.until = actor.nextFrame = Infinity;
      this.coast(actor, index);
      return;
    }
    const next = of.samples[index + 1];
    actor.until = next.tick;
    actor.nextFrame = next.frame;
    const blends =
      actor.kind.smoothing !== "snap" &&
      sample.intro.layout === next.intro.layout &&
      of.jumpsAt(index) === of.jumpsAt(index + 1);
    if (blends && !next.onCourse) {
      course.hold(of, index);
      course.steer(of, sample.tick, index + 1);
      return;
    }
    this.coast(actor, index);
    const turn = this.cadence.tick(next.frame - 1);
    if (blends && time < turn) actor.until = turn;
    else if (blends) course.steer(of, turn, index + 1);
  }

  /** Hides the difference between what was drawn at a time and what would have been, had the news come in time. */
  correct(actor: Actor, then: number): void {
    const { of, layout } = actor;
    const index = of.search(this.cadence.frame(then));
    if (index < 0 || actor.kind.smoothing === "snap") return;
    if (of.samples[index].intro.layout !== layout || of.jumpsAt(index) !== actor.jumps) return;
    this.plan(actor, index, then);
    between(layout, this.error, this.due(actor, then), actor.drawn);
    if (!exceeds(layout, this.error, 1e-9)) return;
    const gap =
      of.samples.length > 1 && !of.newest.onCourse ? of.newest.tick - of.samples[of.samples.length - 2].tick : 0;
    const length = clamp(gap, this.cadence.ticks(MIN_FADE_MS), this.cadence.ticks(MAX_FADE_MS));
    actor.fade.begin(layout, this.pose, actor.drawn, then, then + length);
  }

  private coast(actor: Actor, index: number): void {
    const { of } = actor;
    const sample = of.samples[index];
    let before: Sample | undefined;
    if (index > 0 && of.samples[index - 1].frame >= sample.intro.floor) before = of.samples[index - 1];
    actor.beforeFrame = before ? before.frame : 0;
    actor.course.coast(of, actor.kind, this.cadence.tickRate, before, index);
  }
}
