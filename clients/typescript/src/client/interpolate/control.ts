import { type Pose, same } from "../../common/util.js";
import type { Captured } from "../../schema/bind/layout.js";
import type { EntityType } from "../../schema/bind/type.js";
import { copyPose } from "../../schema/pose/pose.js";
import { Appearance, type Sample } from "../replica/appearance.js";
import { blobsHold, StoredBlob } from "../replica/blob.js";
import { RenderedEntity } from "./entity.js";
import { show, takeLanes } from "./fields.js";
import type { Interpolator } from "./interpolator.js";

/** Takes entities off the render timeline, for prediction or the game to move, and puts them back. */
export class Controller {
  constructor(readonly interpolator: Interpolator) {}

  canTakeControl(entity: RenderedEntity, sample: Sample): boolean {
    const { scene, hierarchy } = this.interpolator;
    if (scene.viewOf(entity).mustWait(entity) || hierarchy.awaitsParent(entity, sample)) return false;
    return entity.id !== 0 || sample.frame >= entity.fieldsFrame;
  }

  /**
   * Reports whether an entity can be given to the game as of a sample, which delegates it, without a leap: the timeline
   * has brought it there, or it is not on screen.
   */
  hasReached(entity: RenderedEntity, sample: Sample): boolean {
    if (entity.unshown || entity.header.delegated) return true;
    if (this.interpolator.handovers.all.has(entity) || sample.header.layout !== entity.layout) return false;
    const { source, drawn } = entity;
    return same(source.readPose(source.search(sample.frame), drawn.slice()), drawn);
  }

  /** Takes control as of a sample. An entity that is on screen begins a handover. */
  takeControl(entity: RenderedEntity, sample: Sample): void {
    const { scene, hierarchy, handovers } = this.interpolator;
    const index = entity.source.search(sample.frame);
    if (entity.id === 0) scene.enter(entity);
    entity.controlled = entity.rewritten = true;
    if (entity.unshown || entity.teleportsAt(sample)) handovers.end(entity);
    else handovers.begin(entity, entity.parent, entity.drawn);
    if (entity.attachable) hierarchy.attach(entity, sample);
    show(scene, entity, index);
    entity.source.readPose(index, entity.drawn);
    scene.markMoved(entity);
  }

  /** Sets a controlled entity's numbers, pose included, to a sample. */
  snapTo(entity: RenderedEntity, sample: Sample): void {
    this.interpolator.handovers.end(entity);
    entity.layout.setRow(entity.value, entity.source.row(sample));
    entity.layout.setDiscrete(entity.value, entity.row);
  }

  /** Puts an entity on screen that the server has not told of. */
  spawnPredicted(type: EntityType): RenderedEntity {
    const entity = new RenderedEntity(new Appearance(0, 0, undefined), type);
    entity.controlled = true;
    entity.unshown = false;
    this.interpolator.scene.enter(entity);
    return entity;
  }

  /** Gives a predicted spawn the appearance of the server's entity, which is not on screen yet. */
  merge(predicted: RenderedEntity, arrived: RenderedEntity): void {
    predicted.source = arrived.source;
    predicted.source.rendered = predicted;
    predicted.source.shownAs = predicted.id;
    predicted.fieldsClosed = arrived.fieldsClosed;
    arrived.gone = true;
    this.interpolator.departed(predicted.source); // in case it has left already
  }

  /** Takes a predicted entity off the screen. */
  remove(entity: RenderedEntity): void {
    entity.source.left = 1;
    this.interpolator.scene.wake(entity);
  }

  releaseControl(entity: RenderedEntity): void {
    entity.controlled = entity.stale = false;
    entity.rewritten = entity.released = true;
    entity.shownFrame = entity.fade.end = 0;
    entity.until = -Infinity;
    copyPose(entity.layout, entity.trajectory.origin, entity.drawn);
    entity.trajectory.hold(0);
    this.interpolator.scene.wake(entity);
  }

  setPose(entity: RenderedEntity, pose: Pose): void {
    if (!copyPose(entity.layout, entity.drawn, pose) && entity.movedIn !== 0) return;
    entity.layout.setPose(entity.value, pose);
    this.interpolator.scene.markMoved(entity);
  }

  /** Sets the fields that do not blend. */
  setDiscrete(entity: RenderedEntity, state: Captured): void {
    const { scene } = this.interpolator;
    const { layout, value } = entity;
    const refs = scene.onScreen(state.refs);
    const shown = entity.extras.blobs;
    const differs = takeLanes(entity, state.row, 0) || !blobsHold(shown, state.blobs) || !same(refs, entity.refs);
    if (!differs && entity.movedIn !== 0) return;
    const before = entity.movedIn === 0 ? undefined : entity.copyValue();
    layout.setDiscrete(value, entity.row);
    for (const [i, blob] of state.blobs.entries()) if (!shown[i]?.holds(blob)) layout.setBlob(value, i, blob);
    layout.setRefs(value, refs);
    if (entity.attachable) this.reparent(entity, scene.find(refs[0]));
    entity.refs = refs;
    entity.extras = { ...entity.extras, blobs: state.blobs.map((blob) => new StoredBlob(blob)) };
    if (before) scene.markChanged(entity, before);
  }

  private reparent(entity: RenderedEntity, parent: RenderedEntity | undefined): void {
    const { hierarchy, handovers } = this.interpolator;
    const was = entity.parent;
    if (parent === was || !hierarchy.setParent(entity, parent)) return;
    if (entity.movedIn !== 0) handovers.begin(entity, was, entity.drawn);
  }
}
