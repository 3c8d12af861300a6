// The picture and the controls when things go wrong, against a real Go server. Distances are in metres.

import type { ClientConfig } from "afterimage";
import { describe, expect, test } from "vitest";
import { CLEAN, type Link } from "./match.js";
import { Network, type Pad, type Seat, TICK_MS } from "./network.js";

/** How far the cart and the ball go in a frame. */
const CART_STRIDE = 5 / 60;
const BALL_STRIDE = 10 / 60;

const AVERAGE: Link = { roundTrip: 100, jitter: 10, loss: 0.02 };

function expectWithin(values: number[], least: number, most: number): void {
  expect(values.length).toBeGreaterThan(0);
  expect(Math.min(...values)).toBeGreaterThanOrEqual(least);
  expect(Math.max(...values)).toBeLessThanOrEqual(most);
}

/** Starts a scene in which the first player walks, predicting as the server's walk does, while a cart goes by. */
async function walk(link = CLEAN, config?: ClientConfig, tellsOfTeleports = true) {
  const network = await Network.start("walk", link, config);
  const [seat] = network.seats;
  const { client } = seat;
  const pad: Partial<Pad> = { Speed: 5 };
  seat.onInput = () => client.outbox("Pad").set({ ...pad, Millis: Math.round(seat.now) });
  client.predict(client.view("Body"), client.outbox("Pad"), (step, entity, { Pos }, { Speed, Portal }) => {
    Pos.x = Math.fround(Pos.x + Math.fround(Speed * step.dt));
    if (!Portal || Pos.x <= Portal) return;
    Pos.x = 0;
    if (tellsOfTeleports) step.teleport(entity);
  });
  await network.run(3);
  return { network, seat, client, pad };
}

/** Checks for two seconds that each input counts and is fresh, and that the cart is drawn evenly and little behind. */
async function expectPrompt(network: Network, mostMs: number, speed = 1): Promise<void> {
  const [seat] = network.seats;
  const strides = seat.strides("Cart");
  const { corrections } = seat.client.stats();
  const ages: number[] = [];
  network.onTick = ({ Tick, Input }) => {
    ages.push(Input.Guessed ? Infinity : network.now - Input.Value.Millis);
    ages.push(((Tick - seat.x("Cart") / (2 * CART_STRIDE)) * TICK_MS) / speed);
  };
  await network.run(2);
  expectWithin(ages, 0, mostMs);
  expectWithin(strides, 0.7 * speed * CART_STRIDE, 1.3 * speed * CART_STRIDE);
  expect(seat.client.stats().corrections - corrections).toBeLessThanOrEqual(1);
}

describe("clocks", () => {
  test.each([1, 8])("play is prompt again a second after the server stalls for %d s", async (seconds) => {
    const { network, seat } = await walk();
    const strides = seat.strides("Cart");
    await network.stall(seconds);
    await network.run(1);
    await expectPrompt(network, 300);
    expectWithin(strides, -0.01, 5 * CART_STRIDE);
  });

  test("a press made in a stall runs once, and soon after it", async () => {
    const { network, client, pad } = await walk();
    let shots = 0;
    network.onTick = ({ Input }) => {
      shots += Number(Input.Value.Fire);
    };
    await network.stall(3);
    client.outbox("Pad").set({ ...pad, Fire: true });
    await network.stall(0.5);
    await network.run(1);
    expect(shots).toBe(1);
    await network.run(4);
    expect(shots).toBe(1);
  });

  test("a server that overruns its ticks plays in slow motion, with fresh inputs", async () => {
    const { network } = await walk();
    network.tickTime = 2 * TICK_MS;
    await network.run(4);
    await expectPrompt(network, 400, 0.5);
    network.tickTime = 0;
    await network.run(2);
    await expectPrompt(network, 300);
  });

  test.each([[["up"]], [["down"]], [["up", "down"]]] as const)(
    "play is right two seconds after the latency %j steps up, and down",
    async (directions) => {
      const { network, seat } = await walk();
      for (const extra of [200, 0]) {
        for (const direction of directions) seat[direction].hold = () => extra;
        await network.run(2);
        await expectPrompt(network, 300 + extra);
        const { delay, roundTrip } = seat.client.stats();
        expect(delay - roundTrip / 2).toBeLessThan(2 * TICK_MS);
      }
    },
  );

  test("the delay grows until bunched packets are drawn smoothly, and falls afterwards", async () => {
    const { network, seat, client } = await walk({ ...CLEAN, roundTrip: 30 });
    const { delay } = client.stats();
    seat.up.hold = seat.down.hold = (now) => Math.max(200 - (now % 2000), 0);
    await network.run(8);
    const [[cart]] = client.view("Cart").all();
    seat.onFrame = () => expect(client.renderTime).toBeLessThanOrEqual(client.view("Cart").newest(cart)?.tick ?? 0);
    const strides = seat.strides("Cart");
    await network.run(6);
    expectWithin(strides, 0.8 * CART_STRIDE, 1.2 * CART_STRIDE);
    seat.up.hold = seat.down.hold = () => 0;
    await network.run(17);
    expect(client.stats().delay).toBeLessThan(delay + 10);
  });

  test.each([
    { fps: 10, reads: "at once" },
    { fps: 10, reads: "before" },
    { fps: 3, reads: "at once" },
  ] as const)("slow frames lose no input: %j", async ({ fps, reads }) => {
    const { network, seat, client, pad } = await walk();
    Object.assign(seat, { frameMs: 1000 / fps, reads });
    seat.onFrame = () => {
      pad.Speed = -(pad.Speed as number);
    };
    await network.run(10);
    const { corrections } = client.stats();
    network.onTick = ({ Input }) => expect(Input.Guessed).toBe(false);
    await network.run(5);
    expect(client.stats().corrections).toBe(corrections);
  });

  test.each(["at once", "before", "after"] as const)(
    "a page that ran once a second, and read its packets %s, is soon as prompt as it was",
    async (reads) => {
      const { network, seat, client } = await walk();
      const { delay } = client.stats();
      Object.assign(seat, { frameMs: 1000, reads });
      await network.run(10);
      seat.frameMs = 1000 / 60;
      await network.run(0.5);
      seat.reads = "at once";
      await network.run(2);
      await expectPrompt(network, 300);
      expect(client.stats().delay).toBeLessThan(delay + 20);
    },
  );
});

describe("starts and stops", () => {
  test.each([undefined, 1000])("a silent link eases to a stop, with maxExtrapolation %s", async (maxExtrapolation) => {
    const { network, seat } = await walk(CLEAN, maxExtrapolation ? { maxExtrapolation } : {});
    const strides = seat.strides("Cart");
    seat.down.hold = () => Infinity;
    await network.run(2);
    // The packets under way, and the delay, last for about 100 ms.
    const span = maxExtrapolation ?? 250;
    expectWithin([(strides.findLastIndex((stride) => stride > 0.002) * 1000) / 60], span * 0.8, span + 200);
    const changes = strides.slice(1).map((stride, i) => stride - strides[i]);
    expectWithin(changes, -CART_STRIDE / 4, CART_STRIDE / 8);
  });

  /** The dash leaves 0 after tick 84, and is at 5 from tick 89. It is first seen to rest in tick 90. */
  async function dash(lostTick: number): Promise<{ time: number; x: number }[]> {
    const network = await Network.start("dash");
    const [seat] = network.seats;
    seat.down.hold = () => (network.stage.Tick === lostTick ? Infinity : 0);
    await network.run(2.5);
    const path: { time: number; x: number }[] = [];
    seat.onFrame = () => path.push({ time: seat.client.renderTime, x: seat.x() });
    await network.run(1.2);
    return path;
  }

  test.each([0, 85, 89, 90])(
    "a dash keeps within a tick of its path if the packet of tick %d is lost",
    async (lost) => {
      const path = await dash(lost);
      const errors = (from: number, to: number): number[] =>
        path
          .filter(({ time }) => time >= from && time < to)
          .map(({ time, x }) => x - Math.min(Math.max(time - 84, 0), 5));
      expectWithin(errors(0, 84), -0.02, 0.02);
      expectWithin(errors(84, 95), lost ? -1 : -0.02, lost ? 1 : 0.02);
      expectWithin(errors(95, 110), -0.02, 0.02);
    },
  );

  test.each([
    { by: "step.teleport", Portal: 2, Speed: 5, tells: true },
    { by: "its length", Portal: 10, Speed: 20, tells: false },
    { by: "the position's tag", Portal: 30, Speed: 60, tells: false, snapDistance: 100 },
  ])("a predicted teleport is one jump, known by $by", async ({ Portal, Speed, tells, snapDistance = 3 }) => {
    const { network, seat, client, pad } = await walk(CLEAN, { snapDistance }, tells);
    Object.assign(pad, { Portal, Speed });
    await network.run(1);
    const { corrections } = client.stats();
    const strides = seat.strides();
    await network.run(3);
    const jumps = strides.filter((stride) => stride < 0);
    expect(jumps.length).toBeGreaterThan(4);
    expectWithin(jumps, -Infinity, -Portal * 0.9);
    expect(client.stats().corrections).toBe(corrections);
  });
});

describe("changes of hands", () => {
  /** Has a player roll the ball whenever it predicts it, or is delegated it. */
  function roll(seat: Seat): void {
    const { client } = seat;
    client.outbox("Pad").set({});
    client.predict(client.view("Body"), client.outbox("Pad"), (step, _entity, { Pos }) => {
      Pos.x = Math.fround(Pos.x + Math.fround(10 * step.dt));
    });
    seat.onInput = () => {
      for (const [, { Pos }] of client.view("Body").delegated()) Pos.x += seat.frameMs / 100;
    };
  }

  test.each([
    ["ball", 100],
    ["ball", 250],
    ["relay", 100],
    ["relay", 250],
    ["ferry", 100],
  ])("in the %s scene at %d ms, the ball never backs up or leaps on either screen", async (scene, roundTrip) => {
    const network = await Network.start(scene, { ...CLEAN, roundTrip });
    for (const seat of network.seats) roll(seat);
    await network.run(2);
    const screens = network.seats.map((seat) => seat.strides());
    await network.run(16);
    for (const strides of screens) {
      expectWithin(strides, -0.011, 5 * BALL_STRIDE);
      expect(strides.at(-1)).toBeCloseTo(BALL_STRIDE, 1);
    }
  });

  test("a ball is delegated only once it has been drawn to where the server left it", async () => {
    const network = await Network.start("relay");
    await network.run(2);
    const strides = network.seats[0].strides();
    await network.run(2);
    expect(network.seats[0].client.view("Body").delegated()).toHaveLength(1);
    expectWithin(strides, -0.011, 1.2 * BALL_STRIDE);
  });

  test("a body that a client moves loses no frame's motion when it changes parent", async () => {
    const network = await Network.start("ferry");
    roll(network.seats[0]);
    await network.run(2);
    const strides = network.seats[0].strides();
    await network.run(5);
    expectWithin(strides, 0.9 * BALL_STRIDE, 1.1 * (BALL_STRIDE + CART_STRIDE));
  });

  test.each([
    { fps: 60, link: CLEAN },
    { fps: 75, link: CLEAN },
    { fps: 60, link: AVERAGE },
  ])("a body that a client moves is smooth for others: %j", async ({ fps, link }) => {
    const network = await Network.start("avatar", link);
    const [mover, other] = network.seats;
    mover.frameMs = 1000 / fps;
    roll(mover);
    await network.run(4);
    const strides = other.strides();
    await network.run(10);
    const uneven = strides.filter((stride) => !(Math.abs(stride / BALL_STRIDE - 1) <= 0.25));
    expect(uneven.length).toBeLessThanOrEqual(strides.length / 100);
  });
});
