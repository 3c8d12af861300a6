// A game's types, as the JSON of the server's welcome describes them (see docs/protocol.md). Nothing in a description
// is trusted before it is checked: by checkSchema here, and field by field in bind. Start at Schema; codec.ts has what
// bind and quantize build on.

export interface Scale {
  step: number;
  origin: number;
  low: number;
  high: number;
  min: number;
  max: number;
}

type NumberKind = "bool" | "int" | "choice" | "time" | "float" | "angle" | "rotation";

export interface Field {
  name?: string;
  kind: NumberKind | "ref" | "string" | "bytes" | "array" | "slice" | "map" | "struct";
  audience?: "owner" | "others" | "team" | "server";
  role?: "position" | "velocity" | "orientation" | "parent";
  spawn?: boolean;
  reliable?: boolean;
  press?: boolean;
  keep?: boolean;
  snap?: boolean;
  /** What a client that leaves the field out sends for it. */
  default?: number;
  /** Keeps the server's value in a prediction. */
  unpredicted?: boolean;
  /** Replaces the step as the least error that corrects a prediction. */
  threshold?: number;
  /** The speed above which a position jumps. */
  teleport?: number;
  min?: string;
  max?: string;
  unsigned?: boolean;
  names?: string[];
  tables?: string[];
  dims?: number;
  precision?: number;
  scale?: Scale;
  bits?: number;
  len?: number;
  key?: Field;
  elem?: Field;
  fields?: Field[];
}

export interface Type {
  name: string;
  fields: Field[] | null;
  prediction?: "owner" | "all";
  smoothing?: { mode: number; coastSeconds: number };
}

export interface MessageSchema {
  body: Type;
  reply?: Type;
  delivery: "reliable" | "unreliable" | "newest";
  sender: "server" | "owner" | "anyone";
  channel: number;
  maxBytes: number;
  echo?: boolean;
}

export interface Schema {
  name: string;
  tickRate: number;
  tables?: { name: string; entries: string[] | null }[];
  entities?: Type[];
  inputs?: Type[];
  messages?: MessageSchema[];
  channels?: string[];
}

export const MAX_PACKED_BYTES = 16 << 20;
export const MAX_REFS = 1 << 16;

/** Rejects the welcome unless a condition holds. */
export function demand(condition: unknown, what: string): asserts condition {
  if (!condition) throw new Error(`the server's welcome is not valid: ${what}`);
}

export function isWhole(n: unknown, least: number, most: number): n is number {
  return Number.isInteger(n) && (n as number) >= least && (n as number) <= most;
}

/** Checks a list that may be missing. */
export function listOf<T>(list: T[] | null | undefined, what: string, of = "object"): T[] {
  if (list == null) return [];
  demand(Array.isArray(list) && list.every((item) => item !== null && typeof item === of), `${what} are malformed`);
  return list;
}

export function checkSchema(schema: Schema): void {
  demand(schema, "it holds no schema");
  demand(isWhole(schema.tickRate, 1, 128), "the tick rate is not from 1 to 128");

  for (const table of listOf(schema.tables, "the tables")) listOf(table.entries, "a table's entries", "string");
  listOf(schema.inputs, "the inputs");
  for (const { name, smoothing } of listOf(schema.entities, "the entities")) {
    const valid = !smoothing || (isWhole(smoothing.mode, 0, 2) && Number.isFinite(smoothing.coastSeconds));
    demand(valid, `${name} has an unknown smoothing`);
  }
  const channels = listOf(schema.channels, "the channels", "string").length;
  for (const { body, delivery, channel, maxBytes } of listOf(schema.messages, "the messages")) {
    demand(body, "a message has no body");
    demand(["reliable", "unreliable", "newest"].includes(delivery), `${body.name} has an unknown delivery`);
    demand(isWhole(channel, 0, channels - 1), `${body.name} has an unknown channel`);
    demand(isWhole(maxBytes, 0, 2 * MAX_PACKED_BYTES), `${body.name} has no usable size limit`);
  }
}
