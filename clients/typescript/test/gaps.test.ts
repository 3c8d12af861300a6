import { expect, test } from "vitest";
import { Gaps } from "../src/client/replica/gaps.js";
import { Cadence } from "../src/protocol/clock/clock.js";

/** Returns for how many frames the server may be quiet, after packets with records in some frames. */
function quietAfter(frames: number[]): number {
  const gaps = new Gaps(new Cadence(30, 30));
  for (const frame of frames) {
    gaps.note(1, frame, gaps.busyFrame);
    gaps.busyFrame = frame;
  }
  return gaps.quietUntil(gaps.busyFrame) - gaps.busyFrame;
}

test("a server that has skipped frames is expected to again, but those before a client joined do not count", () => {
  expect(quietAfter([1, 2, 5, 6])).toBe(2);
  expect(quietAfter([9000, 9001])).toBe(0);
});
