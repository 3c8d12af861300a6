import { clamp, newPose, type Pose } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { between, exceeds } from "../../schema/pose/pose.js";
import type { Sample } from "../replica/appearance.js";
import type { RenderedEntity } from "./entity.js";

/** A correction fades over the gap between the samples that caused it, within these bounds. */
export const MIN_FADE_MS = 100;
const MAX_FADE_MS = 600;

/** Sets the trajectories of entities from their samples. */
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

  /** Returns the pose on an entity's course, before any fade. It is valid until the next call. */
  due(entity: RenderedEntity, time: number, layout = entity.layout): Pose {
    entity.trajectory.at(layout, this.pose, time);
    return this.pose;
  }

  /** The same, faded. */
  poseAt(entity: RenderedEntity, time: number): Pose {
    entity.fade.apply(entity.layout, this.due(entity, time), time);
    return this.pose;
  }

  /** Sets the trajectory for a time at which the sample at an index is the latest. */
  plan(entity: RenderedEntity, index: number, time: number): void {
    const { source, trajectory } = entity;
    const sample = source.samples[index];
    entity.beforeFrame = sample.frame;
    if (index + 1 === source.samples.length) {
      entity.until = entity.nextFrame = Infinity;
      this.coast(entity, index);
      return;
    }
    const next = source.samples[index + 1];
    entity.until = next.tick;
    entity.nextFrame = next.frame;
    const blends =
      entity.type.smoothing !== "snap" &&
      sample.header.layout === next.header.layout &&
      source.jumpsAt(index) === source.jumpsAt(index + 1);
    if (blends && !next.onCourse) {
      trajectory.hold(source, index);
      trajectory.steer(source, sample.tick, index + 1);
      return;
    }
    this.coast(entity, index);
    const turn = this.cadence.tick(next.frame - 1);
    if (blends && time < turn) entity.until = turn;
    else if (blends) trajectory.steer(source, turn, index + 1);
  }

  /** Hides the difference between what was drawn at a time and what would have been, had the news come in time. */
  correct(entity: RenderedEntity, then: number): void {
    const { source, layout } = entity;
    const index = source.search(this.cadence.frame(then));
    if (index < 0 || entity.type.smoothing === "snap") return;
    if (source.samples[index].header.layout !== layout || source.jumpsAt(index) !== entity.jumps) return;
    this.plan(entity, index, then);
    between(layout, this.error, this.due(entity, then), entity.drawn);
    if (!exceeds(layout, this.error, 1e-9)) return;
    const gap =
      source.samples.length > 1 && !source.newest.onCourse
        ? source.newest.tick - source.samples[source.samples.length - 2].tick
        : 0;
    const length = clamp(gap, this.cadence.ticks(MIN_FADE_MS), this.cadence.ticks(MAX_FADE_MS));
    entity.fade.begin(layout, this.pose, entity.drawn, then, then + length);
  }

  private coast(entity: RenderedEntity, index: number): void {
    const { source } = entity;
    const sample = source.samples[index];
    let before: Sample | undefined;
    if (index > 0 && source.samples[index - 1].frame >= sample.header.oldestBaseline)
      before = source.samples[index - 1];
    entity.beforeFrame = before ? before.frame : 0;
    entity.trajectory.coast(source, entity.type, this.cadence.tickRate, before, index);
  }
}
