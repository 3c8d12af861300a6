import type { Cadence } from "../clock.js";
import type { Appearance } from "../replica/appearance.js";
import type { Listener, Replica } from "../replica/replica.js";
import { greatest, retain } from "../util.js";
import { Actor, actorOf } from "./actor.js";
import { Cast } from "./cast.js";
import { Families } from "./families.js";
import { MIN_FADE_MS, Planner } from "./planner.js";
import { adopt } from "./pose.js";
import { Roster } from "./roster.js";
import { relink, showUpTo } from "./show.js";

/** Draws a replica at one render time into the game's values. */
export class Stage implements Listener {
  readonly casts: Cast<Actor>[];
  readonly roster: Roster;
  readonly planner: Planner;
  readonly families: Families;
  /** That of the last draw, in ticks. */
  time = 0;

  constructor(
    public replica: Replica,
    readonly cadence: Cadence,
  ) {
    const poseLength = greatest(replica.kinds.map((kind) => kind.poseLength));
    this.casts = replica.kinds.map((kind) => new Cast(kind));
    this.roster = new Roster(replica.slots);
    this.planner = new Planner(cadence, poseLength);
    this.families = new Families(this.roster, this.planner);
    replica.listener = this;
  }

  sampled(of: Appearance, frame: number): void {
    let actor = actorOf(of);
    if (!actor) {
      if (!of.kind || of.retired || (of.left && this.cadence.tick(of.left) <= this.time)) return;
      of.drawer = actor = new Actor(of, this.casts[of.kind.index]);
    }
    // A sample beyond the one that the actor is heading for changes nothing yet.
    if (frame < actor.nextFrame && frame >= actor.beforeFrame) actor.stale = true;
    if (of.left) actor.cast.noteDeparture(actor);
    this.roster.wake(actor);
  }

  departed(of: Appearance): void {
    if (of.drawer) this.sampled(of, -1);
  }

  /** Draws another server's replica from now on. An actor whose entity is there too carries on, and the rest leave. */
  succeed(replica: Replica): void {
    const { roster } = this;
    const { drawnFrame } = this.replica;
    this.replica = replica;
    replica.listener = this;
    roster.slots = replica.slots;
    for (const actor of roster.awake) actor.gone ||= actor.id === 0;
    // A predicted spawn stays, for the next server to confirm or not.
    const onScreen = this.casts.flatMap((cast) => cast.all).filter((actor) => actor.of.born);
    const unclaimed = new Map(onScreen.map((actor) => [actor.of.identity, actor]));
    for (const actor of onScreen) actor.of.left = 1;
    for (const of of replica.slots.all()) {
      const actor = unclaimed.get(of.identity);
      if (actor && actor.kind === of.kind && !(of.left && of.left <= drawnFrame)) {
        unclaimed.delete(of.identity);
        actor.of = of;
        of.drawer = actor;
      }
      this.sampled(of, 0);
    }
    for (const actor of onScreen) {
      if (actor.of.left !== 1) this.carryOn(actor, drawnFrame);
      else roster.exit(actor);
    }
  }

  /** Makes the samples of an actor's new appearance follow from what is on screen. */
  private carryOn(actor: Actor, frame: number): void {
    const { of } = actor;
    const sample = of.at(frame) ?? of.samples[0];
    actor.jumps = of.jumps(sample);
    actor.reliable = of.reliableLanes(sample);
    actor.reliableSince = sample.frame;
    actor.shownFrame = sample.frame - 1;
    actor.fieldsFrame = actor.confirmed = 0;
    actor.fieldsClosed = false;
    actor.stale = true;
    if (actor.attachable && !actor.driven) this.families.tie(actor, sample);
  }

  /** Clears what the game has seen of the last update. */
  turn(): void {
    this.roster.update++;
    for (const cast of this.casts) cast.forget();
  }

  /** Brings every value to a time, which must not be earlier than the last. */
  draw(time: number): void {
    const { roster, families } = this;
    const frame = this.cadence.frame(time);
    // Comings and goings are first, so that references resolve within one draw.
    this.recast(frame);
    retain(roster.awake, (actor) => {
      if (actor.gone || actor.driven) actor.awake = false;
      else if (actor.id !== 0) this.drawActor(actor, time, frame);
      return actor.awake;
    });
    this.time = time;
    this.replica.drawnFrame = frame;
    families.bridge(time, time + this.cadence.ticks(MIN_FADE_MS));
    families.carry();
    if (roster.changed) for (const actor of roster.referring) relink(roster, actor);
    roster.changed = false;
  }

  private recast(frame: number): void {
    const { roster } = this;
    const entering: Actor[] = [];
    for (const actor of roster.awake) {
      const { of } = actor;
      if (actor.gone) continue;
      if (of.left && (of.left <= frame || actor.driven) && !awaitsFields(actor)) roster.exit(actor);
      else if (actor.id === 0 && of.samples[0].frame <= frame) entering.push(actor);
    }
    for (const cast of this.casts) {
      cast.dropDeparted();
      if (roster.changed) retain(cast.all, (actor) => !actor.gone);
    }
    retain(entering, (actor) => !actor.cast.holdsBack(actor));
    for (const actor of entering) if (!actor.attachable) roster.enter(actor);
    retain(entering, (actor) => actor.attachable);
    this.families.enter(entering, frame);
  }

  private drawActor(actor: Actor, time: number, frame: number): void {
    const jumped = (actor.stale || time >= actor.until) && this.replan(actor, time, frame);
    const { layout } = actor.intro;
    if (adopt(layout, actor.drawn, this.planner.poseAt(actor, time)) || jumped) {
      layout.setPose(actor.value, actor.drawn);
      this.roster.noteMoved(actor);
    }
    const moving = actor.nextFrame !== Infinity || time < actor.course.end || time < actor.fade.end;
    actor.awake = moving || actor.stale || actor.of.left !== 0;
  }

  /** Reports whether the value's pose must be written, even if what is drawn stays the same. */
  private replan(actor: Actor, time: number, frame: number): boolean {
    const index = Math.max(actor.of.search(frame), 0);
    if (actor.attachable && !this.families.retie(actor, actor.of.samples[index], time)) return false;
    const { rewritten } = actor;
    const jumped = showUpTo(this.roster, actor, index);
    if (jumped) actor.fade.end = 0;
    else if (actor.stale) this.planner.correct(actor, this.time);
    this.planner.plan(actor, index, time);
    actor.stale = false;
    return jumped || rewritten;
  }
}

/** Reports whether a departing actor may have changes still to show. */
function awaitsFields(actor: Actor): boolean {
  return actor.reliable.length > 0 && actor.of.born !== 0 && !actor.fieldsClosed;
}
