import { newPose, type Pose, same } from "../common/util.js";
import type { Slew } from "../protocol/clock/slew.js";
import { packState, type Uplink } from "../protocol/uplink/uplink.js";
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

  /** Starts and ends grants as the newest samples say. */
  follow(): void {
    for (const entity of this.grants.keys()) {
      if (entity.source.left || !entity.source.newest.header.delegated) this.release(entity);
    }
    const { delegated } = this.controller.interpolator.replica;
    for (const source of delegated) {
      const entity = renderedOf(source);
      if (source.left || !entity || !source.newest.header.delegated) delegated.delete(source);
      else this.take(entity);
    }
  }

  /**
   * Follows a move to another server. It keeps what that has delegated from the start, as the game has it, and gives up
   * the rest: a server that has failed never revokes it.
   */
  carryOver(seamless: boolean): void {
    for (const entity of this.grants.keys()) {
      const { source, drawn } = entity;
      const { header } = source.newest;
      const fromStart = header.delegated && header.oldestBaseline === source.born;
      if (!seamless || source.left || !fromStart || header.viewer !== entity.header.viewer) {
        this.release(entity);
        continue;
      }
      this.notePose(entity);
      entity.header = header;
      const servers = source.readPose(source.samples.length - 1, drawn.slice());
      // The server's copy has stood still for twice as long as at a change of hands.
      this.beginFade(entity, this.grant(entity, source.newest), servers, 4);
    }
  }

  /**
   * Overwrites an entity with a sample, which is a round trip older than what the client has made of it. So one that
   * only changes hands or parents stays where it is on screen, unless the server has also moved it.
   */
  beginGrant(entity: RenderedEntity, sample: Sample, changesHands: boolean): void {
    const { controller } = this;
    const { handovers, hierarchy } = controller.interpolator;
    const grant = this.grant(entity, sample);
    this.edits.beforeControl(entity, sample);
    controller.takeControl(entity, sample);
    if (!changesHands || !handovers.isPending(entity) || !hierarchy.followsOn(entity.source, sample)) {
      controller.snapTo(entity, sample);
      return;
    }
    const servers = entity.drawn.slice();
    handovers.keepPose(entity);
    this.beginFade(entity, grant, servers, 2);
  }

  private grant(entity: RenderedEntity, { header: { oldestBaseline } }: Sample): Grant {
    const seq = this.grants.get(entity)?.seq ?? 0;
    const grant = { oldestBaseline, seq, fade: new Fade(newPose(entity.type.poseLength)) };
    this.grants.set(entity, grant);
    return grant;
  }

  private beginFade({ layout, drawn }: RenderedEntity, { fade }: Grant, servers: Pose, leads: number): void {
    const { time } = this.inputClock;
    fade.begin(layout, drawn, servers, time, time + leads * this.controller.interpolator.handovers.lead);
  }

  private release(entity: RenderedEntity): void {
    this.grants.delete(entity);
    if (entity.source.left) return;
    this.notePose(entity); // the game has moved it since the last update
    this.controller.releaseControl(entity);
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
    if (grant) this.notePose(entity); // the game has moved it since the last update
    this.beginGrant(entity, newest, entity.controlled && entity.changesParent(newest));
  }

  /** Takes the pose that the game has given an entity for the one on screen, and returns a copy. */
  private notePose(entity: RenderedEntity, { row } = entity.layout.capture(entity.value)): Pose {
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
