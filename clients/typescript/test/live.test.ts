// Against a real Go server, in virtual time.

import { type ClientConfig, DisconnectError, type View } from "afterimage";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CLEAN, LOSSY, Match, predictFlight } from "./match.js";
import type { Parcel, Ship } from "./testdata/game.js";
import { expectWorld } from "./truth.js";

/** Starts a match, and lets its clocks settle. */
async function start(options?: Parameters<typeof Match.start>[0]): Promise<Match> {
  const match = await Match.start(options);
  onTestFinished(() => match.stop());
  await match.run(3);
  return match;
}

/** Keeps a scene from a view's events alone, as an engine would, and fails on any that is out of order. */
function sceneOf<T extends { Pos: object }>(view: View<T>): () => void {
  const scene = new Map<number, string>();
  const poses = (entries: Iterable<readonly [number, T]>) => [...entries].map(([e, v]) => [e, JSON.stringify(v.Pos)]);
  return () => {
    for (const [entity] of view.spawned()) {
      expect(scene.has(entity)).toBe(false);
      scene.set(entity, "");
    }
    for (const [entity] of view.changed()) expect(scene.has(entity)).toBe(true);
    for (const [entity, value] of view.moved()) scene.set(entity, JSON.stringify(value.Pos));
    for (const [entity] of view.despawned()) expect(scene.delete(entity)).toBe(true);
    expect([...scene].join()).toBe(poses(view.all()).join());
  };
}

function watchScenes(match: Match): void {
  const scenes = [sceneOf(match.client.view("Medley")), sceneOf(match.client.view("Walker"))];
  match.onFrame = () => {
    for (const check of scenes) check();
  };
}

describe("replication", () => {
  const servers = [
    {},
    { SendRate: 20 },
    { Tolerance: { Distance: 0.1, Degrees: 5 } },
    { Budget: 6000, MaxDatagram: 512 },
  ];

  test.each(servers)("the client equals the server after a lossy run, with %j", async (server) => {
    const match = await start({ link: LOSSY, server, seed: 1 + servers.indexOf(server) });
    watchScenes(match);
    match.order("stir");
    await match.run(30);
    match.order("calm");
    expectWorld(match.client, await match.run(15));
    expect(match.client.loaded).toBe(true);
    expect(match.client.stats().loss).toBeGreaterThan(0.05);
  });

  test("no change of a reliable field is skipped", async () => {
    const match = await start({ link: { ...LOSSY, loss: 0.4 } });
    const steps: number[] = [];
    match.onFrame = () => {
      for (const [, change] of match.client.view("Medley").changed()) {
        // A change of viewer starts again from a sample.
        const sameViewer = change.old.Plan === change.new.Plan && change.old.Rumour === change.new.Rumour;
        if (sameViewer && change.new.Stage !== change.old.Stage) steps.push(change.new.Stage - change.old.Stage);
      }
    };
    match.order("stir");
    await match.run(10);
    expect(steps.length).toBeGreaterThan(30);
    expect(new Set(steps)).toEqual(new Set([1]));
  });

  test("a disconnect ends the client with its reason", async () => {
    const match = await start();
    match.order("kick");
    await expect(match.run(1)).rejects.toEqual(new DisconnectError("as ordered"));
  });

  test("a message that was sent just before a kick is heard, in an update that does not throw", async () => {
    const match = await start();
    await match.run(1);
    const heard: Parcel[] = [];
    match.onFrame = () => heard.push(...match.client.heard("Parcel"));
    match.client.tell("Parcel", {});
    match.order("kick");
    await expect(match.run(2)).rejects.toEqual(new DisconnectError("as ordered"));
    expect(heard).toHaveLength(1);
  });
});

describe("drawing", () => {
  /** Returns how far the horse, which goes at 9 units a second, moves in each frame of the next second. */
  async function strides(match: Match): Promise<number[]> {
    const [[, horse]] = match.client.view("Walker").all();
    const moves: number[] = [];
    let last = { ...horse.Pos };
    match.onFrame = () => {
      moves.push(Math.hypot(horse.Pos.x - last.x, horse.Pos.z - last.z));
      last = { ...horse.Pos };
    };
    await match.run(1);
    return moves;
  }

  async function ride(client: ClientConfig = {}): Promise<Match> {
    const match = await start({ server: { SendRate: 10 }, client });
    match.order("ride");
    await match.run(3);
    return match;
  }

  test("motion is even between updates, and smoothing and the present can be switched", async () => {
    const match = await ride();
    const { client } = match;
    for (const stride of await strides(match)) expect(stride).toBeCloseTo(0.15, 1);
    expect(client.stats().delay).toBeGreaterThan(150);

    client.view("Walker").smoothing = "snap";
    await match.run(0.2);
    expect((await strides(match)).filter((stride) => stride > 0)).toHaveLength(10);

    client.view("Walker").smoothing = "extrapolate";
    client.present = true;
    await match.run(5);
    expect(Math.abs(client.stats().delay)).toBeLessThan(5);
    for (const stride of await strides(match)) expect(stride).toBeCloseTo(0.15, 1);
  });

  test.each([
    ["extrapolate", 0.15],
    ["interpolate", 0],
  ] as const)("in an outage, %s moves by %d a frame", async (smoothing, stride) => {
    const match = await ride({ maxExtrapolation: 3000 });
    match.client.view("Walker").smoothing = smoothing;
    match.link = { ...CLEAN, loss: 1 };
    expect((await strides(match))[30]).toBeCloseTo(stride, 1);
  });

  test("a child rides on its parent, and leaves it without a jump", async () => {
    const match = await ride();
    const walkers = match.client.view("Walker");
    const [[horse, { Pos, Yaw }], [rider, value]] = walkers.all();
    expect(value).toMatchObject({ Parent: horse, Pos: { x: 2, y: 0, z: 0 } });
    expect(walkers.moved().map(([entity]) => entity)).toEqual([horse, rider]);
    let last = walkers.transform(rider).pos;
    expect(last.x).toBeCloseTo(Pos.x + 2 * Math.cos(Yaw), 4);
    expect(last.z).toBeCloseTo(Pos.z - 2 * Math.sin(Yaw), 4);

    match.onFrame = () => {
      const { pos } = walkers.transform(rider);
      expect(Math.hypot(pos.x - last.x, pos.z - last.z)).toBeLessThan(0.25);
      last = pos;
    };
    match.order("dismount");
    await match.run(1);
    expect(value.Parent).toBe(0);
  });
});

describe("prediction", () => {
  async function fly(link = CLEAN): Promise<{ match: Match; entity: number; ship: Ship }> {
    const match = await start({ link });
    predictFlight(match.client);
    match.client.outbox("Stick").set({});
    await match.run(3);
    const [[entity, ship]] = match.client.view("Ship").owned();
    return { match, entity, ship };
  }

  test("an input shows in the same frame, and float32 steps need no correction", async () => {
    const { match, entity, ship } = await fly();
    const { client } = match;
    client.outbox("Stick").set({ X: 7 });
    match.player.update(match.now + 10);
    expect(ship.Pos.x).toBeGreaterThan(0);
    for (const X of [7, -3, 11, 0]) {
      client.outbox("Stick").set({ X });
      await match.run(1);
    }
    expect(ship.Pos.x).toBeCloseTo(15, 0);
    expect(client.view("Ship").newest(entity)?.value).toEqual(ship);
    expect(client.stats().corrections).toBe(0);
  });

  test("a misprediction is one correction, which glides", async () => {
    const { match, ship } = await fly();
    const heights = new Set<number>();
    match.onFrame = () => heights.add(ship.Pos.y);
    match.order("shove");
    await match.run(1);
    expect(ship.Pos.y).toBe(1);
    expect(heights.size).toBeGreaterThan(5);
    expect(match.client.stats()).toMatchObject({ corrections: 1, correctedDistance: 1 });
  });

  test.each([CLEAN, { ...LOSSY, loss: 0.1 }])("each press fires once, and at once, over %j", async (link) => {
    const { match, entity } = await fly(link);
    const rockets = match.client.view("Rocket");
    let spawns = 0;
    match.onFrame = () => {
      spawns += rockets.spawned().length;
    };
    for (let shot = 1; shot <= 300; shot++) {
      match.client.outbox("Stick").set({ X: 1, Fire: true });
      await match.run(2 / 30);
      if (link === CLEAN) expect(spawns).toBe(shot);
    }
    await match.run(3);
    expect(match.client.view("Ship").newest(entity)?.value.Shots).toBe(300);
    expect([spawns, rockets.size]).toEqual([300, 0]);
    if (link === CLEAN) expect(match.client.stats().corrections).toBe(0);
  });

  test("it can be switched off and on", async () => {
    const { match, entity, ship } = await fly();
    const lead = (): number => ship.Pos.x - (match.client.view("Ship").newest(entity)?.value.Pos.x ?? Number.NaN);
    match.client.outbox("Stick").set({ X: 10 });
    for (const on of [true, false, true]) {
      match.client.predicting = on;
      await match.run(1);
      expect(Math.sign(lead())).toBe(on ? 1 : -1);
    }
  });
});

test("a delegated entity is the client's to move, until it is corrected or reclaimed", async () => {
  const match = await start({ link: LOSSY });
  const cursors = match.client.view("Cursor");
  const [[entity, cursor]] = cursors.delegated();
  Object.assign(cursor, { Pos: { x: 12.5, y: -3 }, Note: "mine" });
  await match.run(2);
  expect(cursors.newest(entity)?.value).toEqual({ Pos: { x: 12.5, y: -3 }, Note: "mine" });
  cursor.Pos.x = 80;
  await match.run(2);
  expect(cursor.Pos.x).toBe(50);
  match.order("reclaim");
  await match.run(3);
  expect([cursors.delegated(), cursors.get(entity)?.Pos.x]).toEqual([[], 50]);
});

describe("messages", () => {
  test("reliable messages come back once and in order, with every kind of field", async () => {
    const match = await start({ link: LOSSY });
    const { client } = match;
    match.order("stir");
    await match.run(2);
    match.order("calm");
    await match.run(5);
    const heard: Parcel[] = [];
    match.onFrame = () => heard.push(...client.heard("Parcel"));
    const medleys = client.view("Medley").all();
    const sent = Array.from({ length: 200 }, (_, i) => {
      const { Plain } = medleys[i % medleys.length][1];
      return { ...Plain, Whole: i, Friend: medleys[0][0], Data: new Uint8Array(15 * i).map((_, n) => (n * n) % 251) };
    });
    for (const Plain of sent) client.tell("Parcel", { Plain });
    await match.run(30);
    expect(heard.map((parcel) => parcel.Plain)).toEqual(sent);
  });

  test("unreliable messages come at most once", async () => {
    const match = await start({ link: LOSSY });
    const heard: number[] = [];
    let sent = 0;
    match.onFrame = () => {
      match.client.tell("Ping", { N: sent++ });
      heard.push(...match.client.heard("Ping").map((ping) => ping.N));
    };
    await match.run(3);
    expect(new Set(heard).size).toBe(heard.length);
    expect(heard.length / sent).toSatisfy((share: number) => share > 0.3 && share < 0.9);
  });

  test("a request ends with its reply, the server's error, a timeout or the connection", async () => {
    const match = await start({ link: LOSSY });
    const { client } = match;
    const asked = [{ A: 2, B: 3 }, { A: -1 }].map((sum) => client.ask("Sum", sum));
    const outcomes = Promise.allSettled([...asked, client.ask("Sum", {}, 10)]);
    await match.run(3);
    expect(await outcomes).toMatchObject([
      { value: { Value: 5 } },
      { reason: { message: "that is negative" } },
      { reason: { name: "TimeoutError" } },
    ]);
    const unanswered = client.ask("Sum", {});
    client.close();
    await expect(unanswered).rejects.toThrow("the client left");
  });
});

describe("a page that is not looked at", () => {
  test.each([
    { hidden: true, sets: false, walked: 0 },
    { hidden: true, sets: true, walked: 2 },
    { hidden: false, sets: false, walked: 2 },
  ])(
    "holds its input while a timer updates it only if it is shown or sets it: %j",
    async ({ hidden, sets, walked }) => {
      const match = await start();
      const stick = match.client.outbox("Stick");
      const x = () => [...match.client.view("Ship").owned()][0][1].Pos.x;
      stick.set({ X: 1 });
      await match.run(1);
      vi.stubGlobal("document", { hidden });
      onTestFinished(() => void vi.unstubAllGlobals());
      if (sets) match.onFrame = () => stick.set({ X: 1 });
      await match.run(1);
      const before = x();
      await match.run(2);
      expect(before).toBeGreaterThan(1);
      expect(x() - before).toBeCloseTo(walked, 1);
    },
  );

  test.each([
    ["hidden", 120],
    ["frozen", 10],
  ] as const)("catches up at once after being %s for %d s", async (page, seconds) => {
    const match = await start();
    const { client } = match;
    const medleys = client.view("Medley");
    watchScenes(match);
    predictFlight(client);
    match.order("stir");
    await match.run(3);
    const { renderTime } = client;

    match.page = page;
    await match.run(seconds);
    match.page = "visible";
    const { onFrame } = match;
    const events: number[] = [];
    match.onFrame = () => {
      onFrame();
      events.push(medleys.spawned().length + medleys.despawned().length, client.heard("Parcel").length);
    };
    await match.run(1 / 30);
    expect(events[0]).toBeLessThanOrEqual(16); // twice the entities
    if (page === "hidden") expect(events[1]).toBeGreaterThan(20);
    await match.run(1);
    expect((client.renderTime - renderTime) / 30).toBeCloseTo(seconds + 1, 0);
    match.order("calm");
    expectWorld(client, await match.run(5));
  });

  test("hears the messages that came before a disconnect, and then the reason", async () => {
    const match = await start();
    match.client.tell("Parcel", {});
    await match.run(1 / 30);
    match.page = "hidden";
    await match.run(2);
    match.order("kick");
    await match.run(1);
    match.client.update();
    expect(match.client.heard("Parcel")).toHaveLength(1);
    expect(() => match.client.update()).toThrow("as ordered");
  });

  test("ends with a reason once too many messages wait", async () => {
    const match = await start({ client: { maxQueuedBytes: 2000 } });
    match.order("stir");
    await match.run(1);
    match.page = "hidden";
    await match.run(30);
    expect(() => match.client.update()).toThrow(
      "over 2000 bytes of messages and changes came while the game was not updating",
    );
  });
});
