// Predicted changes to the world, where they meet other features.

import { expect, test } from "vitest";
import { startYard, tagged } from "./yard.js";

test.each([false, true])("an edit of a delegated entity counts once, or is undone: %s", async (refused) => {
  const yard = await startYard();
  await yard.cue("delegate");
  await yard.cue(refused ? "refuse" : "");
  const [Target, item] = tagged(yard, "Item", 2);
  const depths = yard.watch(() => item.Tiles[2]);
  yard.act({ Do: "dig", Target });
  await yard.cue("reload"); // for a replay
  expect(depths).toEqual(refused ? [0, 1, 0] : [0, 1]);
  expect(tagged({ view: (name) => yard.other.client.view(name) }, "Item", 2)[1].Tiles[2]).toBe(refused ? 0 : 1);
});

test("an edit leaves an unpredicted field alone", async () => {
  const yard = await startYard();
  const [Target, crate] = tagged(yard, "Crate", 2);
  const stages = yard.watch(() => crate.Stage);
  yard.act({ Do: "spoil", Target });
  await yard.net.run(1);
  expect(stages).toEqual([0]);
});

test("a reliable field skips no value under an edit", async () => {
  const yard = await startYard();
  await yard.cue("stage");
  const [Target, item] = tagged(yard, "Item", 3);
  const first = item.Stage + 1;
  const stages = yard.collect(() =>
    yard
      .view("Item")
      .changed()
      .map(([, change]) => change.new.Stage),
  );
  yard.act({ Do: "spoil", Target });
  await yard.net.run(1);
  expect(stages).toContain(-1);
  expect(stages.filter((stage) => stage > 0)).toEqual(Array.from({ length: stages.length - 1 }, (_, i) => first + i));
});

test.each([false, true])(
  "references to what a step destroys go to zero, unless that is refused: %s",
  async (refused) => {
    const yard = await startYard();
    await yard.cue("link");
    await yard.cue(refused ? "refuse" : "");
    const [[Target], [, sign]] = [tagged(yard, "Item", 2), tagged(yard, "Item", 3)];
    const looks = yard.watch(() => `${sign.Next} ${Boolean(yard.view("Item").get(Target))}`);
    yard.act({ Do: "destroy", Target });
    await yard.net.run(2);
    expect(looks).toEqual([`${Target} true`, "0 false", ...(refused ? [`${Target} true`] : [])]);
  },
);

test.each([
  ["open", "true true"],
  ["paint", "true true"],
  ["destroy", "false false"],
])("the server rewinds to a picture that has the player's own %s", async (Do, seen) => {
  const yard = await startYard();
  yard.act({ Do, Target: tagged(yard, "Item", 2)[0] });
  await yard.net.run(0.07);
  yard.act({ Do: "push" });
  await yard.net.run(1);
  expect(yard.net.stage.Seen).toBe(seen);
});

test("what changes owner as it is carried never goes back", async () => {
  const yard = await startYard();
  yard.view("Item").simulate();
  const [Target, item] = tagged(yard, "Item", 2);
  const held = yard.watch(() => item.Parent !== 0);
  const places = yard.collect(() => yard.view("Item").transform(Target).pos.x);
  for (const Do of ["claim", "abandon"]) {
    yard.act({ Speed: 3, Do, Target });
    await yard.net.run(2);
  }
  expect(held).toEqual([false, true, false]);
  expect(Math.max(...places.slice(1).map((x, i) => Math.abs(x - places[i])))).toBeLessThan(0.2);
});

test("a confirmed move is not faded in again after an outage", async () => {
  const yard = await startYard();
  const [Target, item] = tagged(yard, "Item", 2);
  const places = yard.watch(() => item.Pos.x.toFixed(1));
  yard.act({ Do: "move", Target });
  await yard.net.run(0.07);
  yard.seat.down.hold = () => Infinity;
  await yard.net.run(0.5);
  yard.seat.down.hold = () => 0;
  await yard.net.run(2);
  expect(places).toEqual(["2.0", "7.0"]);
});
