import { Client } from "./client/client.js";
import { type ClientConfig, complete } from "./client/config.js";
import type { Dial } from "./client/context.js";
import type { AnyGame, Game } from "./client/game.js";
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
 * Joins the server at a URL such as "http://localhost:7777", or a room with "?room=NAME" after it. G is the Game that
 * `afterimage gen ts` writes; without it, values are untyped. If the server says no, the error is a RefusedError. If
 * the connection fails later, the client resumes by itself, for as long as the server keeps the session.
 *
 * In a world of several servers, the client follows its player through crossings and planned moves, even while its
 * page is hidden. Entities keep their numbers and value objects, prediction runs on, a reliable field shows every step,
 * and a delegation that crosses with the player carries on from the client's value. Messages that are told meanwhile
 * wait for the next server, within maxQueuedBytes.
 *
 * Each server is dialled with these options and this URL's query, so each must allow the page's origin. One with a
 * plain http URL is never dialled if the first was https. Where UDP is silently dropped, each dial spends a second on
 * WebTransport: allow for that in the world's Margin, or set transports.
 */
export async function connect<G extends Game = AnyGame>(
  url: string | URL,
  options: ConnectOptions = {},
): Promise<Client<G>> {
  const { signal = AbortSignal.timeout(JOIN_TIMEOUT_MS), wrap = (conn) => conn } = options;
  const [route, settings] = [routeOf(url), complete(options)];
  const first = hello(options.schema, options.exactSchema);
  const open: Dial = async (request, attempt, server, room) => {
    const opened = await dial(roomAt(route, server, room), { ...first, ...request }, options, attempt);
    return { ...opened, conn: wrap(opened.conn) };
  };
  const { conn, welcome } = await open({}, signal);
  try {
    return new Client(conn, welcome, { ...settings, schema: options.schema }, open);
  } catch (thrown) {
    conn.close();
    throw thrown;
  }
}
