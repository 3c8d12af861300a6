/** Names an entity on this client. It is never reused, and 0 names none. */
export type Entity = number;

/** A game's types by name, as `afterimage gen ts` writes them. A request's is `{request, reply}`. */
export interface Game {
  entities: object;
  inputs: object;
  messages: object;
  requests: object;
}

// biome-ignore lint/suspicious/noExplicitAny: without typings, a game's values are whatever it says
type Untyped = Record<string, any>;

/** Stands for a game with no typings. */
export interface AnyGame {
  entities: Record<string, Untyped>;
  inputs: Record<string, Untyped>;
  messages: Record<string, Untyped>;
  requests: Record<string, { request: Untyped; reply: Untyped }>;
}

/** @internal */
export function named<T extends { name: string }>(all: readonly T[], name: PropertyKey, what: string): T {
  const found = all.find((each) => each.name === name);
  if (found) return found;
  const names = all.map((each) => each.name).join(", ") || "none";
  throw new Error(`the game has no ${what} called ${String(name)}; it has ${names}`);
}
