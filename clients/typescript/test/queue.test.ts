import { expect, test } from "vitest";
import { type Received, ReceiveQueue } from "../src/protocol/message/receive.js";

test("a stale newest-only message is dropped while 4,096 entities each have one", () => {
  const queue = new ReceiveQueue();
  const isNewest = (slot: number, order: number): boolean =>
    queue.isNewest({ type: 2, refs: [{ slot, born: 1 }], order } as Received);
  for (let slot = 0; slot < 4096; slot++) isNewest(slot, 10);
  expect([isNewest(0, 11), isNewest(1, 9)]).toEqual([true, false]);
});
