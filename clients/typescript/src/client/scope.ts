import type { Transform } from "../geom/transform.js";
import type { EntityType } from "../schema/bind/type.js";
import type { Struct } from "../schema/codec.js";
import { OWNER } from "../schema/viewer.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { RenderedEntity } from "./interpolate/entity.js";
import type { ClientCore } from "./update.js";
import { type Entry, plainTransform } from "./view.js";

/**
 * The tick that a predicted step is to run. Its methods are those of Go's Step. The client shows their result at once,
 * and undoes it if the server disagrees.
 */
export interface Step<G extends Game = AnyGame> {
  readonly tick: number;
  /** The length of a tick in seconds, as the float32 that Go has, or 0 while the server is paused. */
  readonly dt: number;
  readonly paused: boolean;
  /** Set for a tick that has run before, or will run again. Play no sounds then. */
  readonly replay: boolean;
  /** The input of an entity's owner, or with no entity the client's own. Those of other players are zero. */
  input<K extends keyof G["inputs"]>(name: K, entity?: Entity): G["inputs"][K];
  /** The entities of a type, for reading, changing and spawning. */
  entities<K extends keyof G["entities"]>(name: K): Scope<G["entities"][K]>;
  /** Has an entity's move in this tick drawn as one jump, as Step.Teleport does on the server. */
  teleport(entity: Entity): void;
  /** Ends an entity, and leaves its children where they are. If that was wrong, it spawns again as the same Entity. */
  destroy(entity: Entity): void;
  /** Has Scope.simulated skip an entity, until Scope.get wakes it. */
  sleep(entity: Entity): void;
  /** Makes child ride on parent, and leaves it where it is in the world. It returns an error, and does not throw it. */
  attach(child: Entity, parent: Entity): Error | undefined;
  /** Takes an entity off its parent, and leaves it where it is in the world. */
  detach(child: Entity): void;
  /** An entity's position and orientation in the world, or the origin for one that is gone. */
  transform(entity: Entity): Transform;
}

/**
 * A step's access to the entities of one type. Its lists are in the server's order, that of spawning, from a round trip
 * after a step first sees two of the type. A for-of loop skips what an earlier turn has destroyed or put to sleep.
 *
 * Its values are copies, which hold for that step alone; all makes one of each entity that is not predicted. Change an
 * array or a map only in a value from get or simulated. A vector is an object, so assign a copy of one that is used
 * elsewhere: `a.Pos = { ...b.Pos }`. The client rounds float32 fields itself after each tick.
 *
 * A predicted entity's copy has the game's own properties only as the step itself sets them, copied shallowly. On any
 * other entity, a step's changes to them are lost.
 */
export interface Scope<T> {
  /** Those that the step is to move: predicted, and awake. */
  simulated(): Entry<T>[];
  /** All in view, for reading: as predicted if they are, and otherwise as drawn, with what steps have changed. */
  all(): Entry<T>[];
  /** An entity's value for changing. This wakes it. */
  get(entity: Entity): T | undefined;
  /** An entity's value for reading, as all has it. */
  peek(entity: Entity): Readonly<T> | undefined;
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
  const { namedTypes, cadence } = core.context;
  const { paused } = core.session.replica;
  const { world } = core.inputLoop.predictor;
  const find = (entity: Entity) => core.interpolator.scene.find(entity);
  return {
    tick,
    dt: paused ? 0 : Math.fround(1 / cadence.tickRate),
    paused,
    replay,
    input(name, entity) {
      const input = named(core.inputLoop.inputs, name, "input");
      return (
        entity === undefined || owns(core, entity) ? input.at(tick) : input.codec.zero()
      ) as G["inputs"][typeof name];
    },
    entities: (name) => scopeOf(core, named(namedTypes, name, "entity type")),
    teleport: (entity) => world.teleport(find(entity)),
    destroy: (entity) => world.destroy(find(entity)),
    sleep: (entity) => world.sleep(find(entity)),
    attach(child, parent) {
      const problem = world.attach(find(child), find(parent));
      return problem ? new Error(`cannot attach: ${problem}`) : undefined;
    },
    detach: (child) => world.moveUnder(find(child), undefined),
    transform: (entity) => plainTransform(world.place(find(entity))),
  };
}

/** @internal */
export function scopeOf<T>(core: ClientCore, type: EntityType): Scope<T> {
  const { predictor } = core.inputLoop;
  const { scene } = core.interpolator;
  const { set, world } = predictor;
  const find = (entity: Entity): RenderedEntity | undefined => {
    const rendered = scene.find(entity);
    return rendered?.type === type ? rendered : undefined;
  };
  const list = (entities: RenderedEntity[], belongs: (entity: RenderedEntity) => unknown): Entry<T>[] => {
    const listed = world.sort(type, entities).filter(belongs);
    const entries = listed.map((entity): Entry<T> => [entity.id, world.peek(entity) as T]);
    // As on the server, a loop skips what an earlier turn has destroyed or put to sleep.
    return Object.defineProperty(entries, Symbol.iterator, {
      *value() {
        for (const entry of entries.values()) if (belongs(scene.find(entry[0]) as RenderedEntity)) yield entry;
      },
    });
  };
  const { all, hidden } = scene.viewFor(type.name);
  return {
    simulated: () =>
      list(
        set.members.map(({ entity }) => entity).filter((entity) => entity.type === type),
        (entity) => world.peek(entity) && set.memberOf(entity)?.status === "awake",
      ),
    all: () => list([...all, ...hidden], (entity) => world.peek(entity)),
    get: (entity) => world.get(find(entity)) as T | undefined,
    peek: (entity) => world.peek(find(entity)) as T | undefined,
    spawn: (by, value) =>
      owns(core, by) && core.context.types.includes(type) ? predictor.spawn(type, value as Struct) : 0,
  };
}
