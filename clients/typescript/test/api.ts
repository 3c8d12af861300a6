// The record of what a release supports for good. It is only type-checked. Add to it, and never take away.

import type * as api from "afterimage";
import type * as geom from "afterimage/geom";

interface Ship {
  Pos: api.Vec3;
}
interface Stick {
  X: number;
}
interface Arena extends api.Game {
  entities: { Ship: Ship };
  inputs: { Stick: Stick };
  messages: { Order: Stick };
  requests: { Buy: { request: Stick; reply: Ship } };
}

type Entry<T> = readonly [number, T];
type Vec3 = { x: number; y: number; z: number };
type Quat = Vec3 & { w: number };
type Transform = { pos: Vec3; rot: Quat };
type Misprediction = { field: string; predicted: string; actual: string; tick: number; guessed: boolean };
type Smoothing = "extrapolate" | "interpolate" | "snap";

interface Conn {
  readonly transport?: string;
  send(payload: Uint8Array): void;
  listen(onPacket: (payload: Uint8Array) => void, onEnd: (error: Error) => void): void;
  close(): void;
}

interface Physics {
  save(tick: number): void;
  restore(tick: number): void;
}

interface ClientConfig {
  delay: number;
  present: boolean;
  maxExtrapolation: number;
  inputRate: number;
  maxReplay: number;
  snapDistance: number;
  maxQueuedBytes: number;
  maxStateBytes: number;
  now: () => number;
  playbackWindow: number;
  onMisprediction: (wrong: Misprediction) => void;
}

interface ConnectOptions extends ClientConfig {
  headers: Record<string, string>;
  credentials: RequestCredentials;
  signal: AbortSignal;
  transports: ("webtransport" | "websocket")[];
  WebSocket: typeof WebSocket;
  WebTransport: typeof WebTransport;
  fetch: typeof fetch;
  wrap: (conn: Conn) => Conn;
}

interface Stats {
  roundTrip: number;
  delay: number;
  loss: number;
  bytesReceived: number;
  bytesSent: number;
  corrections: number;
  correctedDistance: number;
  misprediction: Misprediction | undefined;
}

interface Scope {
  simulated: () => Entry<Ship>[];
  all: () => Entry<Ship>[];
  get: (entity: number) => Ship | undefined;
  peek: (entity: number) => Readonly<Ship> | undefined;
  spawn: (by: number, value: Partial<Ship>) => number;
}

interface Step {
  tick: number;
  dt: number;
  paused: boolean;
  replay: boolean;
  input: (name: "Stick", entity: number) => Stick;
  entities: (name: "Ship") => Scope;
  teleport: (entity: number) => void;
  destroy: (entity: number) => void;
  sleep: (entity: number) => void;
  attach: (child: number, parent: number) => Error | undefined;
  detach: (child: number) => void;
  transform: (entity: number) => Transform;
}

interface View {
  size: number;
  smoothing: Smoothing;
  all: () => Entry<Ship>[];
  owned: () => Entry<Ship>[];
  delegated: () => Entry<Ship>[];
  spawned: () => Entry<Ship>[];
  moved: () => Entry<Ship>[];
  changed: () => Entry<{ old: Ship; new: Ship }>[];
  despawned: () => Entry<{ value: Ship; destroyed: boolean }>[];
  get: (entity: number) => Ship | undefined;
  single: () => Ship | undefined;
  newest: (entity: number) => { value: Ship; tick: number } | undefined;
  transform: (entity: number) => { pos: Vec3; rot: Quat };
  simulate: (choose?: (entity: number, value: Ship) => boolean) => void;
}

interface Playback {
  renderTime: number;
  update: (now?: number) => boolean;
  view: (name: "Ship") => View;
}

type Run = (step: Step, entity: number, value: Ship, input: Stick) => void;

interface Client {
  predicting: boolean;
  present: boolean;
  delay: number;
  renderTime: number;
  loaded: boolean;
  paused: boolean;
  interrupted: boolean;
  transport: string | undefined;
  update: (now?: number) => void;
  view: (name: "Ship") => View;
  outbox: (name: "Stick") => { set: (value: Partial<Stick>) => void };
  predict: (view: api.View<Ship>, from: api.Outbox<Stick>, run: Run) => void;
  predictWorld: (run: (step: Step) => void, physics?: Physics) => void;
  tell: (name: "Order", message: Partial<Stick>) => void;
  heard: (name: "Order") => Stick[];
  ask: (name: "Buy", request: Partial<Stick>, timeout?: number) => Promise<Ship>;
  playback: (last: number) => Playback;
  stats: () => Stats;
  hello: () => { protocol: number; resume?: string };
  close: () => void;
}

/** A type that does not fit the one recorded is an error. */
type Fits<Present extends Recorded, Recorded> = [Present, Recorded];

export type Supported = [
  Fits<api.Client<Arena>, Client>,
  Fits<typeof api.Client<Arena>, new (conn: Conn, welcome: unknown, config?: ClientConfig) => Client>,
  Fits<typeof api.connect<Arena>, (url: string | URL, options?: ConnectOptions) => Promise<Client>>,
  Fits<typeof api.hello, () => api.Hello>,
  Fits<keyof ConnectOptions, keyof api.ConnectOptions>,
  Fits<keyof ClientConfig, keyof api.ClientConfig>,
  Fits<Record<never, never>, api.ConnectOptions>,
  Fits<Conn, api.Conn>,
  Fits<Physics, api.Physics>,
  Fits<api.DisconnectError, Error & { reason: string }>,
  Fits<api.RefusedError, Error & { reason: string; status: number }>,
  Fits<api.Step<Arena>, Step>,
  Fits<api.Scope<Ship>, Scope>,
  Fits<api.Stats, Stats>,
  Fits<api.Entry<api.Change<Ship>>, Entry<{ old: Ship; new: Ship }>>,
  Fits<api.Despawn<Ship>, { value: Ship; destroyed: boolean }>,
  Fits<[api.Entity, api.Vec2, api.Quat], [number, { x: number; y: number }, Quat]>,
  Fits<[Smoothing, "webtransport" | "websocket"], [api.Smoothing, api.Transport]>,
  Fits<api.AnyGame, api.Game>,
  Fits<[api.Playback<Arena>, api.Misprediction, api.Transform], [Playback, Misprediction, Transform]>,
  // The functions of geom are held to Go's by geom.test.ts.
  Fits<[geom.Vec2, geom.Vec3, geom.Quat, geom.Transform], [api.Vec2, Vec3, Quat, Transform]>,
  Fits<[geom.Ray, geom.Ray2], [{ from: Vec3; dir: Vec3 }, { from: api.Vec2; dir: api.Vec2 }]>,
];
