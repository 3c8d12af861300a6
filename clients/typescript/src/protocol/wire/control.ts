// The field stream also carries these types of message, which take effect on arrival. Their numbers count on that
// stream alone.

import { startWith } from "../../common/bitpack.js";
import { toUtf8 } from "../../common/util.js";

/** Holds pairs of a slot and what it now comes just before: a slot plus one, or 0 for the end. */
export const ORDER_CHANGED = 2;
/** Names entities, and holds for each how many frames before its own that last changed. */
export const RECEIPT = 3;

/** What a client sends. */
export enum Control {
  /** This and the next name entities of others. */
  startPredicting,
  stopPredicting,
  /** Holds an entity type, whose entities the client wants to have in the server's order. */
  askOrder,
  /** Names entities, and has for its frame the tick after which to answer. */
  askReceipt,
  mispredicted,
}

/** Bounds the entities in one of these messages. */
export const MAX_CONTROL_ITEMS = 64;
const MAX_TEXT_BYTES = 128;

/** The first field in which a prediction was wrong. */
export interface Misprediction {
  /** A path such as "Ship.Guns[1].Ammo", or only the type if the entity was wrongly destroyed or asleep. */
  field: string;
  /** Its value on the client, as text. */
  predicted: string;
  /** Its value on the server, as text. */
  actual: string;
  /** The tick that was checked. */
  tick: number;
  /** Whether the server had just run a tick without this client's input, or run a press late. */
  guessed: boolean;
}

/** Returns the body of a report, with a count of all corrections so far. */
export function writeMisprediction(wrong: Misprediction, corrections: number): Uint8Array {
  const to = startWith(corrections, wrong.tick, Number(wrong.guessed));
  for (const text of [wrong.field, wrong.predicted, wrong.actual]) to.bytes(toUtf8(text, MAX_TEXT_BYTES));
  return to.finish();
}

/** Stands in a request for receipts where the number of an edited part would. */
export const EDIT_DESTROYS = 0;
