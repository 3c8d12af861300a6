import type { AnyGame } from "afterimage";
import { expect, onTestFinished, test } from "vitest";
import { type Received, ReceiveQueue } from "../src/protocol/message/receive.js";
import { Match } from "./match.js";
import { Network } from "./network.js";

test("delegated entities take turns when they exceed the packet limit", async () => {
  const net = await Network.start<AnyGame>("canvases");
  const [seat, other] = net.seats;
  await net.run(3);
  expect(seat.client.stats().updatesDeferred).toBe(0);
  let strokes = 0;
  seat.onInput = () => {
    strokes++;
    for (const [, canvas] of seat.client.view("Canvas").delegated()) canvas.Strokes = strokes;
  };
  await net.run(4);
  const behind = other.client
    .view("Canvas")
    .all()
    .map(([, { Strokes }]) => strokes - Strokes);
  expect(behind).toHaveLength(150);
  expect(Math.max(...behind)).toBeLessThan(60);
  expect(seat.client.stats().updatesDeferred).toBeGreaterThan(0);
});

test("unreliable messages that find no room are counted", async () => {
  const match = await Match.start();
  onTestFinished(() => match.stop());
  await match.run(1);
  match.link = { ...match.link, loss: 1 }; // until the window of packets is full
  match.onFrame = () => match.client.tell("Ping", { N: 1 });
  await match.run(1);
  expect(match.client.stats().messagesDropped).toBe(0);
  await match.run(10);
  expect(match.client.stats().messagesDropped).toBeGreaterThan(0);
});

test("an older message is not the newest, however many topics there are", () => {
  const queue = new ReceiveQueue();
  const slots = [...Array(10_000).keys()];
  const countNewest = (order: number): number =>
    slots.filter((slot) => queue.isNewest({ type: 2, refs: [{ slot, born: 1 }], order } as Received)).length;
  expect([5, 4, 6].map(countNewest)).toEqual([10_000, 0, 10_000]);
});
