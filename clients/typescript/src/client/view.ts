import type { Transform } from "../geom/transform.js";
import { type EntityType, SMOOTHINGS, type Smoothing } from "../schema/bind/type.js";
import type { Transform as PoseTransform } from "../schema/pose/transform.js";
import { OWNER } from "../schema/viewer.js";
import { type Entity, named } from "./game.js";
import { type RenderedEntity, worldTransform } from "./interpolate/entity.js";
import { writeSample } from "./interpolate/fields.js";
import type { TypeView } from "./interpolate/view.js";
import type { Choose } from "./predict/request.js";
import type { ClientCore } from "./update.js";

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

/** @internal What a view reads. A playback has only these two. */
export type Screen = Pick<ClientCore, "interpolator" | "context"> & Partial<ClientCore>;

/**
 * A client's entities of one type, as they are at the render time. A value is one object for as long as its entity is
 * in view, and the game may add properties of its own to it. Spawned, changed, moved and despawned tell what the last
 * update did. For a spectator, the server chooses what the views hold.
 */
export class View<T> {
  /** @internal */
  readonly name: string;
  readonly #core: Screen;
  readonly #view: TypeView;

  /** @internal */
  constructor(core: Screen, name: PropertyKey) {
    this.name = name as string;
    this.#core = core;
    this.#view = core.interpolator.scene.viewFor(this.type.name);
  }

  /** @internal As the present server has it. */
  get type(): EntityType {
    return named(this.#core.context.namedTypes, this.name, "entity type");
  }

  /** How many are in view. */
  get size(): number {
    return this.#view.all.length;
  }

  /** Set it to override the schema's, which the server goes on assuming when it decides what is worth sending. */
  get smoothing(): Smoothing {
    return this.type.smoothing;
  }

  set smoothing(smoothing: Smoothing) {
    if (!SMOOTHINGS.includes(smoothing)) throw new RangeError(`the smoothing must be one of ${SMOOTHINGS.join(", ")}`);
    this.type.overridden = true;
    if (smoothing === this.smoothing) return;
    this.type.smoothing = smoothing;
    for (const rendered of this.#view.all) {
      rendered.stale = true;
      if (smoothing === "snap") rendered.fade.end = 0;
      this.#core.interpolator.scene.wake(rendered);
    }
  }

  /** In the order in which they appeared. */
  all(): Entry<T>[] {
    return entries(this.#view.all);
  }

  /** Those that this client owns. */
  owned(): Entry<T>[] {
    return entries(this.#view.all.filter((rendered) => rendered.header.viewer === OWNER));
  }

  /** Those that the server has handed to this client. Change them, and update sends them; a correction overwrites. */
  delegated(): Entry<T>[] {
    return entries([...(this.#core.delegation?.grants.keys() ?? [])].filter((e) => this.#find(e.id)));
  }

  /** Those that have just appeared, with complete values. */
  spawned(): Entry<T>[] {
    return entries(this.#view.spawned);
  }

  /** Once each, those that have just appeared or whose blending fields have changed, and all their descendants. */
  moved(): Entry<T>[] {
    return entries(this.#view.moved);
  }

  /**
   * The changes to fields that do not blend, each entity's in order. After a page has been hidden, it has every change
   * of a reliable field. Other changes are merged into the next of those, or into one last change.
   */
  changed(): Entry<Change<T>>[] {
    return [...this.#view.backlogs.values(), this.#view]
      .flatMap(({ changes }) => changes)
      .map(({ entity, before, after }) => [entity.id, { old: before, new: after } as Change<T>]);
  }

  /**
   * Those that have just gone. One that comes back into view is a new Entity, but one that was wrongly predicted to be
   * destroyed spawns again as the same, with the same value object.
   */
  despawned(): Entry<Despawn<T>>[] {
    return this.#view.despawned.map(({ id, value, source, hidden }) => [
      id,
      { value: value as T, destroyed: source.destroyed || hidden },
    ]);
  }

  /** An entity's value, if it is in view. */
  get(entity: Entity): T | undefined {
    return this.#find(entity)?.value as T | undefined;
  }

  /** The type's one entity, once it has arrived. */
  single(): T | undefined {
    return this.#view.all[0]?.value as T | undefined;
  }

  /** The latest state that has arrived, with no smoothing or delay. */
  newest(entity: Entity): { value: T; tick: number } | undefined {
    const source = this.#find(entity)?.source;
    if (!source?.newest) return undefined;
    const value = this.type.codec.zero();
    writeSample(this.#core.interpolator.scene, source, source.newest, value);
    return { value: value as T, tick: source.newest.tick };
  }

  /**
   * An entity's transform in the world, as drawn, or the origin if it is not in view. The entity's own fields are
   * relative to its parent.
   */
  transform(entity: Entity): Transform {
    return plainTransform(worldTransform(this.#find(entity)));
  }

  /**
   * Adds the view to what predictWorld moves: the client's own entities and, if the type is PredictedByAll, those of
   * others that choose accepts. The client asks the server for their exact state, so they follow a round trip later.
   */
  simulate(choose?: (entity: Entity, value: T) => boolean): void {
    const { type } = this;
    if (!type.isPredictedBy(OWNER)) throw new Error(`to predict ${type.name}, set Prediction in its EntityConfig`);
    this.#core.inputLoop?.predictor.set.types.set(this.name, choose as Choose | undefined);
  }

  #find(entity: Entity): RenderedEntity | undefined {
    const rendered = this.#core.interpolator.scene.find(entity);
    return rendered?.type.name === this.name && !rendered.hidden ? rendered : undefined;
  }
}

/** @internal Returns a function that always gives the same view for a name. */
export function viewsOf(screen: Screen): <T>(name: PropertyKey) => View<T> {
  const views = new Map<PropertyKey, View<never>>();
  return (name) => {
    const view = views.get(name) ?? new View<never>(screen, name);
    views.set(name, view);
    return view;
  };
}

/** @internal */
export function plainTransform({ pos, rot }: PoseTransform): Transform {
  return { pos: { x: pos[0], y: pos[1], z: pos[2] }, rot: { x: rot[0], y: rot[1], z: rot[2], w: rot[3] } };
}

function entries<T>(all: RenderedEntity[]): Entry<T>[] {
  return all.map((rendered) => rendered.entry) as Entry<T>[];
}
