// What was on a player's screen: for the server's rewind, a spectator and a playback.

import { describe, expect, test } from "vitest";
import { CLEAN, LOSSY } from "./match.js";
import { startYard, tagged } from "./yard.js";

test.each([
  [60, CLEAN],
  [144, CLEAN],
  [144, { ...LOSSY, loss: 0.05 }],
])("the server rewinds the shooter and its target to where they were drawn at %d fps, over %j", async (rate, link) => {
  const yard = await startYard(link);
  const [, target] = yard
    .view("Hero")
    .all()
    .filter(([entity]) => entity !== yard.self)[0];
  yard.seat.frameMs = 1000 / rate;
  yard.other.client.outbox("Act").set({ Speed: 6 });
  yard.act({ Speed: 8 });
  await yard.net.run(2);
  for (let shot = 0; shot < 20; shot++) {
    // Each shot also turns the shooter round, which no history of the server's could tell.
    const drawn = [yard.hero.Pos.x, target.Pos.x];
    yard.act({ Speed: shot % 2 ? 8 : -8, Press: true });
    await yard.net.run(0.807);
    // A tenth of a head's width. A tick's move is 27 cm.
    for (const [i, x] of drawn.entries()) expect(Math.abs(yard.net.stage.Eyes[i].X - x)).toBeLessThan(0.02);
  }
});

test("a spectator gets another player's fields, neither owns nor predicts it, and returns to its own view", async () => {
  const yard = await startYard();
  const heroes = yard.view("Hero");
  const [entity, watched] = heroes.all().filter(([each]) => each !== yard.self)[0];
  const secrets = yard.watch(() => watched.Secret);
  yard.other.client.outbox("Act").set({ Speed: 6 });
  await yard.cue("spectate");
  expect(heroes.owned().map(([each]) => each)).toEqual([yard.self]);
  expect(watched.Pos.x).toSatisfy((x: number) => x > 0 && x < (heroes.newest(entity)?.value.Pos.x ?? 0));
  await yard.cue("return");
  expect(secrets).toEqual([0, 2, 0]);
  expect(yard.client.stats().corrections).toBe(0);
});

describe("a playback", () => {
  test("draws the last seconds as they were drawn, with the same entities, beside the live world", async () => {
    const yard = await startYard(CLEAN, { playbackWindow: 5000 });
    const { client, net, seat } = yard;
    const [runner, live] = yard
      .view("Hero")
      .all()
      .filter(([entity]) => entity !== yard.self)[0];
    const drawn = yard.collect(() => ({ time: client.renderTime, x: live.Pos.x }));
    for (const Speed of [6, -3, 9, 2, -5]) {
      yard.other.client.outbox("Act").set({ Speed });
      await net.run(1);
    }
    const now = client.renderTime;
    const playback = client.playback(4000);
    let frames = 0;
    for (const { time, x } of drawn.filter(({ time }) => time >= now - 120)) {
      // The first update sets the playback's clock.
      if (frames++ === 0) playback.update(0);
      playback.update(((time - now + 120) * 1000) / 30);
      expect(playback.view("Hero").get(runner)?.Pos.x).toBeCloseTo(x, 2);
      await net.run(1 / 60);
    }
    expect(frames).toBeGreaterThan(230);
    expect(playback.view("Hero").get(runner)).not.toBe(live);
    expect(live.Pos.x).toBeLessThan(-5);
    expect([playback.update(seat.now), playback.update(seat.now)]).toEqual([true, false]);
  });

  test("shows what has gone since, and reliable fields as they were", async () => {
    const yard = await startYard(CLEAN, { playbackWindow: 7000 });
    const entities = [tagged(yard, "Item", 3)[0]];
    for (let i = 0; i < 3; i++) {
      await yard.cue("replace");
      entities.push(tagged(yard, "Item", 9)[0]);
    }
    await yard.cue("stage");
    const playback = yard.client.playback(7000);
    const items = playback.view("Item");
    const [spawned, destroyed, stages]: number[][] = [[], [], []];
    for (let now = 0; playback.update(now); now += 16) {
      for (const [entity, { Tag }] of items.spawned()) if (Tag > 2) spawned.push(entity);
      for (const [entity, last] of items.despawned()) if (last.destroyed) destroyed.push(entity);
      for (const [, change] of items.changed()) stages.push(change.new.Stage);
    }
    expect([spawned, destroyed]).toEqual([entities, entities.slice(0, -1)]);
    expect(stages.length).toBeGreaterThan(30);
    expect(stages).toEqual(stages.map((_, i) => i + 1));
  });
});
