// A viewer is a client's relation to one entity. It decides which fields the client receives, and how they are rounded.

import type { Field } from "./schema.js";

// The first three are the audiences.
export const STRANGER = 0;
export const OWNER = 1;
export const TEAMMATE = 2;
/** Watches the owner, and receives the same. */
export const SPECTATOR = 3;
/** This and the next, a teammate, have asked to predict the entity. */
export const PREDICTING_STRANGER = 4;

/** By viewer, the audience that receives the same fields. */
export const AUDIENCES: readonly number[] = [STRANGER, OWNER, TEAMMATE, OWNER, STRANGER, TEAMMATE];

export function receives(viewer: number, { audience }: Field): boolean {
  if (audience === "owner") return AUDIENCES[viewer] === OWNER;
  if (audience === "others") return AUDIENCES[viewer] !== OWNER;
  return audience === "team" ? AUDIENCES[viewer] !== STRANGER : !audience;
}
