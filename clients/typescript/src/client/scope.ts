import { OWNER } from "../schema/bind/layout.js";
import type { Struct } from "../schema/codec.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { RenderedEntity } from "./interpolate/entity.js";
import type { TypeView } from "./interpolate/view.js";
import type { Session } from "./update.js";
import type { Entry } from "./view.js";

/** The tick that a predicted step is to run. */
export interface Step<G extends Game = AnyGame> {
  readonly tick: number;
  /** The length of a tick in seconds, as the float32 that Go has, or 0 while the server is paused. */
  readonly dt: number;
  readonly paused: boolean;
  /** Set for a tick that has run before, or will run again. Play no sounds then. */
  readonly replay: boolean;
  /** The input of an entity's owner. A client knows only its own; the others' are zero. */
  input<K extends keyof G["inputs"]>(name: K, entity: Entity): G["inputs"][K];
  entities<K extends keyof G["entities"]>(name: K): Scope<G["entities"][K]>;
}

/** A step's access to the entities of one type. Its values hold for that step alone. */
export interface Scope<T> {
  /** Those that the step is to move. */
  simulated(): Entry<T>[];
  /** All in view, for reading: as predicted if they are, and otherwise as drawn. */
  all(): Entry<T>[];
  get(entity: Entity): T | undefined;
  /**
   * Shows an entity for the owner of another at once. It merges with the server's, or vanishes if the server spawns
   * none. The result is 0 if the spawn is left to the server.
   */
  spawn(by: Entity, value: Partial<T>): Entity;
}

/** @internal */
export function owns({ interpolator }: Session, entity: Entity): boolean {
  return interpolator.scene.find(entity)?.header.viewer === OWNER;
}

/** @internal */
export function stepOf<G extends Game>(session: Session, tick: number, replay: boolean): Step<G> {
  const { leg, types, loop, interpolator, cadence } = session;
  const { paused } = leg.replica;
  return {
    tick,
    dt: paused ? 0 : Math.fround(1 / cadence.tickRate),
    paused,
    replay,
    input(name, entity) {
      const line = named(loop.inputs, name, "input");
      return (owns(session, entity) ? line.at(tick) : line.codec.zero()) as G["inputs"][typeof name];
    },
    entities: (name) => scopeOf(session, interpolator.views[named(types, name, "entity type").index]),
  };
}

/** @internal */
export function scopeOf<T>(session: Session, view: TypeView<RenderedEntity>): Scope<T> {
  const { predictor } = session.loop;
  const { members } = predictor.set;
  const valueIn = (rendered: RenderedEntity | undefined): T | undefined => {
    if (rendered?.view !== view) return undefined;
    const member = rendered.driven ? members.find((m) => m.entity === rendered) : undefined;
    return (member ? (member.active ? member.sim : undefined) : rendered.value) as T | undefined;
  };
  return {
    simulated: () => members.filter((m) => m.entity.view === view && m.active).map((m) => [m.entity.id, m.sim as T]),
    all: () => view.all.map((a) => [a.id, valueIn(a)] as const).filter((entry): entry is Entry<T> => !!entry[1]),
    get: (entity) => valueIn(session.interpolator.scene.find(entity)),
    spawn: (by, value) => (owns(session, by) ? predictor.spawn(view, value as Struct) : 0),
  };
}
