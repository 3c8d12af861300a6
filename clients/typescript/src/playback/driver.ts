import { Appearance, type Sample } from "../replica/appearance.js";
import { blobsHold, StoredBlob } from "../replica/blob.js";
import type { Captured } from "../schema/layout.js";
import { type Pose, same } from "../util.js";
import { Actor } from "./actor.js";
import type { Cast } from "./cast.js";
import { adopt } from "./pose.js";
import { show, takeLanes } from "./show.js";
import type { Stage } from "./stage.js";

/** How long a driven actor takes to fall back to the render time. */
const RELEASE_FADE_MS = 300;

/** Takes actors off the render timeline, for prediction or the game to move, and puts them back. */
export class Driver {
  constructor(readonly stage: Stage) {}

  canDrive(actor: Actor, sample: Sample): boolean {
    if (actor.cast.holdsBack(actor) || this.stage.families.awaitsParent(actor, sample)) return false;
    return actor.id !== 0 || sample.frame >= actor.fieldsFrame;
  }

  /** Shows a sample, but for the pose of an actor that is on screen already. */
  drive(actor: Actor, sample: Sample): void {
    const { roster, families } = this.stage;
    const index = actor.of.search(sample.frame);
    if (actor.id === 0) roster.enter(actor);
    actor.driven = actor.rewritten = true;
    if (actor.attachable) families.tie(actor, sample);
    if (show(roster, actor, index)) {
      actor.of.readPose(index, actor.drawn);
      roster.noteMoved(actor);
    } else {
      actor.layout.setPose(actor.value, actor.drawn);
    }
  }

  /** Puts an actor on screen that the server has not told of. */
  conjure(cast: Cast<Actor>): Actor {
    const actor = new Actor(new Appearance(0, 0, undefined), cast);
    actor.driven = true;
    actor.blank = false;
    this.stage.roster.enter(actor);
    return actor;
  }

  /** Has a conjured actor stand for the entity of another, which is not on screen yet. */
  merge(conjured: Actor, arrived: Actor): void {
    conjured.of = arrived.of;
    conjured.of.drawer = conjured;
    conjured.fieldsClosed = arrived.fieldsClosed;
    arrived.gone = true;
    this.stage.departed(conjured.of); // which it may have done already
  }

  /** Takes a conjured actor off the screen. */
  dismiss(actor: Actor): void {
    actor.of.left = 1;
    this.stage.roster.wake(actor);
  }

  release(actor: Actor): void {
    const { roster, planner, cadence, time } = this.stage;
    const index = Math.max(actor.of.search(cadence.frame(time)), 0);
    const { layout } = actor.of.samples[index].intro;
    if (layout.poseLength === actor.layout.poseLength) {
      planner.plan(actor, index, time);
      const due = planner.due(actor, time, layout);
      actor.fade.begin(actor.layout, due, actor.drawn, time, time + cadence.ticks(RELEASE_FADE_MS));
      actor.released = true;
    }
    actor.driven = actor.stale = false;
    actor.rewritten = true;
    actor.shownFrame = 0;
    actor.until = -Infinity;
    roster.wake(actor);
  }

  place(actor: Actor, pose: Pose): void {
    if (!adopt(actor.layout, actor.drawn, pose) && actor.movedIn !== 0) return;
    actor.layout.setPose(actor.value, pose);
    this.stage.roster.noteMoved(actor);
  }

  /** Sets the fields that do not blend. */
  overwrite(actor: Actor, state: Captured): void {
    const { roster, families } = this.stage;
    const { layout, value } = actor;
    const refs = roster.onScreen(state.refs);
    const shown = actor.extras.blobs;
    const differs = takeLanes(actor, state.row, 0) || !blobsHold(shown, state.blobs) || !same(refs, actor.refs);
    if (!differs && actor.movedIn !== 0) return;
    const apply = (): void => {
      layout.setDiscrete(value, actor.row);
      for (const [i, blob] of state.blobs.entries()) if (!shown[i]?.holds(blob)) layout.setBlob(value, i, blob);
      layout.setRefs(value, refs);
      if (actor.attachable) families.reseat(actor, roster.find(refs[0]));
    };
    actor.refs = refs;
    actor.extras = { ...actor.extras, blobs: state.blobs.map((blob) => new StoredBlob(blob)) };
    if (actor.movedIn === 0) apply();
    else actor.cast.change(actor, apply);
  }
}
