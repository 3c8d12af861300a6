// Puts a client's values in the form of Game.Truth in internal/tools/conformance.

import type { Client } from "afterimage";
import { expect } from "vitest";
import type { Field, Type } from "../src/schema/schema.js";
import { golden } from "./golden.js";
import type { Game } from "./testdata/game.js";

type Members = Record<string, unknown>;

export type Truth = Record<string, Members>;

function plain(field: Field, value: unknown, tagOf: (entity: number) => number): unknown {
  const elem = (item: unknown): unknown => plain(field.elem as Field, item, tagOf);
  switch (field.kind) {
    case "struct":
      return Object.fromEntries(
        field.fields?.map((f) => [f.name, plain(f, (value as Members)[f.name as string], tagOf)]) ?? [],
      );
    case "ref":
      return tagOf(value as number);
    case "float":
    case "angle":
    case "rotation":
      return typeof value === "number" ? [value] : Object.values(value as object);
    case "bytes":
      return Buffer.from(value as Uint8Array).toString("hex");
    case "array":
    case "slice":
      return (value as unknown[]).map(elem);
    case "map":
      return [...(value as Map<unknown, unknown>)].map(([key, item]) => [String(key), elem(item)]);
    default:
      return String(value);
  }
}

/** JSON has one zero. */
const viaJSON = (value: unknown): Members => JSON.parse(JSON.stringify(value));

export function describeValue(type: Type | undefined, value: unknown, tagOf = (_: number) => 0): Members {
  return viaJSON(plain({ kind: "struct", fields: type?.fields ?? [] }, value, tagOf));
}

/** What a Medley holds in the fields that the client does not receive. */
const UNSEEN = { Secret: [0], Rumour: "0", Plan: "", Hidden: "0" };

export function expectWorld(client: Client<Game>, truth: Truth): void {
  const [medleys, walkers] = [client.view("Medley"), client.view("Walker")];
  const tagOf = (entity: number): number => (entity ? ((medleys.get(entity) ?? walkers.get(entity))?.Tag ?? -1) : 0);
  const seen = [medleys, walkers].flatMap((view, i) =>
    view.all().map(([, value]) => describeValue(golden.welcome.schema.entities?.[i], value, tagOf)),
  );
  const wanted = Object.values(truth).map((value) => viaJSON("Plain" in value ? { ...UNSEEN, ...value } : value));
  expect(wanted.length).toBeGreaterThan(5);
  expect(seen.sort((a, b) => Number(a.Tag) - Number(b.Tag))).toEqual(wanted);
}
