import { expect, test } from "vitest";
import { compileType } from "../src/schema/bind/bind.js";
import { compare } from "../src/schema/bind/compare.js";
import { partsOf } from "../src/schema/bind/part.js";
import type { Field } from "../src/schema/schema.js";

const float: Field = { kind: "float", dims: 1, precision: 32 };
const angle: Field = { ...float, kind: "angle", bits: 8 };
const rotation: Field = { ...float, kind: "rotation", dims: 4, bits: 10 };
const byte: Field = { kind: "int", min: "0", max: "255" };
const map: Field = { kind: "map", len: 4, key: { kind: "string", len: 4 }, elem: byte };
const slice: Field = { kind: "slice", len: 4, elem: { kind: "struct", fields: [{ ...float, name: "G" }] } };
const turn = (radians: number, sign = 1) => ({
  x: 0,
  y: sign * Math.sin(radians / 2),
  z: 0,
  w: sign * Math.cos(radians / 2),
});

test.each<[string, Field, unknown, unknown, string | undefined]>([
  ["a double that rounds to the float32", float, 0.1, Math.fround(0.1), undefined],
  ["a float with no step", float, 0.1, 0.10000001, "T.F 0.1 0.10000001"],
  ["an angle across its wrap", angle, 3.14, -3.14, undefined],
  ["an angle", angle, 1, 1.03, "T.F 1 1.03"],
  ["a negated rotation", rotation, turn(1), turn(1.004, -1), undefined],
  ["a rotation", rotation, turn(0), turn(0.007), "T.F {0 0 0 1} {0 0.003499993 0 0.99999386}"],
  ["an integer that is clamped alike", byte, 300, 255, undefined],
  ["a string", { kind: "string", len: 4 }, "a", "b", 'T.F "a" "b"'],
  ["bytes", { kind: "bytes", len: 4 }, Uint8Array.of(1, 2), Uint8Array.of(1, 3), "T.F[1] 2 3"],
  ["a slice's length", slice, [], [{ G: 1 }], "T.F length 0 length 1"],
  ["a slice's element", slice, [{ G: 1 }], [{ G: 2 }], "T.F[0].G 1 2"],
  ["a map's key", map, new Map([["a", 1]]), new Map([["b", 1]]), "T.F[a] present absent"],
  ["a map's value", map, new Map([["a", 1]]), new Map([["a", 2]]), "T.F[a] 1 2"],
  ["a reference", { kind: "ref" }, 1, 2, "T.F 1 2"],
])("comparing %s", (_, field, predicted, actual, want) => {
  const codec = compileType({ name: "T", fields: [{ ...field, name: "F" }] }, { name: "", tickRate: 30 });
  const wrong = compare("T", partsOf(codec), { F: predicted }, { F: actual });
  expect(wrong && Object.values(wrong).join(" ")).toBe(want);
});
