import { clamp, newPose, type Pose } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { between, exceeds } from "../../schema/pose/pose.js";
import type { RenderedEntity } from "./entity.js";

/** A correction fades over the gap between the samples that caused it, within these bounds. */
export const MIN_FADE_MS = 100;
const MAX_FADE_MS = 600;

/** Sets the trajectories of entities from their samples. */
export class Planner {
  private readonly pose: Pose;
  private readonly scratch: Pose;

  constructor(
    private readonly cadence: Cadence,
    poseLength: number,
  ) {
    this.pose = newPose(poseLength);
    this.scratch = newPose(poseLength);
  }

  /** Returns the pose on an entity's trajectory, before any fade. It is valid until the next call. */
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
    const { frame, tick, header } = source.samples[index];
    const next = source.samples.at(index + 1);
    entity.beforeFrame = frame;
    entity.nextFrame = next ? next.frame : Infinity;
    entity.until = next ? next.tick : Infinity;
    source.readPose(index, trajectory.origin);
    trajectory.hold(tick);
    const continuous = next?.header.layout === header.layout && source.jumpsAt(index) === source.jumpsAt(index + 1);
    const blends = continuous && entity.type.smoothing !== "snap";
    if (!blends || next.onCourse) this.coast(entity, index);
    if (!blends) return;
    // A sample that is on course says that coasting was right until the frame before it.
    const turn = next.onCourse ? this.cadence.tick(next.frame - 1) : tick;
    if (next.onCourse && time < turn) entity.until = turn;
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
    const gap = samples.length > 1 && !newest.onCourse ? newest.tick - samples[samples.length - 2].tick : 0;
    const length = clamp(gap, this.cadence.ticks(MIN_FADE_MS), this.cadence.ticks(MAX_FADE_MS));
    entity.fade.begin(layout, this.pose, entity.drawn, then, then + length);
  }

  private coast(entity: RenderedEntity, index: number): void {
    const { source, type } = entity;
    const { tickRate } = this.cadence;
    const { header, tick } = source.samples[index];
    const before = index > 0 && source.samples[index - 1];
    const usable = before && before.frame >= header.oldestBaseline;
    entity.beforeFrame = usable ? before.frame : 0;
    if (type.smoothing !== "extrapolate" || source.status(index) & 1) return;
    const gap = usable && source.jumpsAt(index - 1) === source.jumpsAt(index) ? tick - before.tick : 0;
    const earlier = gap ? source.readPose(index - 1, this.scratch) : undefined;
    entity.trajectory.coast(header.layout, tickRate, type.coastSeconds * tickRate, earlier, gap);
  }
}
