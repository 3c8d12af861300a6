// A client of another version than the server in server/tanks.go.

import type { AnyGame } from "afterimage";
import { expect, test } from "vitest";
import { CLEAN } from "./match.js";
import { Network } from "./network.js";

const byte = (name: string) => ({ name, kind: "int", max: "255", unsigned: true });
const schema = {
  name: "feel",
  tickRate: 30,
  tables: [{ name: "ores", entries: ["iron"] }],
  entities: [
    {
      name: "Tank",
      prediction: "owner",
      fields: [
        { name: "Gear", kind: "int", max: "2", names: ["low", "high", "back"] },
        { name: "Paint", kind: "choice", names: ["blue", "pink"] },
        { name: "Gun", kind: "struct", fields: [byte("Ammo")] },
        { name: "Slots", kind: "slice", len: 2, elem: { kind: "struct", fields: [byte("Count")] } },
        { name: "Coins", kind: "int", min: "-9223372036854775808", max: "9223372036854775807" },
        { name: "Score", kind: "int", max: "1000000000000" },
      ],
    },
    { name: "Mine", prediction: "all", fields: [{ name: "Ore", kind: "choice", tables: ["ores"] }] },
  ],
  inputs: [{ name: "Horn", fields: [{ name: "Honk", kind: "bool", press: true }] }],
  messages: [
    { body: { name: "Taunt", fields: [byte("Line")] }, sender: "anyone" },
    { body: { name: "Bribe", fields: [byte("Sum")] }, reply: { name: "Answer", fields: [] }, sender: "anyone" },
  ],
};

async function start(scene: string) {
  const net = await Network.start<AnyGame>(scene, CLEAN, { schema });
  const [seat, other] = net.seats;
  return { net, seat, client: seat.client, served: () => other.client.view("Tank").single() };
}

test("a type that the server lacks has no entities, no messages and no inputs", async () => {
  const { net, client } = await start("predicted tank");
  const steps = new Set<string>();
  client.view("Tank").simulate();
  client.view("Mine").simulate(() => true);
  client.outbox("Horn").set({ Honk: true });
  client.predictWorld((step) => {
    const mines = step.entities("Mine");
    for (const [e] of step.entities("Tank").simulated()) {
      steps.add(JSON.stringify([mines.all(), mines.simulated(), mines.spawn(e, {}), step.input("Horn", e)]));
    }
  });
  await net.run(2);
  expect([...steps]).toEqual(['[[],[],0,{"Honk":false}]']);
  expect([client.view("Mine").all(), client.heard("Taunt")]).toEqual([[], []]);
  expect(() => client.tell("Taunt", {})).toThrow("no message called Taunt");
  await expect(client.ask("Bribe", {})).rejects.toThrow("no request called Bribe");
  expect(() => client.view("Mines")).toThrow("no entity type called Mines");
  expect(() => client.heard("Taunts")).toThrow("no message called Taunts");
});

test("a playback has no entities of such a type either", async () => {
  const net = await Network.start<AnyGame>("predicted tank", CLEAN, { schema, playbackWindow: 500 });
  await net.run(1);
  expect(net.seats[0].client.playback(200).view("Mine").size).toBe(0);
});

test.each([false, true])(
  "fields that the client lacks cause no correction; it replaces their struct: %s",
  async (replaces) => {
    const { net, client } = await start("predicted tank");
    let steps = 0;
    client.outbox("Pad").set({});
    client.predict(client.view("Tank"), client.outbox("Pad"), (_step, _entity, tank) => {
      if (replaces) Object.assign(tank, { Gun: { Ammo: tank.Gun.Ammo }, Slots: [{ Count: 1 }] });
      steps++;
    });
    await net.run(3);
    expect([steps > 30, client.stats().corrections]).toEqual([true, 0]);
  },
);

test("a delegated update keeps what the client lacks, and the server's value for one that the server lacks", async () => {
  const { net, seat, client, served } = await start("delegated tank");
  seat.onInput = () => {
    for (const [, tank] of client.view("Tank").delegated()) {
      Object.assign(tank, { Gear: 2, Paint: "pink", Gun: { Ammo: 30 }, Slots: [{ Count: 2 }] });
    }
  };
  await net.run(3);
  const kept = { Heat: 9, Gear: 1, Paint: "blue", Slots: [{ Count: 1, Wear: 7 }] };
  expect(served()).toMatchObject({ ...kept, Gun: { Ammo: 30, Marks: Uint8Array.of(3), Sight: { Zoom: 4 } } });
});

test("an integer stays a number or a bigint, as the game's typings have it, whatever the server's range", async () => {
  const { net, client, served } = await start("delegated tank");
  await net.run(1);
  expect(served()).toMatchObject({ Coins: 5n, Score: 6 });
  Object.assign(client.view("Tank").delegated()[0][1], { Coins: 8n, Score: 2n ** 60n + 1n });
  await net.run(1);
  expect(served()).toMatchObject({ Coins: 8n, Score: 2n ** 60n + 1n }); // which no number holds
});
