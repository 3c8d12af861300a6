import { expect, test } from "vitest";
import { entityTypesOf } from "../src/schema/bind/type.js";
import type { Field } from "../src/schema/schema.js";
import { OWNER, STRANGER } from "../src/schema/viewer.js";

/** Compiles a type that its owner predicts, and whose only field is a slice. */
function predictedSliceOf(elem: Field) {
  const fields: Field[] = [{ name: "Trail", kind: "slice", len: 4, elem }];
  return entityTypesOf({ name: "", tickRate: 30, entities: [{ name: "Snake", prediction: "owner", fields }] })[0];
}

// A step with no bounds takes 32 bits, as the exact float does, so the two layouts are the same size.
test("an owner who predicts reads a slice's floats as exact, and a stranger as rounded", () => {
  const scale = { step: 0.5, origin: 0, low: -(2 ** 30), high: 2 ** 30, min: -(2 ** 31), max: 2 ** 31 - 1 };
  const { layouts } = predictedSliceOf({ kind: "float", dims: 1, precision: 32, scale });
  const read = (viewer: number, ...blob: number[]): unknown => {
    const value = { Trail: [] };
    layouts[viewer].setBlob(value, 0, Uint8Array.from(blob));
    return value.Trail;
  };
  expect(read(OWNER, 1, 0, 0, 0xc0, 0xbf)).toEqual([1.5]);
  expect(read(STRANGER, 1, 3, 0, 0, 0x80)).toEqual([1.5]);
});

test("viewers share a layout if prediction changes none of its floats", () => {
  const { layouts } = predictedSliceOf({ kind: "float", dims: 1, precision: 32 });
  expect(layouts[OWNER]).toBe(layouts[STRANGER]);
});
