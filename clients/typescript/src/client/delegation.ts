import { newPose, type Pose, same } from "../common/util.js";
import type { Slew } from "../protocol/clock/slew.js";
import { packState, type Uplink } from "../protocol/uplink/uplink.js";
import type { Captured } from "../schema/bind/layout.js";
import { save, writeTo } from "../schema/bind/values.js";
import { copyPose } from "../schema/pose/pose.js";
import { Fade } from "../schema/pose/trajectory.js";
import { ChoiceCodec } from "../schema/quantize/quantize.js";
import { lacksAny } from "../schema/version.js";
import type { Controller } from "./interpolate/control.js";
import { type RenderedEntity, renderedOf } from "./interpolate/entity.js";
import { updateRefs } from "./interpolate/fields.js";
import { valueAt } from "./predict/check.js";
import type { Edits } from "./predict/edit.js";
import type { Sample } from "./replica/appearance.js";

interface Grant {
  /** It identifies the grant. Every correction starts a new one. */
  oldestBaseline: number;
  seq: number;
  /**
   * After a change of hands the entity is ahead of the server's copy. That is sent with an offset, which fades, so that
   * it catches up and does not leap.
   */
  fade: Fade;
}

/** The client's side of the entities that the server has handed to it. */
export class Delegation {
  readonly grants = new Map<RenderedEntity, Grant>();
  private sentTick = 0;
  /** The first grant that found no room, and so goes first in the next tick. */
  private first = 0;
  /** Counts the ticks in which one found none. */
  deferred = 0;

  constructor(
    private readonly controller: Controller,
    private readonly inputClock: Slew,
    private readonly edits: Edits,
  ) {}

  /** Starts and ends grants as the newest samples say. A move to another server ends every grant. */
  follow(moved?: boolean): void {
    for (const entity of this.grants.keys()) {
      if (!moved && !entity.source.left && entity.source.newest.header.delegated) continue;
      this.grants.delete(entity);
      if (entity.source.left) continue;
      this.notePose(entity, entity.layout.capture(entity.value)); // the game has moved it since the last update
      this.controller.releaseControl(entity);
    }
    const { delegated } = this.controller.interpolator.replica;
    for (const source of delegated) {
      const entity = renderedOf(source);
      if (source.left || !entity || !source.newest.header.delegated) delegated.delete(source);
      else this.take(entity);
    }
  }

  /**
   * Overwrites an entity with a sample, which is a round trip older than what the client has made of it. So one that
   * only changes hands or parents stays where it is on screen, unless the server has also moved it.
   */
  beginGrant(entity: RenderedEntity, sample: Sample, changesHands: boolean): void {
    const { controller } = this;
    const { handovers, hierarchy } = controller.interpolator;
    const fade = new Fade(newPose(entity.type.poseLength));
    const seq = this.grants.get(entity)?.seq ?? 0;
    this.grants.set(entity, { oldestBaseline: sample.header.oldestBaseline, seq, fade });
    this.edits.beforeControl(entity, sample);
    controller.takeControl(entity, sample);
    if (!changesHands || !handovers.isPending(entity) || !hierarchy.followsOn(entity.source, sample)) {
      controller.snapTo(entity, sample);
      return;
    }
    const servers = entity.drawn.slice();
    const { time } = this.inputClock;
    handovers.keepPose(entity);
    fade.begin(entity.layout, entity.drawn, servers, time, time + 2 * handovers.lead);
  }

  /**
   * Sends what the game has changed, once a tick. It set the values in the frame before, when the input clock was at
   * then. A frame takes frameTicks.
   */
  send(to: Uplink, tick: number, then: number, frameTicks: number): void {
    let due = tick !== this.sentTick;
    this.sentTick = tick;
    // The server blends between updates. With one more in hand, it can bridge a lost one.
    const time = then + frameTicks + Math.max(frameTicks, 1);
    const grants = [...this.grants];
    const { first } = this;
    for (const i of grants.keys()) {
      const turn = (first + i) % grants.length;
      const [entity, grant] = grants[turn];
      const { source, layout } = entity;
      this.keepUnknown(entity);
      let state = layout.capture(entity.value);
      const pose = this.notePose(entity, state);
      this.confirm(entity, grant);
      if (!due) continue;
      if (then < grant.fade.end) {
        const value = entity.copyValue();
        grant.fade.apply(layout, pose, Math.max(then, grant.fade.start));
        layout.setPose(value, pose);
        state = layout.capture(value);
      }
      // An entity is sent until the server's copy is seen to be the same.
      const packed = packState(state.row, state.blobs);
      const confirmed = source.newest.extras.blobs.map((blob) => blob.bytes());
      if (same(packed, packState(source.row(source.newest), confirmed))) continue;
      due = to.hasRoomForState;
      if (due) {
        to.state(source, grant.oldestBaseline, ++grant.seq, time, packed);
      } else {
        this.first = turn;
        this.deferred++;
      }
    }
  }

  /** Puts back the server's value of what the game lacks, and in place of an enum value that the server lacks. */
  private keepUnknown(entity: RenderedEntity): void {
    const { type, value, source } = entity;
    const kept = type.parts.filter(
      (part) =>
        lacksAny(part.field) ||
        (part.codec instanceof ChoiceCodec &&
          part.field.kind !== "bool" &&
          !part.codec.choices.includes(part.get(value))),
    );
    if (kept.length > 0) writeTo(value, save(kept, valueAt(this.controller.interpolator.scene, entity, source.newest)));
  }

  private take(entity: RenderedEntity): void {
    const { controller } = this;
    const { newest } = entity.source;
    const grant = this.grants.get(entity);
    const begins = grant
      ? grant.oldestBaseline !== newest.header.oldestBaseline
      : !entity.controlled && controller.canTakeControl(entity, newest) && controller.hasReached(entity, newest);
    if (!begins) return;
    if (grant) this.notePose(entity, entity.layout.capture(entity.value)); // the game has moved it since the last update
    this.beginGrant(entity, newest, entity.controlled && entity.changesParent(newest));
  }

  /** Takes the pose that the game has given an entity for the one on screen, and returns a copy. */
  private notePose(entity: RenderedEntity, { row }: Captured): Pose {
    const { layout } = entity;
    const pose = layout.readPose(row, 0, newPose(layout.poseLength));
    if (copyPose(layout, entity.drawn, pose)) this.controller.interpolator.scene.markMoved(entity);
    return pose;
  }

  private confirm(entity: RenderedEntity, grant: Grant): void {
    const { source, layout } = entity;
    entity.confirm(source.newest.frame, source.newest);
    // References are not the client's to choose, and they change as their targets come into view.
    if (layout.maxRefs > 0 && source.newest.header.oldestBaseline === grant.oldestBaseline) {
      entity.extras = source.newest.extras;
      updateRefs(this.controller.interpolator.scene, entity);
    }
  }
}
