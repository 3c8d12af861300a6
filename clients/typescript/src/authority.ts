import { packState, type Uplink } from "./link/uplink.js";
import { type Actor, actorOf } from "./playback/actor.js";
import type { Driver } from "./playback/driver.js";
import { adopt } from "./playback/pose.js";
import { relink } from "./playback/show.js";
import { newPose, same } from "./util.js";

interface Grant {
  /** Names the grant. Every correction starts a new one. */
  floor: number;
  seq: number;
}

/** The client's side of the entities that the server has handed to it. */
export class Authority {
  readonly grants = new Map<Actor, Grant>();
  private sentTick = 0;

  constructor(private readonly driver: Driver) {}

  /** Takes and gives up control as the newest samples say. A move to another server ends every grant. */
  follow(moved?: boolean): void {
    for (const actor of this.grants.keys()) {
      if (!moved && !actor.of.left && actor.of.newest.intro.delegated) continue;
      this.grants.delete(actor);
      if (!actor.of.left) this.driver.release(actor);
    }
    const { delegated } = this.driver.stage.replica;
    for (const of of delegated) {
      const actor = actorOf(of);
      if (of.left || !actor || !of.newest.intro.delegated) delegated.delete(of);
      else this.take(actor);
    }
  }

  /** Sends what the game has changed, once a tick. */
  send(to: Uplink, tick: number): void {
    for (const [actor, grant] of this.grants) this.sendOne(to, actor, grant, tick > this.sentTick);
    this.sentTick = Math.max(this.sentTick, tick);
  }

  private take(actor: Actor): void {
    const { newest } = actor.of;
    if (!this.grants.has(actor) && (actor.driven || !this.driver.canDrive(actor, newest))) return;
    const grant = this.grants.get(actor) ?? { floor: 0, seq: 0 };
    this.grants.set(actor, grant);
    if (grant.floor === newest.intro.floor) return;
    grant.floor = newest.intro.floor;
    this.driver.drive(actor, newest);
    actor.layout.setRow(actor.value, actor.of.row(newest));
    actor.layout.setDiscrete(actor.value, actor.row);
  }

  /** An entity is sent until the server's copy is seen to be the same. */
  private sendOne(to: Uplink, actor: Actor, grant: Grant, due: boolean): void {
    const { of, layout } = actor;
    const { row, blobs } = layout.capture(actor.value);
    const pose = newPose(layout.poseLength);
    layout.readPose(row, 0, pose);
    if (adopt(layout, actor.drawn, pose)) this.driver.stage.roster.noteMoved(actor);
    actor.confirmed = of.newest.frame;
    // References are not the client's to choose, and they change as their targets come into view.
    if (layout.maxRefs > 0 && of.newest.intro.floor === grant.floor) {
      actor.extras = of.newest.extras;
      relink(this.driver.stage.roster, actor);
    }
    if (!due) return;
    const packed = packState(row, blobs);
    const confirmed = of.newest.extras.blobs.map((blob) => blob.bytes());
    if (same(packed, packState(of.row(of.newest), confirmed))) return;
    to.state(of, grant.floor, ++grant.seq, packed);
  }
}
