import { newPose, type Pose } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import type { Layout } from "../../schema/bind/layout.js";
import { between, copyMotions, move } from "../../schema/pose/pose.js";
import { Transform } from "../../schema/pose/transform.js";
import { add, dot, lengthOf, subtract, type Vector, ZERO } from "../../schema/pose/vector.js";
import type { Replica } from "../replica/replica.js";
import { type Attachments, type RenderedEntity, worldTransform } from "./entity.js";
import type { Hierarchy } from "./hierarchy.js";
import { MIN_FADE_MS } from "./motion.js";
import type { Scene } from "./scene.js";

/** An entity makes up an offset by moving this much faster or slower than it otherwise would. */
const CATCH_UP = 0.5;
/** One that is ahead, and has stopped, waits this much longer than the lead for its motion to go on. */
const EXTRA_PATIENCE_MS = 400;

/** Where an entity would have been without a change: at a pose within a parent. */
type Start = { layout: Layout; pose: Pose; parent: RenderedEntity | undefined };

class Handover {
  /** The ticks between the two timelines, or 0 if they are the same. */
  lead = 0;
  /** Set until the end of its first draw. */
  pending: Start | undefined;
  readonly offset: Pose;
  /** How much of the offset is left. */
  share = 0;
  // In the world: the entity's last position without the offset, its latest moves, and the whole offset.
  position = ZERO;
  heading = ZERO;
  shift = ZERO;
  waited = 0;

  constructor(readonly entity: RenderedEntity) {
    this.offset = newPose(entity.type.poseLength);
  }
}

/**
 * Hides each change in what moves an entity: the timeline, prediction, the game, or a parent. The entity starts from
 * where it was on screen, and that offset shrinks to nothing.
 *
 * What a client controls is ahead of the render time, so on its way back to the timeline it is ahead of where it should
 * be. Fading that out in a set time would move it backwards. So the offset then shrinks only as the entity moves.
 */
export class Handovers {
  /** How many ticks ahead of the render time the controlled entities are. */
  lead = 0;
  readonly all = new Map<RenderedEntity, Handover>();

  constructor(
    private readonly scene: Scene,
    private readonly hierarchy: Hierarchy,
    private readonly cadence: Cadence,
  ) {}

  /** Reports whether the next draw will hide a jump of an entity's pose. */
  isPending(entity: RenderedEntity): boolean {
    return Boolean(this.all.get(entity)?.pending);
  }

  /** Notes where an entity would be without a change. */
  begin(entity: RenderedEntity, parent: RenderedEntity | undefined, at: Pose): void {
    const lead = entity.released || entity.carriedByControl || parent?.carriedByControl ? this.lead : 0;
    if (lead === 0 && entity.type.smoothing === "snap" && !this.all.has(entity)) return;
    const handover = this.all.get(entity) ?? new Handover(entity);
    this.all.set(entity, handover);
    handover.lead = Math.max(handover.lead, lead);
    if (handover.pending) return;
    const { layout } = entity;
    const pose = at.slice();
    move(layout, pose, pose, handover.offset, handover.share);
    handover.pending = { layout, pose, parent };
  }

  /** Lets an entity jump to where it should be. */
  end(entity: RenderedEntity): void {
    if (!this.all.delete(entity)) return;
    entity.layout.setPose(entity.value, entity.drawn);
    this.scene.markMoved(entity);
  }

  /** Ends a pending handover by making the pose on screen the entity's own. */
  keepPose(entity: RenderedEntity): void {
    startPose(this.all.get(entity) as Handover, worldTransform(entity, this.former()), entity.drawn);
    this.end(entity);
  }

  /** Adds the offsets to what has been drawn, parents first. The replica's drawn frame is still that of the last draw. */
  draw(elapsed: number, replica: Replica): void {
    if (this.all.size === 0) return;
    for (const entity of this.all.keys()) if (entity.gone) this.all.delete(entity);
    const handovers = [...this.all.values()].sort((a, b) => a.entity.depth - b.entity.depth);
    for (const handover of handovers) {
      if (handover.pending) continue;
      this.shrink(handover, elapsed);
      this.drawOffset(handover);
    }
    const former = this.former();
    const pending = handovers.filter((handover) => handover.pending);
    const worlds = pending.map(({ entity }) => worldTransform(entity, former));
    for (const [i, handover] of pending.entries()) this.measure(handover, worlds[i], replica);
  }

  private former(): Attachments {
    const former: Attachments = new Map();
    for (const { entity, pending } of this.all.values()) {
      if (pending) former.set(entity, { parent: pending.parent, local: Transform.of(pending.layout, pending.pose) });
    }
    return former;
  }

  /** Works out the offset of a pending handover, and draws it. */
  private measure(handover: Handover, world: Transform, { newestFrame, drawnFrame }: Replica): void {
    const { entity } = handover;
    const start = entity.drawn.slice();
    startPose(handover, world, start);
    between(entity.layout, handover.offset, entity.drawn, start);
    handover.pending = undefined;
    handover.share = 1;
    handover.waited = 0;
    handover.position = positionWithoutOffset(entity);
    // It may be pausing already, as a delegated entity does until its client has heard of a new parent.
    const at = (frame: number): Vector => this.hierarchy.sampledPosition(entity.source, frame);
    handover.heading = subtract(at(newestFrame), at(drawnFrame - 2));
    this.drawOffset(handover);
    handover.shift = subtract(worldTransform(entity).pos, handover.position);
    // Perhaps only this client has seen it move.
    if (handover.lead > 0 && !entity.controlled && lengthOf(handover.heading) === 0) handover.heading = handover.shift;
    // It may have been put somewhere, as in a hand, and is then not ahead.
    if (handover.lead === 0 && lengthOf(handover.shift) > lengthOf(handover.heading)) handover.shift = ZERO;
  }

  private shrink(handover: Handover, elapsed: number): void {
    const { entity, lead, shift } = handover;
    const position = positionWithoutOffset(entity);
    const step = subtract(position, handover.position);
    const moved = lengthOf(step);
    handover.position = position;
    if (moved > 0) handover.heading = add(step, handover.heading, 0.75); // so that a small correction does not turn it

    const byTime = elapsed / Math.max(lead, this.cadence.ticks(MIN_FADE_MS));
    if (dot(shift, handover.heading) <= 0) {
      handover.share -= byTime;
      return;
    }
    // One that comes to rest waits where it is, and does not pass the stop.
    const stops = !entity.controlled && entity.source.restsAt(entity.source.samples.length - 1);
    const byMotion = ((stops ? 1 : CATCH_UP) * moved) / lengthOf(shift);
    handover.waited = byMotion < byTime / 8 ? handover.waited + elapsed : 0;
    const endedUpBehind = handover.waited > this.lead + this.cadence.ticks(EXTRA_PATIENCE_MS);
    handover.share -= endedUpBehind ? byTime : Math.min(byMotion, byTime);
  }

  private drawOffset({ entity, offset, share }: Handover): void {
    if (share <= 0) {
      this.end(entity);
      return;
    }
    const pose = entity.drawn.slice();
    move(entity.layout, pose, pose, offset, share);
    entity.layout.setPose(entity.value, pose);
    this.scene.markMoved(entity);
  }
}

/** Sets those of a pose's motions that were on screen before a pending handover, within the present parent. */
function startPose({ entity, pending }: Handover, world: Transform, at: Pose): void {
  const { layout, pose } = pending as Start;
  copyMotions(entity.layout, at, layout, pose);
  if (entity.attachable) world.within(worldTransform(entity.parent)).write(entity.layout, at);
}

function positionWithoutOffset(entity: RenderedEntity): Vector {
  entity.layout.setPose(entity.value, entity.drawn);
  return worldTransform(entity).pos;
}
