// Against what Go's package computes.

import * as geom from "afterimage/geom";
import { expect, test } from "vitest";
import { ServerProcess } from "./server.js";

const calls = await new ServerProcess("-geom").read<Record<string, { Args: unknown[]; Results: unknown[] }[]>>();

const lower = (name: string): string => name[0].toLowerCase() + name.slice(1);

/** Go writes the shortest decimal of a float32. Used as it is, that stands for a literal in a game's step. */
const renamed = (value: unknown): unknown =>
  typeof value === "object"
    ? Object.fromEntries(Object.entries(value as object).map(([key, member]) => [lower(key), renamed(member)]))
    : value;

/** Lists a value's numbers by path. JSON has one zero. */
function numbersOf(value: unknown, round = (n: number) => n, path = ""): [string, number][] {
  if (typeof value !== "object") return value === undefined ? [] : [[path, round(value as number) + 0]];
  return Object.entries(value as object).flatMap(([key, member]) => numbersOf(member, round, `${path}.${key}`));
}

// Elsewhere Go may fuse a product with a sum, and a ray that grazes a shape can then go either way.
const exact = process.arch === "x64" && !/v[34]/.test(process.env.GOAMD64 ?? "");

test.each(Object.keys(calls))("%s gives what it does in Go", (name) => {
  const path = name.split(".").map(lower);
  const port = path.reduce<unknown>((at, key) => (at as Record<string, unknown>)[key], geom);
  const wrong = calls[name].filter(({ Args, Results: [result, hit = true] }) => {
    const got = numbersOf((port as (...args: unknown[]) => unknown)(...Args.map(renamed)));
    const want = numbersOf(hit ? renamed(result) : undefined, Math.fround);
    const near = ([key, n]: [string, number], i: number) =>
      key === got[i][0] && Math.abs(n - got[i][1]) <= (exact ? 0 : 1e-4);
    return got.length !== want.length || !want.every(near);
  });
  expect(wrong.slice(exact ? 0 : calls[name].length / 20)).toEqual([]);
});

test.each(["Ray.Sphere", "Ray.Capsule", "Ray.Box", "Ray2.Circle", "Ray2.Rect"])(
  "the calls of %s hit, miss and start inside",
  (name) => {
    const outcomes = calls[name].map(({ Results: [distance, hit] }) => (hit ? Math.sign(distance as number) : -1));
    expect(new Set(outcomes)).toEqual(new Set([-1, 0, 1]));
  },
);
