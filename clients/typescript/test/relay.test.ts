// What a player takes from server to server, against real Go servers of the two builds in server/relay.go.

import { type Client, type ConnectOptions, connect } from "afterimage";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { ServerProcess } from "./server.js";

type Note = { Pressed: boolean; Number: number; Process: number; About: number; Urgency?: number };

const pause = (): Promise<void> => new Promise((wake) => setTimeout(wake, 10));
const upTo = (count: number): number[] => [...Array(count).keys()];

/** The first server of a world embeds NATS. */
async function serve(build: number, nats = "", lease = "3s") {
  const server = new ServerProcess("-build", String(build), "-lease", lease, "-nats", nats);
  onTestFinished(() => server.kill());
  const [url, natsURL, welcome] = await server.read<[string, string, { schema: object }]>();
  return { server, pid: server.pid, url, nats: natsURL, schema: welcome.schema };
}

/** Tries again while no region takes players. */
function join(url: string, options: ConnectOptions): Promise<Client> {
  return connect(url, { WebSocket, ...options }).catch(async (error) => {
    if (error.status !== 503) throw error;
    await pause();
    return join(url, options);
  });
}

/** Keeps the views and the outbox that it first got, and counts all that it is shown. */
class Player {
  speed = 0;
  /** While set, it tells a note in each frame, presses in each tick and asks now and then, all about one meter. */
  about = 0;
  told = 0;
  pressed = 0;
  asked = 0;
  readonly heard: Note[] = [];
  readonly answers: Note[] = [];
  /** The kite's, which it counts up in each frame. */
  laps = 0;
  /** Each should stay at 0. */
  faults = { comings: 0, interruptions: 0, kiteLost: 0, kiteChanged: 0, unpredicted: 0 };
  /** Each change of a meter's count that was not one step up. */
  skips: number[] = [];
  steps = 0;
  onFrame = (): void => {};
  readonly runners;
  readonly meters;
  readonly kites;
  private readonly lever;
  private pressing = false;

  constructor(readonly client: Client) {
    onTestFinished(() => client.close());
    this.runners = client.view("Runner");
    this.meters = client.view("Meter");
    this.kites = client.view("Kite");
    this.lever = client.outbox("Lever");
    client.predict(this.runners, this.lever, (step, _, runner, lever) => {
      runner.Paces += lever.Speed * (step.tick - runner.Tick);
      runner.Tick = step.tick;
      runner.Pos.x = Math.min(runner.Paces % 48, 48 - (runner.Paces % 48)) - 12;
      if (lever.Fire && !step.replay) this.pressing = false;
    });
  }

  /** Joins, and waits until each of two servers holds a region. Faults count from then on. */
  static async enter(url: string, options: ConnectOptions = {}): Promise<Player> {
    const player = new Player(await join(url, options));
    const { meters, kites, runners } = player;
    await player.until(() => new Set(meters.all().map(([, meter]) => meter.Process)).size === 2);
    await player.until(() => kites.delegated().length > 0 && runners.size > 0);
    await player.wait(30);
    player.faults = { comings: 0, interruptions: 0, kiteLost: 0, kiteChanged: 0, unpredicted: 0 };
    player.skips = [];
    player.about = meters.all()[0][0];
    return player;
  }

  /** The process that last answered a note. */
  get server(): number | undefined {
    return this.heard.at(-1)?.Process;
  }

  async until(done: () => unknown): Promise<void> {
    for (this.frame(); !done(); this.frame()) await pause();
  }

  async wait(ticks: number): Promise<void> {
    const end = this.client.renderTime + ticks;
    await this.until(() => this.client.renderTime > end);
  }

  async cross(times: number): Promise<void> {
    this.speed = 1;
    await this.until(() => this.server);
    for (let i = 0; i < times; i++) {
      const from = this.server;
      await this.until(() => this.server !== from);
    }
  }

  /** On a slow machine it can overshoot, so only where it has come to rest counts. */
  async restAt(pid: number | undefined): Promise<void> {
    for (await this.wait(30); this.server !== pid; await this.wait(30)) {
      this.speed = 1;
      await this.until(() => this.server === pid);
      this.speed = 0;
    }
  }

  /** Stops talking, and checks that all has come back once and in order, and that the server has the kite's laps. */
  async expectNothingLost(): Promise<void> {
    const { about, heard, answers, kites, laps } = this;
    this.about = this.speed = 0;
    await this.until(() => heard.length >= this.told + this.pressed && answers.length >= this.asked);
    await this.until(() => (kites.newest(kites.all()[0][0])?.value.Laps ?? 0) >= laps);
    const numbers = (notes: Note[]) => notes.map((note) => note.Number);
    expect(numbers(heard.filter((note) => !note.Pressed))).toEqual(upTo(this.told));
    expect(numbers(heard.filter((note) => note.Pressed))).toEqual(upTo(this.pressed));
    expect(numbers(answers)).toEqual(upTo(this.asked));
    expect(new Set([...heard, ...answers].map((note) => note.About))).toEqual(new Set([about]));
    expect(this.faults).toEqual({ comings: 0, interruptions: 0, kiteLost: 0, kiteChanged: 0, unpredicted: 0 });
  }

  private frame(): void {
    const { client, about, faults } = this;
    const fire = about !== 0 && !this.pressing;
    this.pressing ||= fire;
    this.lever.set({ Speed: this.speed, Fire: fire, Number: fire ? this.pressed++ : 0, About: about });
    if (about) client.tell("Note", { Number: this.told++, About: about });
    if (about && this.told % 5 === 0) {
      void client.ask("Riddle", { Number: this.asked++, About: about }, 60_000).then(
        (reply) => this.answers.push(reply as Note),
        (error) => this.answers.push(error),
      );
    }
    const kite = this.kites.delegated()[0]?.[1];
    if (kite) [kite.Laps, kite.Pos.y] = [++this.laps, (this.laps % 500) / 100];
    client.update();

    this.heard.push(...(client.heard("Note") as Note[]));
    if (this.kites.delegated().length === 0) faults.kiteLost++;
    if (kite && (kite.Laps !== this.laps || Math.abs(kite.Pos.y - (this.laps % 500) / 100) > 0.01))
      faults.kiteChanged++;
    if (this.runners.single()?.Tick <= client.renderTime) faults.unpredicted++;
    if (client.interrupted) faults.interruptions++;
    for (const view of [this.runners, this.meters, this.kites]) {
      faults.comings += view.spawned().length + view.despawned().length;
    }
    for (const [, change] of this.meters.changed()) {
      const step = change.new.Count - change.old.Count;
      if (step === 1) this.steps++;
      else if (step !== 0) this.skips.push(step);
    }
    this.onFrame();
  }
}

test("a player who crosses borders sees every step of a reliable field, and keeps what is delegated to it", async () => {
  const first = await serve(1);
  await serve(1, first.nats);
  const player = await Player.enter(first.url);
  await player.cross(6);
  await player.expectNothingLost();
  expect(player.skips).toEqual([]);
  expect(player.steps).toBeGreaterThan(200);
});

test.each([1, 2])("a planned move to a server of build %d costs a player nothing", async (build) => {
  const first = await serve(1);
  const second = await serve(1, first.nats);
  const rooms: (string | null)[] = [];
  const open: WebSocket[] = [];
  const player = await Player.enter(first.url, {
    schema: first.schema,
    fetch(route, request) {
      rooms.push((route as URL).searchParams.get("room"));
      return fetch(route, request);
    },
    WebSocket: class extends WebSocket {
      constructor(url: string) {
        super(url);
        open.push(this);
      }
    },
  });
  await player.restAt(second.pid);
  const third = await serve(build, first.nats);
  await player.wait(60); // for the others to hear of it
  second.server.stop();
  await player.until(() => player.server !== second.pid);
  expect(player.server).toBe(third.pid);
  expect(rooms.join()).toMatch(/region-\d-next/);
  expect(player.client.differences.length > 0).toBe(build === 2);
  await player.expectNothingLost();

  // The session resumes in the region's own room.
  rooms.length = 0;
  for (const socket of open) socket.terminate();
  const { heard } = player;
  const count = heard.length;
  player.client.tell("Note", {});
  await player.until(() => heard.length > count);
  expect(rooms.join()).toMatch(/^region-\d(,region-\d)*$/);
});

test.each([
  { game: "of the first build", build: 1 },
  { game: "of the second build", build: 2 },
  { game: "with no schema", build: 0 },
])("a game $game crosses to and fro between the two builds, and loses nothing", async ({ build }) => {
  const old = await serve(1);
  const updated = await serve(2, old.nats);
  const player = await Player.enter(old.url, { schema: [undefined, old.schema, updated.schema][build] });
  const { client, runners, meters, kites } = player;
  const entries = () => [runners, meters, kites].flatMap((view) => view.all().flatMap(([id, v]) => [id, v, v.Pos]));
  const before = entries();
  meters.smoothing = "snap";
  const seen = new Set<string>();
  player.onFrame = () => {
    if (client.heard("Note").length === 0) return;
    const labels = meters.all().map(([, meter]) => meter.Label ?? "");
    seen.add(`${player.server === old.pid ? "old" : "new"} ${client.differences.length > 0} ${labels.join("")}`);
  };
  await player.cross(6);
  await player.expectNothingLost();

  expect(seen).toEqual(new Set([`old ${build === 2} `, `new ${build === 1} new`]));
  expect(entries().filter((each, i) => each !== before[i])).toEqual([]);
  expect([client.view("Meter") === meters, meters.smoothing, client.view("Comet").size]).toEqual([true, "snap", 0]);
  const urgencies = player.heard.filter((note) => note.Process === updated.pid).map((note) => note.Urgency);
  expect(new Set(urgencies), "the default of a field that the game left out").toEqual(new Set([3]));
});

test("a held message that the next server lacks is dropped and counted, and the rest arrive", async () => {
  const old = await serve(1);
  await serve(2, old.nats);
  const player = await Player.enter(old.url, { schema: old.schema });
  const { client } = player;
  player.onFrame = () => {
    if (client.differences.length === 0) client.tell("Shout", { Text: "hey" });
  };
  await player.cross(2);
  await player.expectNothingLost();
  expect(client.stats().messagesDropped).toBeGreaterThan(0);
});

test("a client that no server will have ends with the reason", async () => {
  const first = await serve(1, "", "1s");
  const second = await serve(1, first.nats, "1s");
  const player = await Player.enter(first.url, { schema: first.schema, exactSchema: true });
  await player.restAt(second.pid);
  player.about = 0;
  await serve(2, first.nats, "1s");
  await player.wait(60);
  second.server.stop();
  await expect(player.until(() => false)).rejects.toThrow(/no other server took over.*refused.*(Comet|Meter)/s);
});
