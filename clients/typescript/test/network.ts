// Two clients and the Go server of server/feel.go or yard.go, in virtual time, with the faults of Go's nettest.

import type { ClientConfig, Game, Vec3 } from "afterimage";
import { onTestFinished } from "vitest";
import { bytesOf, CLEAN, type Datagram, type Link, Player, seeded } from "./match.js";
import { ServerProcess } from "./server.js";

export const TICK_MS = 1000 / 30;
/** A server makes up for this much of a stall, and drops the rest. */
const CATCH_UP_MS = 250;

export type Pad = { Speed: number; Portal: number; Millis: number; Fire: boolean };

interface Feel {
  entities: { Body: { Pos: Vec3 }; Cart: { Pos: Vec3 } };
  inputs: { Pad: Pad };
  messages: object;
  requests: object;
}

/** What the server ran last. */
export type Stage = { Tick: number; Input: { Value: Pad; Guessed: boolean } };

/** One direction of a link. */
class Path {
  /** Returns the extra delay of a packet that is sent now, or Infinity to lose it. */
  hold = (_now: number): number => 0;
  private readonly flights: Datagram[] = [];

  constructor(
    private readonly link: Link,
    private readonly random: () => number,
  ) {}

  carry({ at, data }: Datagram): void {
    const { roundTrip, jitter, loss } = this.link;
    const delay = roundTrip / 2 + jitter * (2 * this.random() - 1) + this.hold(at);
    if (this.random() >= loss && delay < Infinity) this.flights.push({ at: at + delay, data });
  }

  due(now: number): Datagram[] {
    this.flights.sort((a, b) => a.at - b.at);
    return this.flights.splice(0, this.flights.findLastIndex(({ at }) => at <= now) + 1);
  }
}

export class Seat<G extends Game = Feel> extends Player<G> {
  frameMs = 1000 / 60;
  nextFrame = 1;
  /** A busy page reads its packets only just before or just after its updates. */
  reads: "at once" | "before" | "after" = "at once";
  /** Run before and after each update. */
  onInput = (): void => {};
  onFrame = (): void => {};
  readonly up: Path;
  readonly down: Path;

  constructor(welcome: unknown, link: Link, random: () => number, config?: ClientConfig) {
    super(welcome, config);
    this.up = new Path(link, random);
    this.down = new Path(link, random);
  }

  /** Returns where an entity is drawn in the world. */
  x(this: Seat, type: "Body" | "Cart" = "Body"): number {
    const view = this.client.view(type);
    return view.transform(view.all()[0][0]).pos.x;
  }

  /** Returns a list that fills with how far an entity moves in each frame from now on. */
  strides(this: Seat, type?: "Body" | "Cart"): number[] {
    const strides: number[] = [];
    const { onFrame } = this;
    let last = this.x(type);
    this.onFrame = () => {
      onFrame();
      strides.push(this.x(type) - last);
      last = this.x(type);
    };
    return strides;
  }

  runUntil(now: number): void {
    for (; this.nextFrame <= now; this.nextFrame += this.frameMs) {
      const at = this.nextFrame;
      if (this.reads !== "after") this.read(at);
      this.now = at;
      this.onInput();
      this.update(at);
      this.onFrame();
      if (this.reads === "after") this.read(at);
    }
    if (this.reads === "at once") this.read(now);
    for (const sent of this.sent.splice(0)) this.up.carry(sent);
  }

  private read(now: number): void {
    for (const { at, data } of this.down.due(now)) this.receive({ at: this.reads === "at once" ? at : now, data });
  }
}

export class Network<G extends Game = Feel, S = Stage> {
  now = 0;
  /** How long each tick takes the server. */
  tickTime = 0;
  stage!: S;
  onTick = (_stage: S): void => {};
  private due = 0;
  private busyUntil = 0;

  private constructor(
    private readonly server: ServerProcess,
    readonly seats: Seat<G>[],
  ) {}

  static async start<G extends Game = Feel, S = Stage>(
    scene: string,
    link = CLEAN,
    config?: ClientConfig,
  ): Promise<Network<G, S>> {
    const server = new ServerProcess("-scene", scene);
    onTestFinished(() => server.stop());
    const [welcome, random] = [await server.read(), seeded(1)];
    return new Network<G, S>(
      server,
      [0, 1].map(() => new Seat<G>(welcome, link, random, config)),
    );
  }

  /** Runs the clients alone. */
  async stall(seconds: number): Promise<void> {
    this.busyUntil = this.now + 1000 * seconds;
    await this.run(seconds);
  }

  async run(seconds: number): Promise<void> {
    const end = this.now + 1000 * seconds;
    for (;;) {
      this.now = Math.min(Math.max(this.due, this.busyUntil, this.now), end);
      for (const seat of this.seats) seat.runUntil(this.now);
      if (this.now === end) return;
      await this.tick();
    }
  }

  private async tick(): Promise<void> {
    const { now, seats } = this;
    const datagrams = seats.flatMap((seat, client) =>
      seat.up.due(now).map(({ at, data }) => ({ client, millis: at, data: Buffer.from(data).toString("base64") })),
    );
    this.server.write({ millis: now, datagrams, truth: true });
    const reply = await this.server.read<{ datagrams: (string[] | null)[]; truth: S }>();
    this.stage = reply.truth;
    this.due = Math.max(this.due, now - CATCH_UP_MS) + TICK_MS;
    this.busyUntil = now + this.tickTime;
    for (const [i, sent] of reply.datagrams.entries()) {
      for (const data of sent ?? []) seats[i].down.carry({ at: this.busyUntil, data: bytesOf(data) });
    }
    this.onTick(this.stage);
  }
}
