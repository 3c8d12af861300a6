// Joins a server over HTTP, and then opens WebTransport or WebSocket, whichever connects first. The token is good for
// one use, so it goes only to the winner, and the rest are closed. Start at dial.

import { asError, RefusedError } from "../common/errors.js";
import { attempt, toText } from "../common/util.js";
import { type HostConn, readUpTo } from "./conn.js";
import { type WebSocketClass, WebSocketConn } from "./websocket.js";
import { type WebTransportClass, WebTransportConn } from "./webtransport.js";

/** How long each transport has to itself before the next is tried too. */
const HEAD_START_MS = 1000;
const DEFAULT_TIMEOUT_MS = 5000;
const MAX_REPLY_BYTES = (1 << 20) + (1 << 14);

type Opener = () => HostConn;

export type Transport = "webtransport" | "websocket";

/** How to reach a server. */
export interface DialOptions {
  /** Go with the join request, and carry what the server's Authenticate reads. */
  headers?: Record<string, string>;
  /** For the join request, as in fetch. */
  credentials?: "omit" | "same-origin" | "include";
  /** Which to try, in order. Each has a second before the next is tried too. The default is WebTransport first. */
  transports?: Transport[];
  /** Replaces the global one. */
  fetch?: typeof fetch;
  /** Replaces the global one, which Node 20 has only with --experimental-websocket. That of the package ws will do. */
  WebSocket?: WebSocketClass;
  /** Replaces the global one. */
  WebTransport?: WebTransportClass;
}

/** The JSON of the join route. */
interface Reply {
  welcome: unknown;
  token: string;
  timeoutMs?: number;
  webtransport?: { url: string; certificateHashes?: string[] };
  websocket?: { url: string };
  error?: string;
}

/** @internal Returns a server's join route. In a page, the URL may be relative. */
export function routeOf(url: string | URL): URL {
  const route = attempt(() => new URL(url, globalThis.location?.href));
  if (!route || !/^https?:$/.test(route.protocol)) {
    throw new TypeError(`${url} is not a server's URL, such as http://localhost:7777`);
  }
  route.pathname = route.pathname.replace(/\/*$/, "/join");
  return route;
}

/** @internal Returns a room's route at another server. It never goes from https to http, for the credentials' sake. */
export function roomAt(first: URL, server?: string, room?: string): URL {
  const other = server ? routeOf(server) : first;
  const route = new URL(first.protocol === "http:" || other.protocol === "https:" ? other : first);
  route.search = first.search;
  if (room) route.searchParams.set("room", room);
  return route;
}

/** @internal Trades a hello for the server's welcome and a connection. */
export async function dial(route: URL, hello: object, options: DialOptions, signal: AbortSignal) {
  const reply = await join(route, hello, options, signal);
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  aborted.catch(() => {}); // it may come long after
  const tried: HostConn[] = [];
  let conn: HostConn | undefined;
  try {
    const first = await firstToOpen(listOpeners(route, reply, options), tried, aborted);
    const refusal = await Promise.race([first.authenticate(reply.token), aborted]);
    if (refusal) throw new Error(`the server refused: ${refusal}`);
    conn = first;
    return { conn, welcome: reply.welcome };
  } finally {
    for (const candidate of tried) if (candidate !== conn) candidate.close();
  }
}

async function join(route: URL, hello: object, options: DialOptions, signal: AbortSignal): Promise<Reply> {
  const response = await (options.fetch ?? fetch)(route, {
    method: "POST",
    headers: { ...options.headers, "Content-Type": "application/json" },
    body: JSON.stringify({ hello }),
    credentials: options.credentials,
    redirect: "error", // a redirect could take the credentials, or bring the token, over plain HTTP
    signal,
  });
  const bytes = await readUpTo(response.body, MAX_REPLY_BYTES);
  if (bytes.length > MAX_REPLY_BYTES) throw new Error(`the server's reply exceeds ${MAX_REPLY_BYTES} bytes`);
  const text = toText(bytes);
  const reply: Reply | undefined = attempt(() => JSON.parse(text)); // it may be a proxy's page
  const quoted = JSON.stringify(text.trim().slice(0, 100));
  if (response.status !== 200) {
    throw new RefusedError(response.status, reply?.error || `HTTP ${response.status}, with the text ${quoted}`);
  }
  if (!reply?.welcome) throw new Error(`the reply is not from a join route: ${quoted}`);
  return reply;
}

/** Lists the transports that both ends have. */
function listOpeners(route: URL, { webtransport, websocket, timeoutMs }: Reply, options: DialOptions): Opener[] {
  const { WebTransport = globalThis.WebTransport, WebSocket = globalThis.WebSocket } = options;
  const openers: Partial<Record<Transport, Opener>> = {};
  if (webtransport && WebTransport) {
    openers.webtransport = () =>
      new WebTransportConn(WebTransport, webtransport.url, webtransport.certificateHashes ?? []);
  }
  if (websocket && WebSocket) {
    const url = new URL(websocket.url, route).href.replace(/^http/, "ws");
    openers.websocket = () => new WebSocketConn(WebSocket, url, timeoutMs || DEFAULT_TIMEOUT_MS);
  }
  const usable = (options.transports ?? ["webtransport", "websocket"]).flatMap((name) => openers[name] ?? []);
  if (usable.length > 0) return usable;
  throw new Error(
    websocket && !WebSocket
      ? "there is no WebSocket here; pass a class as the WebSocket option, or run Node with --experimental-websocket"
      : "the server offers no transport that this client may use",
  );
}

/** Opening does not use up the token, so the transports can race. Each starts if the last fails or is slow. */
async function firstToOpen(openers: Opener[], tried: HostConn[], aborted: Promise<never>): Promise<HostConn> {
  const open = async (opener: Opener): Promise<HostConn> => {
    const candidate = opener();
    tried.push(candidate);
    await candidate.opened;
    return candidate;
  };
  const attempts: Promise<HostConn>[] = [];
  for (const opener of openers) {
    attempts.push(open(opener));
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), HEAD_START_MS);
    });
    const early = Promise.any(attempts).catch(() => undefined);
    const winner = await Promise.race([early, late, aborted]).finally(() => clearTimeout(timer));
    if (winner) return winner;
  }
  const last = Promise.any(attempts).catch(({ errors }: AggregateError) => {
    throw new Error(`no transport could connect: ${errors.map((thrown) => asError(thrown).message).join("; ")}`);
  });
  return Promise.race([last, aborted]);
}
