import { expect, test } from "vitest";
import { readRate } from "../src/protocol/link/bucket.js";
import { CongestionWindow } from "../src/protocol/link/window.js";
import { MessageSender } from "../src/protocol/uplink/messages.js";
import { Uplink } from "../src/protocol/uplink/uplink.js";

/** Returns the packets of one second at 5,000 frames a second, each of which has something to acknowledge. */
function packetsOf(tickRate: number, frame: (sender: MessageSender, uplink: Uplink) => void): Uint8Array[] {
  const packets: Uint8Array[] = [];
  const uplink = new Uplink(1200, tickRate, (packet) => packets.push(packet));
  const sender = new MessageSender(1, uplink);
  for (let n = 0; n < 5000; n++) {
    uplink.begin(new Uint8Array(4), true);
    frame(sender, uplink);
    sender.send(n / 5);
    uplink.flush(true);
  }
  return packets;
}

test("the acks and messages of fast frames share packets", () => {
  expect(packetsOf(1, () => {}).length).toBeLessThan(260);
  const packets = packetsOf(1, (sender) => sender.unreliable.push(Uint8Array.of(250, 251)));
  expect(packets.length).toBeLessThan(260);
  const messages = packets.flatMap((packet) => [...packet].filter((byte, i) => byte === 251 && packet[i - 1] === 250));
  expect(messages.length).toBeGreaterThan(4970);
});

test("a client keeps within what a server reads, whatever it is given", () => {
  const packets = packetsOf(20, (_, uplink) => uplink.state({ slot: 1, born: 1 }, 1, 1, 0, new Uint8Array(1000)));
  expect(packets.length).toBeLessThanOrEqual(readRate(20));
});

/** Returns the window after 20 round trips that fill it, and in which every nth packet is lost. */
function windowAfter(nth: number, trip: (bytes: number) => number): number {
  const window = new CongestionWindow();
  window.measure(100);
  for (let round = 0, seq = 0; round < 20; round++) {
    const last = seq + Math.ceil(window.bytes / 1000);
    window.inFlight = 1000 * (last - seq);
    window.measure(trip(window.inFlight));
    while (seq < last) window.settle(++seq, last, 1000, seq % nth !== 0);
  }
  return window.bytes;
}

test("only a queue that overflows shrinks the congestion window", () => {
  const start = new CongestionWindow().bytes;
  expect(windowAfter(5, () => 100)).toBeGreaterThan(2 * start);
  expect(windowAfter(Infinity, () => 1100)).toBeGreaterThan(2 * start);
  expect(windowAfter(5, () => 1100)).toBeGreaterThan(start);
  expect(windowAfter(5, (bytes) => Math.max(bytes / 50, 100))).toBeLessThan(2 * start);
  expect(windowAfter(2, () => 100)).toBeLessThan(start);
});
