import { Client } from "./client/client.js";
import { type ClientConfig, complete } from "./client/config.js";
import type { AnyGame, Game } from "./client/game.js";
import type { Dial } from "./client/session.js";
import type { Conn } from "./protocol/link/conn.js";
import { hello } from "./protocol/wire/handshake.js";
import { type DialOptions, dial, roomAt, routeOf } from "./transport/dial.js";

const JOIN_TIMEOUT_MS = 30_000;

export interface ConnectOptions extends DialOptions, ClientConfig {
  /** Refuses a server whose schema differs at all from the one given. */
  exactSchema?: boolean;
  /** Limits only the joining. The default gives up after 30 s. */
  signal?: AbortSignal;
  /** Returns the Conn to use in place of each one that is opened, as for a simulated link. */
  wrap?: (conn: Conn) => Conn;
}

/**
 * Joins the server at a URL such as "http://localhost:7777". If the connection fails later, the client dials again by
 * itself and resumes. If the server says no, the error is a RefusedError.
 */
export async function connect<G extends Game = AnyGame>(
  url: string | URL,
  options: ConnectOptions = {},
): Promise<Client<G>> {
  const { signal = AbortSignal.timeout(JOIN_TIMEOUT_MS), wrap = (conn) => conn } = options;
  const [route, settings] = [routeOf(url), complete(options)];
  const { conn, welcome } = await dial(route, hello(options.schema, options.exactSchema), options, signal);
  const redial: Dial = async (request, attempt, server, room) =>
    wrap((await dial(roomAt(route, server, room), request, options, attempt)).conn);
  try {
    return new Client(wrap(conn), welcome, { ...settings, schema: options.schema }, redial);
  } catch (thrown) {
    conn.close();
    throw thrown;
  }
}
