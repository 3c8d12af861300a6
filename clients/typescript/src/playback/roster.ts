import type { Letter, Name } from "../link/letter.js";
import { NO_NAME } from "../link/letter.js";
import type { Extras } from "../replica/appearance.js";
import type { Slots } from "../replica/slots.js";
import { same } from "../util.js";
import { type Actor, actorOf } from "./actor.js";

/** Who is on screen, under this client's names and the server's. */
export class Roster {
  /** Counts the updates that the game has seen. */
  update = 1;
  /** Whether anyone has come or gone since this was cleared. */
  changed = false;
  /** The actors that have news or are moving, those not yet on screen included. Only they cost anything to draw. */
  readonly awake: Actor[] = [];
  /** The actors that hold references, which can change when any other comes or goes. */
  readonly referring = new Set<Actor>();
  private readonly byId = new Map<number, Actor>();
  private lastId = 0;

  constructor(public slots: Slots) {}

  find(id: number): Actor | undefined {
    return this.byId.get(id);
  }

  wake(actor: Actor): void {
    if (!actor.awake) this.awake.push(actor);
    actor.awake = true;
  }

  enter(actor: Actor): void {
    actor.id = ++this.lastId;
    actor.entry[0] = actor.id;
    actor.enteredIn = this.update;
    this.byId.set(actor.id, actor);
    actor.cast.all.push(actor);
    actor.cast.spawned.push(actor);
    if (actor.kind.form.size.refs > 0) this.referring.add(actor);
    this.changed = true;
  }

  /** One that came and went between two draws is never shown. */
  exit(actor: Actor): void {
    actor.gone = true;
    actor.of.drawer = undefined;
    actor.of.retired = true;
    if (!this.byId.delete(actor.id)) return;
    actor.cast.despawned.push(actor);
    this.referring.delete(actor);
    this.changed = true;
  }

  noteMoved(actor: Actor): void {
    if (actor.movedIn !== this.update) actor.cast.moved.push(actor);
    actor.movedIn = this.update;
  }

  /** Returns the id of the actor on screen that had a slot in a frame, or 0. A reference is the slot plus one. */
  resolve(ref: number, frame: number): number {
    const of = ref ? this.slots.find(ref - 1, frame) : undefined;
    return of && (!of.left || of.left > frame) ? (actorOf(of)?.id ?? 0) : 0;
  }

  refsOf({ refs, refsFrame }: Extras): number[] {
    return refs.map((ref) => this.resolve(ref, refsFrame));
  }

  /** Empties the references whose targets have gone. */
  onScreen(refs: readonly number[]): number[] {
    return refs.map((id) => (this.byId.has(id) ? id : 0));
  }

  nameOf(id: number): Name {
    return this.find(id)?.of ?? NO_NAME;
  }

  /** Returns an appearance's actor once it is on screen as of a frame, "over" once it has ended, or else nothing. */
  reached(name: Name, frame: number): Actor | "over" | undefined {
    const of = this.slots.exact(name);
    if (!of) return !name.born || (this.slots.find(name.slot, Infinity)?.born ?? 0) > name.born ? "over" : undefined;
    const actor = actorOf(of);
    if (!actor) return of.left ? "over" : undefined;
    return actor.id && Math.max(actor.shownFrame, actor.driven ? actor.confirmed : 0) >= frame ? actor : undefined;
  }

  /** Returns the ids of a letter's references, once all that it names has been reached. */
  await({ needs, refs, frame }: Letter): number[] | undefined {
    for (const name of needs) {
      const actor = this.reached(name, frame);
      if (!actor || (actor !== "over" && fieldsLag(actor, frame))) return undefined;
    }
    const actors = refs.map((name) => this.reached(name, 0));
    return actors.every((actor) => actor !== undefined) ? actors.map((a) => (a === "over" ? 0 : a.id)) : undefined;
  }
}

/** Reports whether a change of reliable fields up to a frame, which the actor has reached, is still to come. */
function fieldsLag(actor: Actor, frame: number): boolean {
  const { of, reliable } = actor;
  const sample = of.at(Math.max(actor.shownFrame, actor.confirmed));
  if (!sample || reliable.length === 0 || actor.fieldsClosed) return false;
  return Math.max(actor.fieldsFrame, actor.reliableSince) < frame && !same(reliable, of.reliableLanes(sample));
}
