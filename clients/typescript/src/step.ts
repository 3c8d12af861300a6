import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { Actor } from "./playback/actor.js";
import type { Cast } from "./playback/cast.js";
import type { Holder } from "./schema/form.js";
import { OWNER } from "./schema/layout.js";
import type { Session } from "./session.js";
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
export function owns({ stage }: Session, entity: Entity): boolean {
  return stage.roster.find(entity)?.intro.viewer === OWNER;
}

/** @internal */
export function stepOf<G extends Game>(session: Session, tick: number, replay: boolean): Step<G> {
  const { leg, kinds, runner, stage, cadence } = session;
  const { paused } = leg.replica;
  return {
    tick,
    dt: paused ? 0 : Math.fround(1 / cadence.tickRate),
    paused,
    replay,
    input(name, entity) {
      const line = named(runner.lines, name, "input");
      return (owns(session, entity) ? line.at(tick) : line.form.zero()) as G["inputs"][typeof name];
    },
    entities: (name) => scopeOf(session, stage.casts[named(kinds, name, "entity type").index]),
  };
}

/** @internal */
export function scopeOf<T>(session: Session, cast: Cast<Actor>): Scope<T> {
  const { predictor } = session.runner;
  const { members } = predictor.company;
  const valueIn = (actor: Actor | undefined): T | undefined => {
    if (actor?.cast !== cast) return undefined;
    const member = actor.driven ? members.find((m) => m.actor === actor) : undefined;
    return (member ? (member.active ? member.sim : undefined) : actor.value) as T | undefined;
  };
  return {
    simulated: () => members.filter((m) => m.actor.cast === cast && m.active).map((m) => [m.actor.id, m.sim as T]),
    all: () => cast.all.map((a) => [a.id, valueIn(a)] as const).filter((entry): entry is Entry<T> => !!entry[1]),
    get: (entity) => valueIn(session.stage.roster.find(entity)),
    spawn: (by, value) => (owns(session, by) ? predictor.spawn(cast, value as Holder) : 0),
  };
}
