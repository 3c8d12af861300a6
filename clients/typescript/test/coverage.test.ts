import { afterEach, expect, test, vi } from "vitest";
import { Cadence } from "../src/clock.js";
import { Basis, Class } from "../src/coding/basis.js";
import { Trend } from "../src/coding/forecast.js";
import * as motion from "../src/coding/motion.js";
import * as residual from "../src/coding/residual.js";
import * as rice from "../src/coding/rice.js";
import { RecordReader } from "../src/replica/records.js";
import { Replica } from "../src/replica/replica.js";
import { kindsOf } from "../src/schema/kind.js";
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
  watch(RecordReader.prototype, "delta", (_phrase, of, index, known, _frame, onCourse) => {
    record = known === 0 ? "transfer" : onCourse ? "on course" : "delta";
    note(record);
    note("no motions", of.samples[index].intro.layout.motionLanes === 0);
  });
  watch(RecordReader.prototype, "refs", () => note(`${record} with references`));
  watch(Basis.prototype, "moveToScratch", () => note("refolded rotation"));
  watch(Trend.prototype, "forecast", (_timing, blend, c) => {
    note(Class[c]);
    note("noise", blend.noise);
  });
  watch(motion, "readLowHalves", (_phrase, layout, row, { lanes, at }) => {
    for (const { form, lane } of layout.motions)
      note("float64", form.hasLowHalves && row[lane] !== lanes[at[0] + lane]);
  });
  watch(residual, "spike", () => note("spike"));
  watch(residual, "plain", () => note("plain"));
  watch(residual, "readResidual", (_phrase, shape) => note("wide", residual.plainBitsOf(shape) > 12));
  watch(rice, "readRice", ({ code, range }) => note("Rice escape", code < range / 512));

  const { schema, sendRate } = golden.welcome;
  const replica = new Replica(golden.welcome, kindsOf(schema), new Cadence(schema.tickRate, sendRate), Infinity);
  for (const { ms, data } of golden.down) replica.receive(bytesOf(data), ms);

  const records = ["delta", "on course", "transfer"].flatMap((op) => [op, `${op} with references`]);
  const classes = Object.values(Class).filter((name) => typeof name === "string");
  const others = ["no motions", "refolded rotation", "noise", "float64", "spike", "plain", "wide", "Rice escape"];
  expect([...records, ...classes, ...others].filter((what) => !seen.has(what))).toEqual([]);
});
