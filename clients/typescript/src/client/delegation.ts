import { newPose, same } from "../common/util.js";
import { packState, type Uplink } from "../protocol/uplink/uplink.js";
import { copyPose } from "../schema/pose/pose.js";
import type { Controller } from "./interpolate/control.js";
import { type RenderedEntity, renderedOf } from "./interpolate/entity.js";
import { updateRefs } from "./interpolate/fields.js";

/** The oldest baseline identifies a grant. Every correction starts a new one. */
type Grant = { oldestBaseline: number; seq: number };

/** The client's side of the entities that the server has handed to it. */
export class Delegation {
  readonly grants = new Map<RenderedEntity, Grant>();
  private sentTick = 0;

  constructor(private readonly controller: Controller) {}

  /** Starts and ends grants as the newest samples say. A move to another server ends every grant. */
  follow(moved?: boolean): void {
    for (const entity of this.grants.keys()) {
      if (!moved && !entity.source.left && entity.source.newest.header.delegated) continue;
      this.grants.delete(entity);
      if (!entity.source.left) this.controller.releaseControl(entity);
    }
    const { delegated } = this.controller.interpolator.replica;
    for (const source of delegated) {
      const entity = renderedOf(source);
      if (source.left || !entity || !source.newest.header.delegated) delegated.delete(source);
      else this.take(entity);
    }
  }

  /** Sends what the game has changed, once a tick. */
  send(to: Uplink, tick: number): void {
    for (const [entity, grant] of this.grants) this.sendOne(to, entity, grant, tick > this.sentTick);
    this.sentTick = Math.max(this.sentTick, tick);
  }

  private take(entity: RenderedEntity): void {
    const { newest } = entity.source;
    if (!this.grants.has(entity) && (entity.controlled || !this.controller.canTakeControl(entity, newest))) return;
    const grant = this.grants.get(entity) ?? { oldestBaseline: 0, seq: 0 };
    this.grants.set(entity, grant);
    if (grant.oldestBaseline === newest.header.oldestBaseline) return;
    grant.oldestBaseline = newest.header.oldestBaseline;
    this.controller.takeControl(entity, newest);
    entity.layout.setRow(entity.value, entity.source.row(newest));
    entity.layout.setDiscrete(entity.value, entity.row);
  }

  /** An entity is sent until the server's copy is seen to be the same. */
  private sendOne(to: Uplink, entity: RenderedEntity, grant: Grant, due: boolean): void {
    const { source, layout } = entity;
    const { row, blobs } = layout.capture(entity.value);
    const pose = layout.readPose(row, 0, newPose(layout.poseLength));
    if (copyPose(layout, entity.drawn, pose)) this.controller.interpolator.scene.markMoved(entity);
    entity.confirmed = source.newest.frame;
    // References are not the client's to choose, and they change as their targets come into view.
    if (layout.maxRefs > 0 && source.newest.header.oldestBaseline === grant.oldestBaseline) {
      entity.extras = source.newest.extras;
      updateRefs(this.controller.interpolator.scene, entity);
    }
    if (!due) return;
    const packed = packState(row, blobs);
    const confirmed = source.newest.extras.blobs.map((blob) => blob.bytes());
    if (same(packed, packState(source.row(source.newest), confirmed))) return;
    to.state(source, grant.oldestBaseline, ++grant.seq, packed);
  }
}
