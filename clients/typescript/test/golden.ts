import { readFileSync } from "node:fs";
import type { Welcome } from "../src/protocol/wire/handshake.js";
import type { NetID } from "../src/protocol/wire/wire.js";
import type { Truth } from "./truth.js";

/** See internal/tools/conformance/golden_test.go, which checks the same file and can record it again. */
export const golden: {
  welcome: Welcome;
  down: { ms: number; data: string; ack: string; digest: string }[];
  truth: Truth;
  up: string[];
  packed: string;
  parcel: unknown;
  runs: { inputs: { tick: number; view: number; lead?: number; packed: string; refs?: NetID[] }[]; packet: string }[];
} = load("golden");

/** See pictures_test.go, beside that. */
export const drawn: {
  frameMs: number;
  steps: { pos: number; rot: number; yaw: number };
  pictures: { ms: number; figures: { tag: number; pos: number[]; rot: number[]; yaw: number; stage: number }[] }[];
} = load("pictures");

function load(name: string) {
  return JSON.parse(readFileSync(`../../internal/tools/conformance/testdata/${name}.json`, "utf8"));
}
