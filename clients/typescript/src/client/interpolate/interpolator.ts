// Draws a replica at one render time into the game's values. That time never runs backwards, and only entities that
// move or have new samples cost anything. Start at Interpolator.draw; motion.ts and fields.ts write the values.

import { greatest, retain } from "../../common/util.js";
import type { Cadence } from "../../protocol/clock/clock.js";
import { copyPose } from "../../schema/pose/pose.js";
import type { Appearance } from "../replica/appearance.js";
import type { Listener, Replica } from "../replica/replica.js";
import { RenderedEntity, renderedOf } from "./entity.js";
import { showUpTo, updateRefs } from "./fields.js";
import { Handovers } from "./handover.js";
import { Hierarchy } from "./hierarchy.js";
import { Planner } from "./motion.js";
import { rebind } from "./rebind.js";
import { Scene } from "./scene.js";

export class Interpolator implements Listener {
  cadence: Cadence;
  readonly scene: Scene;
  readonly planner: Planner;
  readonly hierarchy: Hierarchy;
  readonly handovers: Handovers;
  /** The render time of the last draw, in ticks. */
  time = 0;

  constructor(public replica: Replica) {
    const { cadence } = replica;
    this.cadence = cadence;
    const poseLength = greatest(replica.types.map((type) => type.poseLength));
    this.scene = new Scene(replica.slots);
    this.planner = new Planner(cadence, poseLength);
    this.hierarchy = new Hierarchy(this.scene, this.planner);
    this.handovers = new Handovers(this.scene, this.hierarchy, cadence);
    replica.listener = this;
  }

  /** Whether drawing later would change nothing. */
  get idle(): boolean {
    return this.scene.awake.length + this.handovers.all.size === 0;
  }

  sampled(source: Appearance, frame: number): void {
    let entity = renderedOf(source);
    if (!entity) {
      if (!source.type || source.retired || (source.left && this.cadence.tick(source.left) <= this.time)) return;
      source.rendered = entity = new RenderedEntity(source, source.type);
    }
    // A sample beyond the one that the entity is heading for changes nothing yet.
    if (frame < entity.nextFrame && frame >= entity.beforeFrame) entity.stale = true;
    if (source.left) this.scene.viewOf(entity).addDeparture(entity);
    this.scene.wake(entity);
  }

  departed(source: Appearance): void {
    if (source.rendered) this.sampled(source, -1);
  }

  /** Draws a replica that will receive no more. Its entities have the ids that they had on another screen. */
  playRecorded(): void {
    this.scene.playRecorded();
    for (const source of this.replica.slots.all()) this.sampled(source, 0);
  }

  /**
   * Switches to another server's replica. An entity whose identity is there too carries on, and the rest leave. If the
   * move is seamless, that server sends the changes of reliable fields from where the last one stopped.
   */
  switchReplica(replica: Replica, seamless: boolean): void {
    const { scene } = this;
    this.cadence = this.planner.cadence = replica.cadence;
    const drawnFrame = this.cadence.frame(this.time);
    this.replica = replica;
    replica.listener = this;
    scene.slots = replica.slots;
    for (const entity of scene.awake) entity.gone ||= entity.id === 0;
    // A predicted spawn stays, for the next server to confirm or not.
    const onScreen = [...scene.views.values()]
      .flatMap((view) => [...view.all, ...view.hidden])
      .filter((entity) => entity.source.born);
    const byIdentity = new Map(onScreen.map((entity) => [entity.source.identity, entity]));
    for (const entity of onScreen) entity.source.left = 1;
    for (const source of replica.slots.all()) {
      const entity = byIdentity.get(source.identity);
      if (entity && entity.type.name === source.type?.name && !(source.left && source.left <= drawnFrame)) {
        byIdentity.delete(source.identity);
        entity.source = source;
        source.rendered = entity;
        source.shownAs = entity.id;
      }
      this.sampled(source, 0);
    }
    for (const entity of onScreen) {
      if (entity.source.left !== 1) this.continueFrom(entity, drawnFrame, seamless);
      else scene.exit(entity);
    }
  }

  /** Makes the samples of an entity's new appearance follow from what is on screen. */
  private continueFrom(entity: RenderedEntity, frame: number, seamless: boolean): void {
    const { source, type } = entity;
    const sample = source.at(frame) ?? source.samples[0];
    entity.jumps = source.jumps(sample);
    entity.reliableSince = 0;
    if (type !== source.type) {
      this.handovers.all.delete(entity);
      rebind(this.scene, entity, sample);
    }
    if (!seamless || type !== source.type || !type.sameAudience(sample.header.viewer, entity.header.viewer)) {
      entity.reliable = source.reliableLanes(sample);
      entity.reliableSince = sample.frame;
    }
    entity.shownFrame = sample.frame - 1;
    entity.fieldsFrame = entity.confirmed = 0;
    entity.fieldsClosed = false;
    entity.stale = true;
    if (entity.attachable && !entity.controlled) this.hierarchy.attach(entity, sample);
  }

  /** Brings every value to a time, which must not be earlier than the last. */
  draw(time: number): void {
    const { scene, hierarchy } = this;
    const frame = this.cadence.frame(time);
    // Spawns and despawns come first, so that references resolve within one draw.
    this.enterAndExit(frame);
    retain(scene.awake, (entity) => {
      if (entity.gone || entity.controlled) entity.awake = false;
      else if (entity.id !== 0) this.drawEntity(entity, time, frame);
      return entity.awake;
    });
    this.handovers.draw(time - this.time, this.replica);
    this.time = time;
    this.replica.drawnFrame = frame;
    hierarchy.markChildrenMoved();
    if (scene.changed) for (const entity of scene.referring) updateRefs(scene, entity);
    scene.changed = false;
  }

  private enterAndExit(frame: number): void {
    const { scene } = this;
    const entering: RenderedEntity[] = [];
    for (const entity of scene.awake) {
      const { source } = entity;
      if (entity.gone) continue;
      const due = source.left && (source.left <= frame || entity.controlled);
      if (due && (scene.recorded || !awaitsFields(entity))) scene.exit(entity);
      else if (entity.id === 0 && source.samples[0].frame <= frame) entering.push(entity);
    }
    for (const view of scene.views.values()) {
      view.dropDeparted();
      if (scene.changed) retain(view.all, (entity) => !entity.gone);
    }
    retain(entering, (entity) => !scene.viewOf(entity).mustWait(entity));
    for (const entity of entering) if (!entity.attachable) scene.enter(entity);
    retain(entering, (entity) => entity.attachable);
    this.hierarchy.enter(entering, frame);
  }

  /** Follows a draw, and has the timeline make at once what is left of a correction. */
  endFade(entity: RenderedEntity): void {
    if (this.time >= entity.fade.end || entity.controlled || entity.gone) return;
    entity.fade.end = 0;
    copyPose(entity.layout, entity.drawn, this.planner.poseAt(entity, this.time));
    entity.layout.setPose(entity.value, entity.drawn);
  }

  private drawEntity(entity: RenderedEntity, time: number, frame: number): void {
    const jumped = (entity.stale || time >= entity.until) && this.replan(entity, time, frame);
    const { layout } = entity.header;
    if (copyPose(layout, entity.drawn, this.planner.poseAt(entity, time)) || jumped) {
      layout.setPose(entity.value, entity.drawn);
      this.scene.markMoved(entity);
    }
    const moving = entity.nextFrame !== Infinity || time < entity.trajectory.end || time < entity.fade.end;
    entity.awake = moving || entity.stale || entity.source.left !== 0;
  }

  /** Reports whether the value's pose must be written, even if what is drawn stays the same. */
  private replan(entity: RenderedEntity, time: number, frame: number): boolean {
    const index = this.nextShown(entity, time, frame);
    if (index < 0) return false;
    const { rewritten } = entity;
    const jumped = showUpTo(this.scene, entity, index);
    if (jumped) entity.fade.end = 0;
    else if (entity.stale) this.planner.correct(entity, this.time);
    this.planner.plan(entity, index, time);
    entity.stale = false;
    return jumped || rewritten;
  }

  /**
   * Returns the index of the sample to show at a time. Samples do not blend across a change of parent, of layout or of
   * control, so there it begins a handover. Until a new parent is on screen it returns -1: the trajectory stays.
   */
  private nextShown(entity: RenderedEntity, time: number, frame: number): number {
    const { source, parent } = entity;
    let index = Math.max(source.search(frame), 0);
    if (frame < entity.confirmed) {
      // A jump that it made while controlled is not taken back: it waits there.
      const last = source.search(entity.confirmed);
      if (last > index && source.jumpsAt(last) !== source.jumpsAt(index)) index = last;
    }
    const sample = source.samples[index];
    const blends = source.jumpsAt(index) === entity.jumps && sample.header.layout === entity.header.layout;
    if (entity.unshown || (blends && !entity.released)) return index;
    if (entity.attachable && !this.hierarchy.attach(entity, sample)) {
      entity.stale = true;
      return -1;
    }
    if (entity.teleportsAt(sample)) this.handovers.end(entity);
    else this.handovers.begin(entity, parent, this.planner.poseAt(entity, time));
    return index;
  }
}

/** Reports whether a departing entity may have changes still to show. */
function awaitsFields(entity: RenderedEntity): boolean {
  return entity.reliable.length > 0 && entity.source.born !== 0 && !entity.fieldsClosed;
}
