import type { Actor } from "../playback/actor.js";
import type { Cast } from "../playback/cast.js";
import type { Driver } from "../playback/driver.js";
import type { Sample } from "../replica/appearance.js";
import type { Holder } from "../schema/form.js";
import { OWNER } from "../schema/layout.js";
import { retain } from "../util.js";
import { Member } from "./member.js";
import type { Recorder } from "./recorder.js";

/** A predicted spawn's key is its tick times this, plus its rank among the tick's spawns of its type. */
export const SPAWNS_PER_TICK = 64;

/** Says which of other clients' entities to predict. */
export type Choose = (entity: number, value: Holder) => boolean;

/** Keeps track of which entities are predicted. */
export class Company {
  readonly members: Member[] = [];
  /** The types that are predicted. */
  readonly casts = new Map<Cast<Actor>, Choose | undefined>();

  constructor(
    private readonly driver: Driver,
    private readonly recorder: Recorder,
  ) {}

  /** Returns the member that stands for a predicted spawn, which a replay finds there already. */
  spawn(cast: Cast<Actor>, origin: number, value: Holder): Member {
    let member = this.members.find((m) => m.actor.cast === cast && m.origin === origin && m.absent && !m.actor.of.left);
    if (!member) {
      member = new Member(this.driver.conjure(cast), true);
      member.origin = origin;
      Object.assign(member.actor.value, member.copyOf(value));
      this.members.push(member);
    }
    member.absent = false;
    member.sim = member.copyOf(value);
    return member;
  }

  /** Gives each predicted spawn the server's entity as soon as that is heard of, before it could be shown twice. */
  merge(): void {
    for (const arrived of this.driver.stage.roster.awake) {
      if (!arrived.of.origin || arrived.id !== 0 || arrived.gone) continue;
      const foretold = this.members.find(
        ({ actor, origin }) =>
          actor.cast === arrived.cast && origin === arrived.of.origin && !actor.of.born && !actor.of.left,
      );
      if (foretold) this.driver.merge(foretold.actor, arrived);
    }
  }

  /** Brings the membership up to a frame, and reports whether anyone joined. */
  recast(frame: number, tick: number): boolean {
    retain(this.members, (member) => this.keeps(member, frame, tick));
    const before = this.members.length;
    for (const actor of this.driver.stage.roster.awake) this.admit(actor, frame);
    for (const cast of this.casts.keys()) for (const actor of cast.all) this.admit(actor, frame);
    return this.members.length > before;
  }

  /** Hands every member back to the timeline. */
  disband(): void {
    for (const { actor } of this.members.splice(0)) {
      if (!actor.of.born) this.driver.dismiss(actor);
      else if (!actor.of.left) this.driver.release(actor);
    }
  }

  private admit(actor: Actor, frame: number): void {
    if (actor.driven || actor.gone || actor.of.left || !this.casts.has(actor.cast)) return;
    const sample = actor.of.at(frame);
    if (!sample || !this.wants(actor, sample) || !this.driver.canDrive(actor, sample)) return;
    const member = new Member(actor, actor.id === 0);
    member.jumps = actor.of.jumps(sample);
    this.driver.drive(actor, sample);
    this.members.push(member);
  }

  private wants(actor: Actor, { intro: { viewer, delegated } }: Sample): boolean {
    if (delegated || !actor.kind.isPredictedBy(viewer)) return false;
    return viewer === OWNER || (actor.id !== 0 && Boolean(this.casts.get(actor.cast)?.(actor.id, actor.value)));
  }

  private keeps(member: Member, frame: number, tick: number): boolean {
    const { actor } = member;
    if (actor.gone || actor.of.left) return false;
    const truth = actor.of.at(frame);
    if (!truth) {
      const spawnTick = Math.floor(member.origin / SPAWNS_PER_TICK);
      if (actor.of.born || spawnTick > tick || this.recorder.awaits(spawnTick, frame)) return true;
      this.driver.dismiss(actor); // the server has run that tick and spawned nothing
      return false;
    }
    member.origin = 0;
    if (this.wants(actor, truth) && truth.intro.viewer === actor.intro.viewer) return true;
    this.driver.release(actor);
    return false;
  }
}
