import type { Appearance } from "../replica/appearance.js";
import type { Holder } from "../schema/form.js";
import type { EntityKind } from "../schema/kind.js";
import { retain } from "../util.js";

/** What a cast needs of its actors. */
interface Player {
  readonly id: number;
  readonly of: Appearance;
  readonly value: Holder;
  readonly gone: boolean;
  readonly enteredIn: number;
}

interface Change<Actor> {
  actor: Actor;
  before: Holder;
  after: Holder;
}

/** The entities of one type that are on screen, and what the last update did to them. */
export class Cast<Actor extends Player> {
  /** In order of appearance. */
  readonly all: Actor[] = [];
  readonly spawned: Actor[] = [];
  readonly moved: Actor[] = [];
  readonly despawned: Actor[] = [];
  changes: Change<Actor>[] = [];
  /** Those that have left the view and are still on screen, and the earliest of their departures. */
  private readonly leaving = new Set<Actor>();
  private oldestLeft = Infinity;

  constructor(readonly kind: EntityKind) {}

  /** Notes a change to an actor's fields that do not blend. */
  change(actor: Actor, apply: () => void): void {
    const before = this.kind.form.copy(actor.value, false);
    apply();
    this.changes.push({ actor, before, after: this.kind.form.copy(actor.value, false) });
  }

  forget(): void {
    for (const list of [this.spawned, this.moved, this.despawned, this.changes]) list.length = 0;
  }

  /** Reduces what happened while the game was not looking to its net effect, which is bounded by what is in view. */
  condense(update: number): void {
    retain(this.spawned, (actor) => !actor.gone);
    retain(this.moved, (actor) => !actor.gone);
    retain(this.despawned, (actor) => actor.enteredIn !== update);
    const net = new Map<Actor, Change<Actor>>();
    for (const change of this.changes) {
      const { actor } = change;
      if (actor.enteredIn !== update) net.set(actor, { ...change, before: (net.get(actor) ?? change).before });
    }
    this.changes = [...net.values()];
  }

  noteDeparture(actor: Actor): void {
    if (actor.of.destroyed) return;
    this.leaving.add(actor);
    this.oldestLeft = Math.min(this.oldestLeft, actor.of.left);
  }

  dropDeparted(): void {
    this.oldestLeft = Infinity;
    for (const actor of this.leaving) {
      if (actor.gone || !actor.of.left) this.leaving.delete(actor);
      else this.oldestLeft = Math.min(this.oldestLeft, actor.of.left);
    }
  }

  /**
   * Nothing tells which old actor a new one is the return of. So that the two are never on screen together, an actor
   * waits for all of its type that left the view before it was born.
   */
  holdsBack(actor: Actor): boolean {
    return actor.id === 0 && this.oldestLeft < actor.of.born;
  }
}
