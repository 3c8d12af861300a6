import { Client, type ClientConfig, type Step, type Game as Types } from "afterimage";
import { ServerProcess } from "./server.js";
import type { Game, Ship, Stick } from "./testdata/game.js";
import type { Truth } from "./truth.js";

const TICK_MS = 1000 / 30;

export interface Link {
  roundTrip: number;
  jitter: number;
  loss: number;
}

export const CLEAN: Link = { roundTrip: 100, jitter: 0, loss: 0 };
export const LOSSY: Link = { roundTrip: 120, jitter: 40, loss: 0.2 };

export interface Datagram {
  at: number;
  data: Uint8Array;
}

/** Returns a generator of numbers from 0 up to 1. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32;
  };
}

/** A client whose clock and packets are the caller's to give. */
export class Player<G extends Types = Game> {
  readonly client: Client<G>;
  readonly sent: Datagram[] = [];
  now = 0;
  private onPacket: (payload: Uint8Array) => void = () => {};

  constructor(
    readonly welcome: unknown,
    config: ClientConfig = {},
  ) {
    const conn = {
      send: (data: Uint8Array) => this.sent.push({ at: this.now, data }),
      listen: (onPacket: (payload: Uint8Array) => void) => {
        this.onPacket = onPacket;
      },
      close: () => {},
    };
    this.client = new Client<G>(conn, welcome, { ...config, now: () => this.now });
  }

  receive({ at, data }: Datagram): void {
    this.now = Math.max(this.now, at);
    this.onPacket(data);
  }

  update(now: number): void {
    this.now = now;
    this.client.update();
  }
}

interface Options {
  link?: Link;
  seed?: number;
  /** As Go's ServerConfig. */
  server?: object;
  client?: ClientConfig;
}

/** A client and a real Go server, over a simulated link and in virtual time. The client draws twice a tick. */
export class Match {
  /** Runs after each update. */
  onFrame = (): void => {};
  /** A hidden page gets packets and no frames. A frozen one gets neither, until it wakes. */
  page: "visible" | "hidden" | "frozen" = "visible";
  readonly received: Datagram[] = [];
  now = 0;
  private up: Datagram[] = [];
  private down: Datagram[] = [];

  private constructor(
    private readonly server: ServerProcess,
    readonly player: Player,
    public link: Link,
    private readonly random: () => number,
  ) {}

  static async start({ link = CLEAN, seed = 1, server = {}, client }: Options = {}): Promise<Match> {
    const process = new ServerProcess("-seed", String(seed), "-config", JSON.stringify(server));
    return new Match(process, new Player(await process.read(), client), link, seeded(seed));
  }

  get client(): Client<Game> {
    return this.player.client;
  }

  /** See Game.Apply in internal/tools/conformance. */
  order(what: string): void {
    this.client.tell("Order", { Do: what });
  }

  /** Returns the server's world at the end. */
  async run(seconds: number): Promise<Truth> {
    for (let ticks = Math.round(seconds * 30); ticks > 1; ticks--) await this.tick(false);
    return this.tick(true);
  }

  stop(): void {
    this.server.stop();
  }

  private async tick(truth: boolean): Promise<Truth> {
    for (const sent of this.player.sent.splice(0)) this.carry(this.up, sent);
    const datagrams = this.due(this.up).map(({ at, data }) => ({
      millis: at,
      data: Buffer.from(data).toString("base64"),
    }));
    this.server.write({ millis: this.now, datagrams, truth });
    const reply = await this.server.read<{ datagrams: (string[] | null)[]; truth: Truth }>();
    for (const data of reply.datagrams[0] ?? []) this.carry(this.down, { at: this.now, data: bytesOf(data) });
    this.frame();
    this.frame();
    return reply.truth;
  }

  private frame(): void {
    const before = this.now;
    this.now += TICK_MS / 2;
    if (this.page === "frozen") return;
    for (const { at, data } of this.due(this.down)) {
      this.received.push({ at: Math.max(at, before), data });
      this.player.receive({ at: Math.max(at, before), data });
    }
    if (this.page === "hidden") return;
    this.player.update(this.now);
    this.onFrame();
  }

  private carry(flights: Datagram[], { at, data }: Datagram): void {
    const { roundTrip, jitter, loss } = this.link;
    if (this.random() < loss) return;
    for (let copies = this.random() < loss / 4 ? 2 : 1; copies > 0; copies--) {
      flights.push({ at: at + roundTrip / 2 + jitter * (2 * this.random() - 1), data });
    }
  }

  private due(flights: Datagram[]): Datagram[] {
    flights.sort((a, b) => a.at - b.at);
    return flights.splice(0, flights.findLastIndex(({ at }) => at <= this.now) + 1);
  }
}

export const bytesOf = (base64: string): Uint8Array => new Uint8Array(Buffer.from(base64, "base64"));

/** Predicts ships and rockets as the conformance game's fly does. */
export function predictFlight(client: Client<Game>): void {
  client.view("Rocket").simulate();
  client.predictWorld((step) => {
    for (const [, { Pos, Vel }] of step.entities("Rocket").simulated()) Pos.z += Math.fround(Vel.z * step.dt);
  });
  client.predict(client.view("Ship"), client.outbox("Stick"), (step: Step<Game>, e, ship: Ship, stick: Stick) => {
    ship.Pos.x += Math.fround(stick.X * step.dt);
    if (!stick.Fire) return;
    ship.Shots++;
    step.entities("Rocket").spawn(e, { Pos: ship.Pos, Vel: { x: 0, y: 0, z: 7 } });
  });
}
