import type { Entity, Quat, Vec3 } from "./game.js";
import { type Actor, worldOf } from "./playback/actor.js";
import type { Cast } from "./playback/cast.js";
import { writeSample } from "./playback/show.js";
import type { Choose } from "./predict/company.js";
import { SMOOTHINGS, type Smoothing } from "./schema/kind.js";
import { OWNER } from "./schema/layout.js";
import type { Session } from "./session.js";

export type Entry<T> = readonly [entity: Entity, value: T];

/** An entity's value just before and just after an update to fields that do not blend. */
export interface Change<T> {
  old: T;
  new: T;
}

/** The last of an entity. It was not destroyed if it only left the view. */
export interface Despawn<T> {
  value: T;
  destroyed: boolean;
}

/**
 * A client's entities of one type, as they are at the render time. A value is one object for as long as its entity is
 * in view. Spawned, changed, moved and despawned tell what the last update did.
 */
export class View<T> {
  /** @internal */
  readonly cast: Cast<Actor>;
  readonly #session: Session;

  /** @internal */
  constructor(session: Session, cast: Cast<Actor>) {
    this.#session = session;
    this.cast = cast;
  }

  /** How many are in view. */
  get size(): number {
    return this.cast.all.length;
  }

  /** Starts as the schema's, which the server goes on assuming when it decides what is worth sending. */
  get smoothing(): Smoothing {
    return this.cast.kind.smoothing;
  }

  set smoothing(smoothing: Smoothing) {
    if (!SMOOTHINGS.includes(smoothing)) throw new RangeError(`the smoothing must be one of ${SMOOTHINGS.join(", ")}`);
    if (smoothing === this.smoothing) return;
    this.cast.kind.smoothing = smoothing;
    for (const actor of this.cast.all) {
      actor.stale = true;
      if (smoothing === "snap") actor.fade.end = 0;
      this.#session.stage.roster.wake(actor);
    }
  }

  /** In the order in which they appeared. */
  all(): Entry<T>[] {
    return entries(this.cast.all);
  }

  /** Those that this client owns. */
  owned(): Entry<T>[] {
    return entries(this.cast.all.filter((actor) => actor.intro.viewer === OWNER));
  }

  /** Those that the server has handed to this client. Change them, and update sends them; a correction overwrites. */
  delegated(): Entry<T>[] {
    return entries([...this.#session.authority.grants.keys()].filter((a) => a.cast === this.cast && !a.gone));
  }

  /** Those that have just appeared, with complete values. */
  spawned(): Entry<T>[] {
    return entries(this.cast.spawned);
  }

  /** Once each, those that have just appeared or whose blending fields have changed, and all that ride on them. */
  moved(): Entry<T>[] {
    return entries(this.cast.moved);
  }

  /** The changes to fields that do not blend, each entity's in order. */
  changed(): Entry<Change<T>>[] {
    return this.cast.changes.map(({ actor, before, after }) => [actor.id, { old: before, new: after } as Change<T>]);
  }

  /** Those that have just gone. One that comes back into view is a new Entity. */
  despawned(): Entry<Despawn<T>>[] {
    return this.cast.despawned.map(({ id, value, of }) => [id, { value, destroyed: of.destroyed } as Despawn<T>]);
  }

  get(entity: Entity): T | undefined {
    return this.#find(entity)?.value as T | undefined;
  }

  /** The type's one entity, once it has arrived. */
  single(): T | undefined {
    return this.cast.all[0]?.value as T | undefined;
  }

  /** The latest state that has arrived, with no smoothing or delay. */
  newest(entity: Entity): { value: T; tick: number } | undefined {
    const of = this.#find(entity)?.of;
    if (!of?.newest) return undefined;
    const value = this.cast.kind.form.zero();
    writeSample(this.#session.stage.roster, of, of.newest, value);
    return { value: value as T, tick: of.newest.tick };
  }

  /** An entity's place in the world, as drawn; its fields hold that within its parent. The origin if not in view. */
  transform(entity: Entity): { pos: Vec3; rot: Quat } {
    const { pos, rot } = worldOf(this.#find(entity));
    return { pos: { x: pos[0], y: pos[1], z: pos[2] }, rot: { x: rot[0], y: rot[1], z: rot[2], w: rot[3] } };
  }

  /** Adds the view to what predictWorld moves: the client's own, and those of others that choose accepts. */
  simulate(choose?: (entity: Entity, value: T) => boolean): void {
    const { kind } = this.cast;
    if (!kind.isPredictedBy(OWNER)) throw new Error(`to predict ${kind.name}, set Prediction in its EntityConfig`);
    this.#session.runner.predictor.company.casts.set(this.cast, choose as Choose | undefined);
  }

  #find(entity: Entity): Actor | undefined {
    const actor = this.#session.stage.roster.find(entity);
    return actor?.cast === this.cast ? actor : undefined;
  }
}

function entries<T>(actors: Actor[]): Entry<T>[] {
  return actors.map((actor) => actor.entry) as Entry<T>[];
}
