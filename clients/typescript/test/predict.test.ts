// Predicted changes to the world, against a real Go server in virtual time.

import type { Misprediction } from "afterimage";
import { describe, expect, test } from "vitest";
import { CLEAN, LOSSY, seeded } from "./match.js";
import { startYard, tagged, type Yard } from "./yard.js";

/** A tick and a frame, which is far less than a round trip. */
const AT_ONCE = 0.055;

describe.each([CLEAN, LOSSY])("over %j", (link) => {
  test.each(["take", "open"])("a confirmed %s shows at once, and never flickers", async (Do) => {
    const yard = await startYard(link);
    const [Target, item] = tagged(yard, "Item", 2);
    const taken = yard.watch(() => item.Taken);
    const changes = yard.collect(() =>
      yard
        .view("Item")
        .changed()
        .map(([e, c]) => `${e} ${c.old.Taken} ${c.new.Taken}`),
    );
    yard.act({ Do, Target });
    await yard.net.run(AT_ONCE);
    expect(item.Taken).toBe(true);
    await yard.net.run(3);
    expect(taken).toEqual([false, true]);
    expect(changes).toEqual([`${Target} false true`]);
    if (link === CLEAN) expect(yard.client.stats().corrections).toBe(0);
  });

  test.each([
    ["take", "Hero.Coins|Item.Taken"],
    ["open", "Item.Taken"],
  ])("a mispredicted %s is undone", async (Do, field) => {
    const yard = await startYard(link);
    await yard.cue("refuse");
    const [Target, item] = tagged(yard, "Item", 2);
    const taken = yard.watch(() => item.Taken);
    const changes = yard.collect(() =>
      yard
        .view("Item")
        .changed()
        .map(([, c]) => c.new.Taken),
    );
    yard.act({ Do, Target });
    await yard.net.run(3);
    expect([taken, changes, yard.hero.Coins]).toEqual([[false, true, false], [true, false], 0]);
    expect(yard.client.stats().misprediction?.field).toMatch(new RegExp(field));
  });

  test.each([
    ["Item", false],
    ["Item", true],
    ["Crate", false],
    ["Crate", true],
  ] as const)("a destroyed %s goes at once, and comes back only if that is refused: %s", async (name, refused) => {
    const yard = await startYard(link);
    const view = yard.view(name);
    yard.view("Crate").simulate(() => true);
    await yard.cue(refused ? "refuse" : "");
    const [Target, value] = tagged(yard, name, 2);
    const events = yard.collect(() => [
      ...view.despawned().map(([e, { destroyed }]) => `${e} ${destroyed ? "destroyed" : "left"}`),
      ...view.spawned().map(([e]) => `${e} spawned`),
    ]);
    yard.act({ Do: "destroy", Target });
    await yard.net.run(AT_ONCE);
    expect([view.get(Target), view.size]).toEqual([undefined, 1]);
    await yard.net.run(3);
    expect(events).toEqual([`${Target} destroyed`, ...(refused ? [`${Target} spawned`] : [])]);
    expect(view.get(Target)).toBe(refused ? value : undefined);
    if (refused) expect(yard.client.stats().misprediction).toMatchObject({ field: name, predicted: "destroyed" });
    else if (link === CLEAN) expect(yard.client.stats().corrections).toBe(0);
  });

  test("an item is carried at once, and stays where it is dropped", async () => {
    const yard = await startYard(link);
    const [Target, item] = tagged(yard, "Item", 2);
    const parents = yard.watch(() => item.Parent);
    const x = () => yard.view("Item").transform(Target).pos.x;
    yard.act({ Do: "carry", Target });
    await yard.net.run(AT_ONCE);
    expect([item.Parent, x()]).toEqual([yard.self, 2]);
    await yard.net.run(1);
    const gaps = yard.collect(() => x() - yard.hero.Pos.x);
    yard.act({ Speed: 3 });
    await yard.net.run(1);
    yard.act({});
    await yard.net.run(1);
    const dropped = yard.hero.Pos.x + 2;
    yard.act({ Do: "drop", Target });
    await yard.net.run(2);
    expect(parents).toEqual([0, yard.self, 0]);
    for (const gap of gaps) expect(gap).toBeCloseTo(2, 1);
    expect(x()).toBeCloseTo(dropped, 1);
    expect(dropped).toBeGreaterThan(4);
  });

  test("no change of a reliable field is lost when the client starts and stops predicting another's entity", async () => {
    const yard = await startYard(link);
    await yard.cue("stage");
    const steps = yard.collect(() =>
      yard
        .view("Crate")
        .changed()
        .map(([, c]) => c.new.Stage - c.old.Stage),
    );
    for (const chosen of [true, false, true]) {
      yard.view("Crate").simulate(() => chosen);
      await yard.net.run(2);
    }
    expect(steps.length).toBeGreaterThan(150);
    expect(new Set(steps.filter(Boolean))).toEqual(new Set([1]));
  });
});

test.each([false, true])("changes to a slice add up, and are undone if they are refused: %s", async (refused) => {
  const yard = await startYard();
  await yard.cue(refused ? "refuse" : "");
  const [Target, item] = tagged(yard, "Item", 2);
  const depths = yard.watch(() => item.Tiles[2]);
  for (let i = 0; i < 2; i++) {
    yard.act({ Do: "dig", Target });
    await yard.net.run(AT_ONCE);
  }
  await yard.net.run(2);
  expect(depths.slice(0, 3)).toEqual([0, 1, 2]);
  expect(item.Tiles).toEqual([0, 0, refused ? 0 : 2, 0]);
  if (refused) expect(yard.client.stats().misprediction).toMatchObject({ field: "Item.Tiles[2]", actual: "0" });
  else expect([depths.length, yard.client.stats().corrections]).toEqual([3, 0]);
});

test("an edit leaves the entity's other fields to the timeline", async () => {
  const yard = await startYard();
  await yard.cue("stage");
  const [Target, item] = tagged(yard, "Item", 3);
  const [taken, stages] = [yard.watch(() => item.Taken), yard.watch(() => item.Stage)];
  yard.act({ Do: "open", Target });
  await yard.net.run(1);
  expect(taken).toEqual([false, true]);
  expect(stages.length).toBeGreaterThan(28);
});

test("a refused attachment is undone", async () => {
  const yard = await startYard();
  await yard.cue("refuse");
  const [Target, item] = tagged(yard, "Item", 2);
  const parents = yard.watch(() => item.Parent);
  yard.act({ Do: "carry", Target, Speed: 3 });
  await yard.net.run(2);
  expect(parents).toEqual([0, yard.self, 0]);
  expect(yard.view("Item").transform(Target).pos).toEqual({ x: 2, y: 0, z: 0 });
});

test("a player who boards something, which is then destroyed, moves evenly in the world", async () => {
  const yard = await startYard();
  const [Target] = tagged(yard, "Item", 2);
  const parents = yard.watch(() => yard.hero.Parent);
  yard.act({ Speed: 3 });
  await yard.net.run(1);
  const xs = yard.collect(() => yard.view("Hero").transform(yard.self).pos.x);
  for (const Do of ["board", "destroy"]) {
    yard.act({ Do, Target, Speed: 3 });
    await yard.net.run(1);
  }
  expect(parents).toEqual([0, Target, 0]);
  for (const [i, x] of xs.slice(1).entries()) expect(x - xs[i]).toBeCloseTo(0.05, 1);
  expect(yard.client.stats().corrections).toBe(0);
});

test("a step sees its own changes, and is told why it cannot attach", async () => {
  const yard = await startYard();
  const [[first], [second], [crate]] = [tagged(yard, "Item", 2), tagged(yard, "Item", 3), tagged(yard, "Crate", 2)];
  const seen: unknown[] = [];
  yard.client.predictWorld((step) => {
    if (seen.length > 0 || step.replay) return;
    const items = step.entities("Item");
    for (const [child, parent] of [
      [second, first],
      [first, second],
      [crate, first],
      [first, 0],
      [0, first],
    ]) {
      seen.push(step.attach(child, parent)?.message);
    }
    seen.push(items.peek(second)?.Pos.x, step.transform(second).pos.x);
    for (const [entity] of items.all()) {
      seen.push(entity);
      step.destroy(second);
    }
    seen.push(items.get(second), items.peek(crate));
  });
  await yard.net.run(AT_ONCE);
  const problems = ["own ancestor", "Crate cannot have a parent", "parent does not exist", "child does not exist"];
  expect(seen).toEqual([
    undefined,
    ...problems.map((text) => expect.stringContaining(text)),
    1,
    3,
    first,
    undefined,
    undefined,
  ]);
});

test.each(["switched off", "hidden"])("what a step has changed is undone when prediction is %s", async (how) => {
  const yard = await startYard();
  await yard.cue("refuse");
  const [Target, item] = tagged(yard, "Item", 2);
  yard.act({ Do: "destroy", Target });
  await yard.net.run(AT_ONCE);
  const spawns = yard.collect(() =>
    yard
      .view("Item")
      .spawned()
      .map(([e]) => e),
  );
  if (how === "hidden") yard.seat.nextFrame += 3000;
  else yard.client.predicting = false;
  await yard.net.run(how === "hidden" ? 3.1 : AT_ONCE);
  expect(spawns).toEqual([Target]);
  expect(yard.view("Item").get(Target)).toBe(item);
});

test.each([CLEAN, LOSSY])(
  "after random acts, views and their events add up to the server's world, over %j",
  async (link) => {
    const yard = await startYard(link);
    const [random, items] = [seeded(1), yard.view("Item")];
    const pick = <T>(list: T[]): T => list[Math.floor(random() * list.length)];
    const describeItem = ({ Parent, Taken, Tiles }: Yard["entities"]["Item"]) => String([Parent, Taken, Tiles]);
    const described = () => new Map(items.all().map(([entity, item]) => [entity, describeItem(item)]));
    const scene = described();
    yard.seat.onFrame = () => {
      for (const [entity, change] of items.changed()) {
        if (scene.has(entity)) expect(scene.get(entity)).toBe(describeItem(change.old));
        scene.set(entity, describeItem(change.new));
      }
      for (const [entity, item] of items.spawned()) scene.set(entity, describeItem(item));
      for (const [entity] of items.despawned()) expect(scene.delete(entity)).toBe(true);
      expect(scene).toEqual(described());
    };
    for (let i = 0; i < 300; i++) {
      for (const { client } of yard.net.seats) {
        const Target = pick(client.view("Item").all())?.[0];
        const Do = random() < 0.05 ? pick(["destroy", "take"]) : pick(["dig", "carry", "drop"]);
        client.outbox("Act").set({ Do, Target, Speed: pick([-3, 0, 3]), Press: random() < 0.5 });
      }
      if (i % 10 === 0) yard.client.tell("Cue", { Do: pick(["restock", "refuse", "allow", "allow"]) });
      await yard.net.run(0.07);
    }
    for (const { client } of yard.net.seats) client.outbox("Act").set({});
    await yard.cue("restock");
    await yard.net.run(3);
    expect(yard.client.stats().corrections).toBeGreaterThan(10);
    expect(items.size).toBe(yard.other.client.view("Item").size);
    for (const [entity, item] of items.all()) expect(item).toEqual(items.newest(entity)?.value);
  },
);

test("steps have entities in the server's order, and not in that of their appearance", async () => {
  const yard = await startYard();
  yard.view("Crate").simulate(() => true);
  await yard.cue("gather");
  const tags = (entries: (readonly [number, { Tag: number }])[]) => entries.map(([, { Tag }]) => Tag).join();
  let orders: string[] = [];
  yard.client.predictWorld((step) => {
    const crates = step.entities("Crate");
    for (const [entity] of crates.all()) crates.get(entity);
    orders = [step.entities("Item").all(), crates.all(), crates.simulated()].map(tags);
  });
  await yard.net.run(1);
  expect(tags(yard.view("Item").all())).toMatch(/,1$/);
  expect(orders).toEqual(["1,2,3", "1,2,3", "1,2,3"]);
});

test("a body sleeps and wakes as on the server", async () => {
  const yard = await startYard();
  yard.view("Crate").simulate(() => true);
  await yard.net.run(1);
  const [Target, crate] = tagged(yard, "Crate", 2);
  expect(crate.Turns).toBe(1);
  yard.act({ Do: "push", Target });
  await yard.net.run(AT_ONCE);
  expect(crate.Pos.x).toBeGreaterThan(2);
  await yard.net.run(2);
  expect(crate.Turns).toBe(21);
  expect(yard.view("Crate").newest(Target)?.value).toEqual(crate);
  expect(yard.client.stats().corrections).toBe(0);
});

test("only what the client chooses is sent unrounded", async () => {
  const yard = await startYard();
  const heights = () => [2, 3].map((tag) => tagged(yard, "Crate", tag)[1].Pos.y);
  const [exact, rounded] = [0.123, 0.12].map(Math.fround);
  yard.view("Crate").simulate((_, { Tag }) => Tag === 2);
  await yard.net.run(1);
  expect(heights()).toEqual([exact, rounded]);
  yard.view("Crate").simulate((_, { Tag }) => Tag === 3);
  await yard.net.run(3);
  expect(heights()).toEqual([rounded, exact]);
  yard.client.predicting = false;
  await yard.net.run(2);
  expect(heights()).toEqual([rounded, rounded]);
});

describe("corrections", () => {
  test("a step that differs in the last bits causes none, and comes to rest on the server's value", async () => {
    const yard = await startYard();
    yard.client.predict(yard.view("Hero"), yard.client.outbox("Act"), (_step, _entity, hero, act) => {
      if (act.Speed) hero.Pos.x *= 1 + 2 ** -22;
    });
    yard.act({ Speed: 7 });
    await yard.net.run(2);
    yard.act({});
    await yard.net.run(2);
    expect(yard.client.stats()).toMatchObject({ corrections: 0, misprediction: undefined });
    expect(yard.hero.Pos.x).toBeGreaterThan(13);
    expect(yard.hero.Pos).toEqual(yard.view("Hero").newest(yard.self)?.value.Pos);
  });

  test("an error counts from the field's threshold on", async () => {
    const yard = await startYard();
    yard.act({ Speed: 1 });
    await yard.cue("warm");
    expect([yard.hero.Heat, yard.client.stats().corrections]).toEqual([0, 0]);
    await yard.cue("warm");
    expect([yard.hero.Heat, yard.client.stats().corrections]).toEqual([Math.fround(0.6), 1]);
  });

  test("an unpredicted field has the server's rounded value, and causes none", async () => {
    const yard = await startYard();
    const clocks = yard.watch(() => yard.hero.Clock);
    await yard.net.run(2);
    expect(clocks).toEqual([0, 1, 2, 3, 4, 5, 6].map((n) => Math.floor(clocks[0]) + n));
    expect(yard.client.stats().corrections).toBe(0);
  });

  test.each([
    ["reload", "Hero.Guns[1].Ammo", "0", "6"],
    ["shove", "Hero.Pos", "{0 0 0}", "{0 0.1 0}"],
  ])("the stats, the hook and the server name the field after a %s", async (cue, field, predicted, actual) => {
    const heard: Misprediction[] = [];
    const yard = await startYard(CLEAN, { onMisprediction: (wrong) => heard.push(wrong) });
    await yard.cue(cue);
    expect(heard).toEqual([{ field, predicted, actual, tick: expect.closeTo(4 * 30 + 3, -1), guessed: false }]);
    expect(yard.client.stats().misprediction).toEqual(heard[0]);
    expect(yard.net.stage.Stats).toMatchObject({
      Corrections: 1,
      Misprediction: { Field: field, Predicted: predicted, Actual: actual, Tick: heard[0].tick, Guessed: false },
    });
  });

  test("one that follows a lost input says so", async () => {
    const yard = await startYard();
    yard.seat.up.hold = () => Infinity;
    yard.act({ Speed: 5 });
    await yard.net.run(0.3); // the server still repeats the last input
    expect(yard.client.stats().misprediction).toMatchObject({ field: "Hero.Pos", guessed: true });
  });
});

test("a reply waits for all that its handler spawned, however many", async () => {
  const yard = await startYard();
  const shown = yard.client.ask("Order", { Count: 300 }).then(() => yard.view("Crate").size);
  await yard.net.run(8);
  expect(await shown).toBe(302);
});
