// What a game is told of reliable fields when its page has been hidden.

import { expect, onTestFinished, test } from "vitest";
import { Backlog } from "../src/client/interpolate/backlog.js";
import type { RenderedEntity } from "../src/client/interpolate/entity.js";
import { StoredBlob } from "../src/client/replica/blob.js";
import { CLEAN, LOSSY, Match } from "./match.js";
import { startYard, tagged } from "./yard.js";

test.each([
  ["hidden", CLEAN],
  ["hidden", LOSSY],
  ["frozen", CLEAN],
])("every change of a reliable field is listed, in order, to a page that was %s on %j", async (page, link) => {
  const yard = await startYard(link);
  await yard.cue("stage");
  const [[, item], [crate]] = [tagged(yard, "Item", 3), tagged(yard, "Crate", 3)];
  yard.view("Crate").simulate((entity) => entity === crate);
  await yard.net.run(2);
  const from = item.Stage;
  const steps = (["Item", "Crate"] as const).map((name) =>
    yard.collect(() =>
      yard
        .view(name)
        .changed()
        .map(([, change]) => change.new.Stage - change.old.Stage)
        .filter(Boolean),
    ),
  );
  if (page === "frozen") yard.seat.reads = "before";
  yard.seat.nextFrame += 10_000;
  await yard.net.run(15);
  expect(item.Stage - from).toBeGreaterThan(300);
  expect(steps[0]).toEqual(new Array(item.Stage - from).fill(1));
  expect(steps[1].length).toBeGreaterThan(300);
  expect(new Set(steps[1])).toEqual(new Set([1]));
});

test("the changes are those that a shown page sees, and other fields add at most one for an entity", async () => {
  const play = async (page: "visible" | "hidden") => {
    const match = await Match.start();
    onTestFinished(() => match.stop());
    const medleys = match.client.view("Medley");
    match.order("stir");
    await match.run(3);
    const [mentioned, steps, others] = [new Set(medleys.all().map(([, m]) => m.Tag)), [] as number[][], [] as number[]];
    match.onFrame = () => {
      for (const [, { Tag }] of medleys.spawned()) mentioned.add(Tag);
      for (const [, { old, new: now }] of medleys.changed()) {
        expect(mentioned).toContain(now.Tag);
        if (old.Stage === now.Stage) others.push(now.Tag);
        else steps.push([now.Tag, old.Stage, now.Stage]);
      }
    };
    match.page = page;
    await match.run(20);
    match.order("calm");
    await match.run(5);
    match.page = "visible";
    await match.run(1);
    return { mentioned, steps, others };
  };
  const [shown, hidden] = [await play("visible"), await play("hidden")];
  const stepsOf = (steps: number[][], tag: number) => steps.filter(([of]) => of === tag);
  expect(hidden.steps.length).toBeGreaterThan(30);
  for (const tag of hidden.mentioned) expect(stepsOf(hidden.steps, tag)).toEqual(stepsOf(shown.steps, tag));
  expect(new Set(hidden.others).size).toBe(hidden.others.length);
});

test("the connection ends with a reason once too many changes wait", async () => {
  const yard = await startYard(CLEAN, { maxQueuedBytes: 400_000 });
  await yard.cue("stage");
  for (let absence = 0; absence < 3; absence++) {
    yard.seat.nextFrame += 4000;
    await yard.net.run(5);
  }
  yard.seat.nextFrame += 20_000;
  await expect(yard.net.run(21)).rejects.toThrow("over 400000 bytes of messages and changes came");
});

test("a large field counts towards that limit once for each version that a change keeps", () => {
  const parts = [{ field: { reliable: true }, get: (value: { Stage: number }) => value.Stage }];
  const extras = { blobs: [new StoredBlob(new Uint8Array(1e6))] };
  const entity = { type: { parts, width: 1 }, extras } as unknown as RenderedEntity;
  const backlog = new Backlog(entity);
  for (let Stage = 0; Stage < 100; Stage++) {
    if (Stage % 25 === 10) extras.blobs = [new StoredBlob(new Uint8Array(1e6))];
    backlog.add({ entity, before: { Stage }, after: { Stage: Stage + 1 } }, false);
  }
  expect(backlog.bytes / 1e6).toBeCloseTo(4, 1);
});
