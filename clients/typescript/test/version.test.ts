import { expect, test } from "vitest";
import { compileType, completed, pack, unpack } from "../src/schema/bind/bind.js";
import type { Field, Schema } from "../src/schema/schema.js";
import { pairSchemas } from "../src/schema/version.js";

const gear = (...names: string[]): Field => ({ name: "Gear", kind: "int", max: String(names.length - 1), names });
const lever = (...fields: Field[]): Schema => ({ name: "", tickRate: 30, inputs: [{ name: "Lever", fields }] });
const codecOf = (schema: Schema) => compileType((schema.inputs ?? [])[0], schema);

function pairedCodecs() {
  const served = () =>
    lever(
      gear("high", "back", "low"),
      { name: "Zoom", kind: "float", dims: 1, precision: 32, default: 2 },
      { name: "Keys", kind: "slice", len: 2, elem: { kind: "struct", fields: [{ name: "Code", kind: "bool" }] } },
    );
  const paired = served();
  pairSchemas(paired, lever(gear("low", "high"), { name: "Retired", kind: "bool" }));
  return { server: codecOf(served()), client: codecOf(paired) };
}

test("an enum keeps the game's own numbers, and unknown values follow those", () => {
  const { server, client } = pairedCodecs();
  expect([0, 1, 2].map((Gear) => unpack(client, pack(server, { Gear })).Gear)).toEqual([1, 2, 0]);
  expect([0, 1].map((Gear) => unpack(server, pack(client, { Gear })).Gear)).toEqual([2, 0]);
});

test("a field that is left out has its default, and one that does not exist is named", () => {
  const { server, client } = pairedCodecs();
  const sent = unpack(server, pack(client, completed(client, { Retired: true }, "Lever")));
  expect(sent).toEqual({ Gear: 2, Zoom: 2, Keys: [] });
  expect(() => completed(client, { Zomm: 1 }, "Lever")).toThrow("Lever has no field Zomm; it has Gear, Zoom");
  expect(() => completed(client, { Keys: [{ code: true }] }, "Lever")).toThrow("Lever.Keys has no field code");
});
