import { clamp, newPose, type Pose } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import type { EntityType } from "../../schema/bind/type.js";
import { between, exceeds } from "../../schema/pose/pose.js";
import { Trajectory } from "../../schema/pose/trajectory.js";
import type { Appearance } from "../replica/appearance.js";
import type { RenderedEntity } from "./entity.js";

/** A correction fades over the gap between the samples that caused it, within these bounds. */
export const MIN_FADE_MS = 100;
const MAX_FADE_MS = 600;

/** Sets the trajectories of entities from their samples. */
export class Planner {
  // These grow if a later server has longer poses.
  private readonly pose: Pose;
  private readonly scratch: Pose;

  constructor(
    public cadence: Cadence,
    poseLength: number,
  ) {
    this.pose = newPose(poseLength);
    this.scratch = newPose(poseLength);
  }

  /** Returns the pose on an entity's trajectory, before any fade. It is valid until the next call. */
  private due(entity: RenderedEntity, time: number): Pose {
    entity.trajectory.at(entity.layout, this.pose, time);
    return this.pose;
  }

  /** The same, faded. */
  poseAt(entity: RenderedEntity, time: number): Pose {
    entity.fade.apply(entity.layout, this.due(entity, time), time);
    return this.pose;
  }

  /** Returns where the sample at an index would be at a time, if it were the newest. */
  sampledPose(source: Appearance, index: number, time: number): Pose {
    const { tick, header } = source.samples[index];
    const pose = newPose(header.layout.poseLength);
    const course = new Trajectory(source.readPose(index, pose), newPose(pose.length));
    course.hold(tick);
    this.coast(source, index, course);
    course.at(header.layout, pose, time);
    return pose;
  }

  /** Sets the trajectory for a time at which the sample at an index is the latest. */
  plan(entity: RenderedEntity, index: number, time: number): void {
    const { source, trajectory } = entity;
    const { frame, tick, header } = source.samples[index];
    const next = source.samples.at(index + 1);
    entity.beforeFrame = frame;
    entity.nextFrame = next ? next.frame : Infinity;
    entity.until = next ? next.tick : Infinity;
    source.readPose(index, trajectory.origin);
    trajectory.hold(tick);
    const continuous = next?.header.layout === header.layout && source.jumpsAt(index) === source.jumpsAt(index + 1);
    const blends = continuous && entity.type.smoothing !== "snap";
    if (!blends || next.onset) entity.beforeFrame = this.coast(source, index, trajectory);
    if (!blends) return;
    const turn = next.onset ? this.onsetTick(source, index + 1) : tick;
    if (next.onset && time < turn) entity.until = turn;
    else trajectory.steer(header.layout, turn, source.readPose(index + 1, this.scratch), next.tick);
  }

  /** Hides the difference between what was drawn at a time and what would have been, had the samples come in time. */
  correct(entity: RenderedEntity, then: number): void {
    const { source, layout } = entity;
    const index = source.search(this.cadence.frame(then));
    if (index < 0 || entity.type.smoothing === "snap") return;
    if (source.samples[index].header.layout !== layout || source.jumpsAt(index) !== entity.jumps) return;
    this.plan(entity, index, then);
    between(layout, this.scratch, this.due(entity, then), entity.drawn);
    if (!exceeds(layout, this.scratch, 1e-9)) return;
    const { newest, samples } = source;
    const gap = samples.length > 1 ? newest.tick - this.onsetTick(source, samples.length - 1) : 0;
    const length = clamp(gap, this.cadence.ticks(MIN_FADE_MS), this.cadence.ticks(MAX_FADE_MS));
    entity.fade.begin(layout, this.pose, entity.drawn, then, then + length);
  }

  /** Returns the tick from which an entity heads for the sample at an index, which is not its first. */
  private onsetTick({ samples }: Appearance, index: number): number {
    const { frame, onset } = samples[index];
    const before = samples[index - 1];
    return onset ? Math.max(this.cadence.tick(frame - onset), before.tick) : before.tick;
  }

  /** Extrapolates a trajectory that holds a sample. It returns the frame of the one before, if that is usable. */
  private coast(source: Appearance, index: number, trajectory: Trajectory): number {
    const type = source.type as EntityType;
    const { tickRate } = this.cadence;
    const { header, tick } = source.samples[index];
    const before = index > 0 && source.samples[index - 1];
    const usable = before && before.frame >= header.oldestBaseline;
    if (type.smoothing === "extrapolate" && !source.restsAt(index)) {
      const gap = usable && source.jumpsAt(index - 1) === source.jumpsAt(index) ? tick - before.tick : 0;
      const earlier = gap ? source.readPose(index - 1, this.scratch) : undefined;
      trajectory.coast(header.layout, tickRate, type.coastSeconds * tickRate, earlier, gap);
    }
    return usable ? before.frame : 0;
  }
}
