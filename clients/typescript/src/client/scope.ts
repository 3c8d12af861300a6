import type { EntityType } from "../schema/bind/type.js";
import type { Struct } from "../schema/codec.js";
import { OWNER } from "../schema/viewer.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { RenderedEntity } from "./interpolate/entity.js";
import type { ClientCore } from "./update.js";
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
  /** Marks an entity's move in this tick as a jump, as Step.Teleport does on the server. */
  teleport(entity: Entity): void;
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
export function owns({ interpolator }: ClientCore, entity: Entity): boolean {
  return interpolator.scene.find(entity)?.header.viewer === OWNER;
}

/** @internal */
export function stepOf<G extends Game>(core: ClientCore, tick: number, replay: boolean): Step<G> {
  const { types, cadence } = core.context;
  const { paused } = core.session.replica;
  return {
    tick,
    dt: paused ? 0 : Math.fround(1 / cadence.tickRate),
    paused,
    replay,
    input(name, entity) {
      const input = named(core.inputLoop.inputs, name, "input");
      return (owns(core, entity) ? input.at(tick) : input.codec.zero()) as G["inputs"][typeof name];
    },
    entities: (name) => scopeOf(core, named(types, name, "entity type")),
    teleport: (entity) => core.inputLoop.predictor.teleport(entity),
  };
}

/** @internal */
export function scopeOf<T>(core: ClientCore, type: EntityType): Scope<T> {
  const { predictor } = core.inputLoop;
  const { scene } = core.interpolator;
  const { members } = predictor.set;
  const valueIn = (rendered: RenderedEntity | undefined): T | undefined => {
    if (rendered?.type !== type) return undefined;
    const member = rendered.controlled ? members.find((m) => m.entity === rendered) : undefined;
    return (member ? (member.active ? member.sim : undefined) : rendered.value) as T | undefined;
  };
  return {
    simulated: () => members.filter((m) => m.entity.type === type && m.active).map((m) => [m.entity.id, m.sim as T]),
    all: () => scene.views[type.index].all.map((e) => [e.id, valueIn(e)] as Entry<T>).filter(([, value]) => value),
    get: (entity) => valueIn(scene.find(entity)),
    spawn: (by, value) => (owns(core, by) ? predictor.spawn(type, value as Struct) : 0),
  };
}
