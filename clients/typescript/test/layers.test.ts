// Holds the shape of src. Imports of types count too: they are how a circle starts.

import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

/** A folder imports only itself and those on earlier lines. */
const LAYERS = [
  ["common", "geom"],
  ["schema"],
  ["schema/quantize"],
  ["schema/bind"],
  ["schema/pose"],
  ["protocol/clock", "protocol/deflate", "protocol/entropy", "protocol/link", "protocol/patch"],
  ["protocol/codec", "protocol/wire"],
  ["protocol/message", "protocol/uplink"],
  ["client/input", "client/redial", "client/replica"],
  ["client/interpolate"],
  ["client/predict"],
  ["client", "transport"],
  ["."],
];

const files = readdirSync("src", { recursive: true, encoding: "utf8" })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => file.endsWith(".ts"));

function importsOf(file: string): string[] {
  const found = readFileSync(`src/${file}`, "utf8").matchAll(/\b(?:from|import)\s*\(?"(\.[^"]*)\.js"/g);
  return [...found].map(([, path]) => posix.join(posix.dirname(file), `${path}.ts`));
}

const layerOf = (file: string): number => LAYERS.findIndex((folders) => folders.includes(posix.dirname(file)));

function mayImport(file: string, imported: string): boolean {
  if (posix.dirname(file) === posix.dirname(imported)) return true;
  // A transport knows only Conn, so that a game can bring its own.
  if (file.startsWith("transport/") && imported.startsWith("client/")) return false;
  return layerOf(imported) < layerOf(file);
}

test("every folder has a layer, and only the entry points are at the top", () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(files.filter((file) => !file.includes("/")).sort()).toEqual(["connect.ts", "geom.ts", "index.ts"]);
});

test("a folder imports only from below", () => {
  const pairs = files.flatMap((file) => importsOf(file).map((imported) => [file, imported]));
  expect(pairs.filter(([file, imported]) => !mayImport(file, imported))).toEqual([]);
});

test("no file imports itself by way of others", () => {
  const checked = new Set<string>();
  const visit = (file: string, chain: string[]): void => {
    if (chain.includes(file)) expect.fail(`a circle: ${[...chain.slice(chain.indexOf(file)), file].join(" > ")}`);
    if (checked.has(file)) return;
    for (const imported of importsOf(file)) visit(imported, [...chain, file]);
    checked.add(file);
  };
  for (const entry of ["index.ts", "geom.ts"]) visit(entry, []);
  expect(
    files.filter((file) => !checked.has(file)),
    "files that nothing imports",
  ).toEqual([]);
});
