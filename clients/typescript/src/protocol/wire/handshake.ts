import { checkSchema, demand, isWhole, type Schema } from "../../schema/schema.js";

export interface Welcome {
  protocol: number;
  schema: Schema;
  sendRate: number;
  maxDatagram: number;
  resumeSeconds?: number;
  region?: boolean;
  differences?: Difference[];
}

/** One way in which the server's schema differs from the client's. The path is as in "Ship.Guns.Ammo". */
export interface Difference {
  path: string;
  detail: string;
}

/** What a client sends to join, as JSON for Server.Greet. */
export interface Hello {
  protocol: number;
  schema?: object;
  exact?: boolean;
  resume?: string;
}

const VERSION = 4;

/** Returns a new client's hello. Given the schema that the client was built with, the server checks that. */
export const hello = (schema?: object, exact?: boolean): Hello => ({ protocol: VERSION, schema, exact });

/** Checks all of a welcome but its fields, which are checked as they are compiled. */
export function checkWelcome(given: unknown): Welcome {
  const welcome = given as Welcome;
  demand(typeof welcome?.protocol === "number", "it names no protocol version");
  if (welcome.protocol !== VERSION) {
    const versions = `protocol version ${welcome.protocol} and the client version ${VERSION}`;
    throw new Error(`the server speaks ${versions}; update the older one`);
  }
  checkSchema(welcome.schema);
  demand(isWhole(welcome.sendRate, 1, welcome.schema.tickRate), "the send rate does not fit the tick rate");
  demand(isWhole(welcome.maxDatagram, 512, 1200), "the datagram size is not from 512 to 1200");
  demand(Number.isFinite(welcome.resumeSeconds ?? 0), "the time to resume is not a number");
  return welcome;
}
