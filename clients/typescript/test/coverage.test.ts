import { afterEach, expect, test, vi } from "vitest";
import { RecordReader } from "../src/client/replica/record.js";
import { Replica } from "../src/client/replica/replica.js";
import { Cadence } from "../src/protocol/clock/clock.js";
import { Basis, Class } from "../src/protocol/codec/basis.js";
import { Trend } from "../src/protocol/codec/forecast.js";
import * as motion from "../src/protocol/codec/motion.js";
import * as rice from "../src/protocol/entropy/decoder.js";
import * as residual from "../src/protocol/entropy/residual.js";
import { entityTypesOf } from "../src/schema/bind/type.js";
import { golden } from "./golden.js";
import { bytesOf } from "./match.js";

afterEach(() => vi.restoreAllMocks());

type Method = (...args: never[]) => unknown;

/** Shows the arguments of each call to a listener, before the call. */
function watch<K extends string, T extends Record<K, Method>>(
  owner: T,
  name: K,
  listen: (...args: Parameters<T[K]>) => void,
): void {
  const original: Method = owner[name];
  vi.spyOn(owner as Record<string, Method>, name as string).mockImplementation(function (this: unknown, ...args) {
    listen(...(args as Parameters<T[K]>));
    return original.apply(this, args);
  });
}

// A new recording must not lose a case that other clients count on the golden file to check.
test("the golden packets reach each case of the coding", () => {
  const seen = new Set<string>();
  const note = (what: string, holds = true): unknown => holds && seen.add(what);
  let record = "";
  watch(RecordReader.prototype, "whole", () => {
    record = "whole";
  });
  watch(RecordReader.prototype, "delta", (_symbols, appearance, index, known, _frame, onCourse) => {
    record = known === 0 ? "transfer" : onCourse ? "on course" : "delta";
    note(record);
    note("no motions", appearance.samples[index].header.layout.motionLanes === 0);
  });
  watch(RecordReader.prototype, "refs", () => note(`${record} with references`));
  watch(Basis.prototype, "moveToScratch", () => note("refolded rotation"));
  watch(Trend.prototype, "forecast", (_timing, blend, c) => {
    note(Class[c]);
    note("noise", blend.noise);
  });
  watch(motion, "readLowHalves", (_symbols, layout, row, { lanes, at }) => {
    for (const { codec, lane } of layout.motions)
      note("float64", codec.hasLowHalves && row[lane] !== lanes[at[0] + lane]);
  });
  watch(residual, "spike", () => note("spike"));
  watch(residual, "plain", () => note("plain"));
  watch(residual, "readBell", (_symbols, width) => note("wide", (width - 20) >> 2 > 12));
  watch(rice, "readRice", ({ code, range }) => note("Rice escape", code < range / 512));

  const { schema, sendRate } = golden.welcome;
  const replica = new Replica(golden.welcome, entityTypesOf(schema), new Cadence(schema.tickRate, sendRate), Infinity);
  for (const { ms, data } of golden.down) replica.receive(bytesOf(data), ms);

  const records = ["delta", "on course", "transfer"].flatMap((op) => [op, `${op} with references`]);
  const classes = Object.values(Class).filter((name) => typeof name === "string");
  const others = ["no motions", "refolded rotation", "noise", "float64", "spike", "plain", "wide", "Rice escape"];
  expect([...records, ...classes, ...others].filter((what) => !seen.has(what))).toEqual([]);
});
