import { expect, test } from "vitest";
import { Recorder } from "../src/client/input/recorder.js";
import { InputSampler } from "../src/client/input.js";
import type { Predictor } from "../src/client/predict/predictor.js";
import type { Writer } from "../src/common/bitpack.js";
import { Uplink } from "../src/protocol/uplink/uplink.js";
import type { Type } from "../src/schema/schema.js";

const stick: Type = { name: "Stick", fields: [{ name: "Fire", kind: "bool", press: true }] };
const predictor = {
  settings: { maxReplay: 8 },
  controller: { interpolator: {} },
  drawnPositions: () => [],
} as unknown as Predictor;

test.each([
  { tick: 11, number: [1] },
  { tick: 14, number: [0x81, 6] }, // the varint of 3 × 256 + 1
])("a press that is made after tick 10 and sampled in $tick says how long it waited", ({ tick, number }) => {
  const input = new InputSampler(0, stick, { name: "", tickRate: 30 }, predictor, () => ({ view: 0 }));
  const recorder = new Recorder();
  input.sample(10, recorder, true);
  input.set({ Fire: true });
  input.sample(tick, recorder, true);
  const sections: number[][] = [];
  const add = (section: Writer) => sections.push([...section.finish()]);
  recorder.send({ add, press: Uplink.prototype.press, inputs() {} } as unknown as Uplink, 1, () => undefined);
  expect(sections[0].slice(1, number.length + 3)).toEqual([...number, 0, tick]);
});
