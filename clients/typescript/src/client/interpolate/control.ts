import { type Pose, same } from "../../common/util.js";
import type { Captured } from "../../schema/bind/layout.js";
import type { EntityType } from "../../schema/bind/type.js";
import { copyPose } from "../../schema/pose/pose.js";
import { Appearance, type Sample } from "../replica/appearance.js";
import { blobsHold, StoredBlob } from "../replica/blob.js";
import { RenderedEntity } from "./entity.js";
import { show, takeLanes } from "./fields.js";
import type { Interpolator } from "./interpolator.js";

/** How long a controlled entity takes to fall back to the render time. */
const RELEASE_FADE_MS = 300;

/** Takes entities off the render timeline, for prediction or the game to move, and puts them back. */
export class Controller {
  constructor(readonly interpolator: Interpolator) {}

  canTakeControl(entity: RenderedEntity, sample: Sample): boolean {
    const { scene, hierarchy } = this.interpolator;
    if (scene.viewOf(entity).mustWait(entity) || hierarchy.awaitsParent(entity, sample)) return false;
    return entity.id !== 0 || sample.frame >= entity.fieldsFrame;
  }

  /** Takes control as of a sample. An entity that is on screen already keeps its pose. */
  takeControl(entity: RenderedEntity, sample: Sample): void {
    const { scene, hierarchy } = this.interpolator;
    const index = entity.source.search(sample.frame);
    if (entity.id === 0) scene.enter(entity);
    entity.controlled = entity.rewritten = true;
    if (entity.attachable) hierarchy.attach(entity, sample);
    if (show(scene, entity, index)) {
      entity.source.readPose(index, entity.drawn);
      scene.markMoved(entity);
    } else {
      entity.layout.setPose(entity.value, entity.drawn);
    }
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
    const { scene, planner, cadence, time } = this.interpolator;
    const index = Math.max(entity.source.search(cadence.frame(time)), 0);
    const { layout } = entity.source.samples[index].header;
    if (layout.poseLength === entity.layout.poseLength) {
      planner.plan(entity, index, time);
      const due = planner.due(entity, time, layout);
      entity.fade.begin(entity.layout, due, entity.drawn, time, time + cadence.ticks(RELEASE_FADE_MS));
      entity.released = true;
    }
    entity.controlled = entity.stale = false;
    entity.rewritten = true;
    entity.shownFrame = 0;
    entity.until = -Infinity;
    scene.wake(entity);
  }

  setPose(entity: RenderedEntity, pose: Pose): void {
    if (!copyPose(entity.layout, entity.drawn, pose) && entity.movedIn !== 0) return;
    entity.layout.setPose(entity.value, pose);
    this.interpolator.scene.markMoved(entity);
  }

  /** Sets the fields that do not blend. */
  setDiscrete(entity: RenderedEntity, state: Captured): void {
    const { scene, hierarchy } = this.interpolator;
    const { layout, value } = entity;
    const refs = scene.onScreen(state.refs);
    const shown = entity.extras.blobs;
    const differs = takeLanes(entity, state.row, 0) || !blobsHold(shown, state.blobs) || !same(refs, entity.refs);
    if (!differs && entity.movedIn !== 0) return;
    const before = entity.movedIn === 0 ? undefined : entity.copyValue();
    layout.setDiscrete(value, entity.row);
    for (const [i, blob] of state.blobs.entries()) if (!shown[i]?.holds(blob)) layout.setBlob(value, i, blob);
    layout.setRefs(value, refs);
    if (entity.attachable) hierarchy.reparent(entity, scene.find(refs[0]));
    entity.refs = refs;
    entity.extras = { ...entity.extras, blobs: state.blobs.map((blob) => new StoredBlob(blob)) };
    if (before) scene.markChanged(entity, before);
  }
}
