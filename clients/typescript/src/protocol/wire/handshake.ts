import { checkSchema, demand, isWhole, type Schema } from "../../schema/schema.js";

export interface Welcome {
  protocol: number;
  schema: Schema;
  sendRate: number;
  maxDatagram: number;
  resumeSeconds?: number;
  region?: boolean;
}

/** What a client sends to join, as JSON for Server.Greet. */
export interface Hello {
  protocol: number;
  resume?: string;
}

const VERSION = 4;

/** Returns a new client's hello. It holds no schema, since the client takes the server's. */
export const hello = (): Hello => ({ protocol: VERSION });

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
