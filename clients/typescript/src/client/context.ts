import { Cadence } from "../protocol/clock/clock.js";
import type { Conn } from "../protocol/link/conn.js";
import type { Hello, Welcome } from "../protocol/wire/handshake.js";
import { type EntityType, entityTypesOf } from "../schema/bind/type.js";
import type { Schema } from "../schema/schema.js";
import { absentFrom } from "../schema/version.js";
import type { Settings } from "./config.js";

/** Opens a connection to a room at a server. Those, and what the hello leaves out, default to what the game gave. */
export type Dial = (
  hello: Partial<Hello>,
  signal: AbortSignal,
  server?: string,
  room?: string,
) => Promise<{ conn: Conn; welcome: unknown }>;

/** What follows from one server's welcome. */
interface Terms {
  readonly welcome: Welcome;
  readonly cadence: Cadence;
  readonly types: EntityType[];
  /** The types, and then those that only the game or an earlier server has. */
  readonly namedTypes: EntityType[];
}

/** What a client's sessions share, for as long as their servers give the same welcome. */
export interface Context extends Terms {
  readonly settings: Settings;
  /** The game's own schema, or else the first server's. */
  readonly own: Schema;
  readonly traffic: { bytesReceived: number; bytesSent: number; messagesDropped: number };
  readonly dial: Dial | undefined;
  /** Is told of each packet, and calls decode with the time and how long the packet may have waited for the page. */
  onPacket(decode: (now: number, unreadMs: number) => void): void;
  /** Is called when a connection fails for good, and no other server can take over. */
  onEnd(error: Error): void;
}

/** Known are the types that the game may already ask for by name. */
export function termsOf(welcome: Welcome, known: EntityType[]): Terms {
  const types = entityTypesOf(welcome.schema);
  const cadence = new Cadence(welcome.schema.tickRate, welcome.sendRate);
  return { welcome, cadence, types, namedTypes: [...types, ...absentFrom(types, known)] };
}
