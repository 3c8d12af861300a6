// Against a world of real Go servers on loopback, each in a process of its own.

import { type Client, type ConnectOptions, connect } from "afterimage";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { ServerProcess } from "./server.js";

interface Runner {
  Pos: { x: number };
  Paces: number;
  Tick: number;
}

interface Note {
  Pressed: boolean;
  Number: number;
  Process: number;
  About: number;
}

interface Halves {
  entities: { Runner: Runner; Beacon: { Pos: { x: number }; Process: number } };
  inputs: { Lever: { Speed: number; Fire: boolean; Number: number; About: number } };
  messages: { Note: Note; Shout: { Text: string } };
  requests: object;
}

const pause = (): Promise<void> => new Promise((wake) => setTimeout(wake, 10));

/** Plays the game in the server's world.go, and keeps count of all that it is shown. */
class Pacer {
  speed = 0;
  /** While set, it tells a note in each frame and presses in each tick, all numbered, and about one beacon. */
  about = 0;
  told = 0;
  pressed = 0;
  readonly heard: Note[] = [];
  comings = 0;
  interruptions = 0;
  private pressing = false;

  constructor(readonly client: Client<Halves>) {
    onTestFinished(() => client.close());
    client.predict(client.view("Runner"), client.outbox("Lever"), (step, _, runner, lever) => {
      runner.Paces += lever.Speed * (step.tick - runner.Tick);
      runner.Tick = step.tick;
      runner.Pos.x = Math.min(runner.Paces % 48, 48 - (runner.Paces % 48)) - 12;
      if (lever.Fire && !step.replay) this.pressing = false;
    });
  }

  get own(): Runner | undefined {
    return this.client.view("Runner").owned()[0]?.[1];
  }

  /** The processes that hold the regions. */
  get holders(): Set<number> {
    const beacons = this.client.view("Beacon").all();
    return new Set(beacons.map(([, beacon]) => beacon.Process));
  }

  async until(done: () => unknown): Promise<void> {
    for (this.frame(); !done(); this.frame()) await pause();
  }

  /** Waits for the server to have run a number of ticks with the present speed. */
  async settle(ticks: number): Promise<void> {
    const [[entity, { Tick }]] = this.client.view("Runner").owned();
    await this.until(() => (this.client.view("Runner").newest(entity)?.tick ?? 0) > Tick + ticks);
  }

  private frame(): void {
    const { client, about } = this;
    const fire = about !== 0 && !this.pressing;
    this.pressing ||= fire;
    client.outbox("Lever").set({ Speed: this.speed, Fire: fire, Number: fire ? this.pressed++ : 0, About: about });
    if (about) client.tell("Note", { Number: this.told++, About: about });
    client.update();
    this.heard.push(...client.heard("Note"));
    for (const view of [client.view("Runner"), client.view("Beacon")]) {
      this.comings += view.spawned().length + view.despawned().length;
    }
    if (client.interrupted) this.interruptions++;
  }
}

/** Tries again while no region runs yet. */
function join(url: string, options?: ConnectOptions): Promise<Client<Halves>> {
  return connect<Halves>(`${url}?account=7`, { WebSocket, ...options }).catch(async (error) => {
    if (error.status !== 503) throw error;
    await pause();
    return join(url, options);
  });
}

/** Starts two servers, of which the first embeds NATS, and joins at the second once each holds a region. */
async function enterWorld(lease: string, options: ConnectOptions = {}) {
  const first = new ServerProcess("-lease", lease);
  onTestFinished(() => first.stop());
  const [, nats] = await first.read<string[]>();
  const second = new ServerProcess("-lease", lease, "-nats", nats);
  onTestFinished(() => second.kill());
  const [url] = await second.read<string[]>();
  // A region that moves before a new player has its ticket ends that player's session.
  const probe = async (): Promise<Pacer> => {
    const pacer = new Pacer(await join(url, options));
    try {
      await pacer.until(() => pacer.holders.size === 2);
      return pacer;
    } catch (error) {
      if (!String(error).includes("join again")) throw error;
      return probe();
    }
  };
  const { client } = await probe();
  const pacer = new Pacer(await join(url, options));
  client.close();
  await pacer.until(() => pacer.own?.Pos.x && pacer.holders.size === 2 && pacer.client.view("Runner").size === 1);
  return { first, second, pacer };
}

const changesOf = (notes: Note[]): number => notes.filter((n, i) => i > 0 && n.Process !== notes[i - 1].Process).length;

test("a player crosses borders with no respawn or correction, and its notes and presses come once, in order", async () => {
  const routes: URL[] = [];
  const { pacer } = await enterWorld("3s", {
    fetch(route, request) {
      routes.push(route as URL);
      return fetch(route, request);
    },
  });
  const { client, own } = pacer;
  pacer.speed = 1;
  await pacer.until(() => (pacer.own?.Paces ?? 0) > 0);
  await pacer.settle(8);
  const { corrections } = client.stats();
  const [[beacon]] = client.view("Beacon").all();
  Object.assign(pacer, { about: beacon, comings: 0, interruptions: 0 });
  await pacer.until(() => changesOf(pacer.heard.filter((note) => !note.Pressed)) >= 4);
  pacer.about = 0;
  await pacer.until(() => pacer.heard.length >= pacer.told + pacer.pressed);

  const numbers = (pressed: boolean): number[] => pacer.heard.filter((n) => n.Pressed === pressed).map((n) => n.Number);
  expect(numbers(false)).toEqual([...Array(pacer.told).keys()]);
  expect(numbers(true)).toEqual([...Array(pacer.pressed).keys()]);
  expect(changesOf(pacer.heard.filter((note) => note.Pressed))).toBeGreaterThanOrEqual(3);
  expect(new Set(pacer.heard.map((note) => note.About))).toEqual(new Set([beacon]));
  expect(pacer).toMatchObject({ comings: 0, interruptions: 0 });
  expect(pacer.own).toBe(own);
  expect(client.stats().corrections).toBe(corrections);

  // Each move is followed by a dial back to the region that it left.
  const dials = routes.length;
  while (routes.length < dials + 2) await pause();
  await pacer.settle(1);
  expect(pacer, "after a move while the page was hidden").toMatchObject({ comings: 0, interruptions: 0 });
  expect(new Set(routes.map((route) => route.searchParams.get("account")))).toEqual(new Set(["7"]));
});

test("a player whose server is killed carries on at another, and is told of the interruption", async () => {
  const { first, second, pacer } = await enterWorld("1s");
  const { client, own } = pacer;
  const [[beacon]] = client.view("Beacon").all();
  const isAtSecond = (): boolean => pacer.heard.at(-1)?.Process === second.pid;
  pacer.about = beacon;
  // On a slow machine it can overshoot, so only where it has come to rest counts.
  for (await pacer.settle(30); !isAtSecond(); await pacer.settle(30)) {
    pacer.speed = 1;
    await pacer.until(isAtSecond);
    pacer.speed = 0;
  }
  Object.assign(pacer, { interruptions: 0 });
  second.kill();
  await pacer.until(() => pacer.interruptions > 0);

  const [told, pressed] = [pacer.told, pacer.pressed];
  const answered = (kind: boolean, least: number): boolean =>
    pacer.heard.some((n) => n.Pressed === kind && n.Number > least && n.Process === first.pid);
  await pacer.until(() => answered(false, told) && answered(true, pressed));
  expect(pacer.own).toBe(own);
  expect(client.interrupted).toBe(false);
});

test("the sender of a message with an echo hears it, in the next update alone", async () => {
  const server = new ServerProcess("-lease", "5s");
  onTestFinished(() => server.stop());
  const client = await join((await server.read<string[]>())[0]);
  onTestFinished(() => client.close());
  client.tell("Shout", { Text: "hey" });
  expect(client.heard("Shout")).toEqual([]);
  client.update();
  expect(client.heard("Shout")).toEqual([{ Text: "hey" }]);
  client.update();
  expect(client.heard("Shout")).toEqual([]);
});
