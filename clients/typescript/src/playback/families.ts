import type { Sample } from "../replica/appearance.js";
import { retain } from "../util.js";
import { type Actor, MAX_ANCESTORS, REATTACHMENT, type Tie, worldOf } from "./actor.js";
import { Place } from "./place.js";
import type { Planner } from "./planner.js";
import type { Roster } from "./roster.js";

/** Keeps actors tied to their parents. */
export class Families {
  private readonly children = new Set<Actor>();
  private readonly crossings = new Map<Actor, Tie>();

  constructor(
    private readonly roster: Roster,
    private readonly planner: Planner,
  ) {}

  /** Brings actors on screen, each after its parent. The rest wait for another draw. */
  enter(waiting: Actor[], frame: number): void {
    for (let pass = 0, before = 0; pass <= MAX_ANCESTORS && waiting.length !== before; pass++) {
      before = waiting.length;
      retain(waiting, (actor) => {
        if (this.tie(actor, actor.of.at(frame) as Sample)) this.roster.enter(actor);
        return actor.id === 0;
      });
    }
  }

  /** Gives an actor the parent that a sample names. It fails if that is not on screen. */
  tie(actor: Actor, { extras }: Sample): boolean {
    const parent = this.roster.find(this.roster.resolve(extras.refs[0] ?? 0, extras.refsFrame));
    return (parent !== undefined || !extras.refs[0]) && this.adopt(actor, parent);
  }

  /** Reports whether a sample names a parent that has yet to come on screen. */
  awaitsParent(actor: Actor, { extras: { refs, refsFrame } }: Sample): boolean {
    if (!actor.attachable || !refs[0] || this.roster.resolve(refs[0], refsFrame)) return false;
    return !this.roster.slots.find(refs[0] - 1, refsFrame)?.left;
  }

  /** Reports whether an actor may move on to a sample. If not, it keeps its course and tries again. */
  retie(actor: Actor, sample: Sample, time: number): boolean {
    const { parent } = actor;
    const cuts = actor.of.jumps(sample) - actor.jumps;
    if (actor.blank || cuts === 0) return true;
    if (!this.tie(actor, sample)) {
      actor.stale = true;
      return false;
    }
    if (cuts % REATTACHMENT === 0 && actor.kind.smoothing !== "snap") {
      this.crossings.set(actor, { parent, local: Place.of(actor.layout, this.planner.poseAt(actor, time)) });
    }
    return true;
  }

  /** Gives a driven actor another parent, and leaves it where it is drawn in the world. */
  reseat(actor: Actor, parent: Actor | undefined): void {
    const place = worldOf(actor);
    if (parent === actor.parent || !this.adopt(actor, parent) || actor.movedIn === 0) return;
    place.within(worldOf(parent)).write(actor.layout, actor.drawn);
    actor.layout.setPose(actor.value, actor.drawn);
  }

  /** Hides each change of parent as a correction: the actor starts from where it would have been in the world. */
  bridge(time: number, fadeEnd: number): void {
    if (this.crossings.size === 0) return;
    const starts = [...this.crossings.keys()].map((actor) => ({ actor, world: worldOf(actor, this.crossings) }));
    for (const { actor, world } of starts.sort((a, b) => a.actor.depth - b.actor.depth)) {
      const due = actor.drawn.slice();
      world.within(worldOf(actor.parent)).write(actor.layout, actor.drawn);
      actor.fade.begin(actor.layout, due, actor.drawn, time, fadeEnd);
      actor.layout.setPose(actor.value, actor.drawn);
      this.roster.wake(actor);
    }
    this.crossings.clear();
  }

  /** Notes as moved all that ride on something that has. */
  carry(): void {
    for (const child of this.children) {
      let at = child.parent;
      for (let depth = 1; at && at.movedIn !== this.roster.update && depth < MAX_ANCESTORS; depth++) at = at.parent;
      if (child.gone || !child.parent) this.children.delete(child);
      else if (at?.movedIn === this.roster.update) this.roster.noteMoved(child);
    }
  }

  /** Fails for a cycle, as there can be while news of other entities is missing. */
  private adopt(actor: Actor, parent: Actor | undefined): boolean {
    const was = actor.parent;
    actor.parent = parent;
    if (actor.depth > MAX_ANCESTORS) actor.parent = was;
    if (actor.parent) this.children.add(actor);
    return actor.parent === parent;
  }
}
