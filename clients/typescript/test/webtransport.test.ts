// Against a stand-in for the browser's class, whose limit a test can set. Tests in browsers cover the real ones.

import { expect, test, vi } from "vitest";
import { Fragments } from "../src/transport/fragment.js";
import { WebTransportConn } from "../src/transport/webtransport.js";

const noise = (size: number) => Uint8Array.from({ length: size }, (_, i) => (i * i + size) % 251);
const hex = (bytes?: Uint8Array) => bytes && Buffer.from(bytes).toString("hex");

/** Opens a connection that hears its own datagrams, but for those over the limit. */
function loopBack(maxDatagramSize: number | undefined) {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(datagram, to) {
      if (datagram.length <= (datagrams.maxDatagramSize ?? 1200)) to.enqueue(datagram);
    },
  });
  const datagrams = { readable, writable, maxDatagramSize };
  class Session {
    ready = Promise.resolve();
    closed = new Promise(() => {});
    datagrams = datagrams;
    close() {}
  }
  const conn = new WebTransportConn(Session, "", []);
  const [heard, onEnd] = [[] as Uint8Array[], vi.fn()];
  conn.listen((payload) => heard.push(payload), onEnd);
  const echo = async (payload: Uint8Array) => {
    conn.send(payload);
    await new Promise(setImmediate);
    return heard.splice(0).map(hex);
  };
  return { conn, datagrams, onEnd, echo };
}

test.each([608, 1024, 1215, undefined])(
  "every size of payload arrives where datagrams hold %s bytes",
  async (limit) => {
    const { conn, echo } = loopBack(limit);
    await conn.opened;
    for (let size = 1; size <= 1200; size++) {
      for (const payload of [noise(size), new Uint8Array(size).fill(0xff)]) {
        expect(await echo(payload)).toEqual([hex(payload)]);
      }
    }
  },
);

test("a limit that falls is followed, and one too small for a fragment is an error", async () => {
  const { conn, datagrams, onEnd, echo } = loopBack(1215);
  await conn.opened;
  datagrams.maxDatagramSize = 700;
  expect(await echo(noise(1000))).toEqual([hex(noise(1000))]);
  datagrams.maxDatagramSize = 607;
  await echo(noise(1200));
  expect(onEnd).toHaveBeenCalledWith(new Error("the browser's datagrams hold only 607 bytes"));
  await expect(loopBack(607).conn.opened).rejects.toThrow("only 607 bytes");
});

test("fragments are as Go's, and a payload that fits is left alone", () => {
  const fragments = new Fragments();
  fragments.split(noise(2), 1);
  const payload = Buffer.from("abcde");
  expect(fragments.split(payload, 4).map(hex)).toEqual(["ffffffff020000006162", "ffffffff03000000636465"]);
  expect(fragments.split(payload, 5)).toEqual([payload]);
});

test("halves are joined in any order, and never with another payload's", () => {
  const fragments = new Fragments();
  const payloads = Array.from({ length: 17 }, (_, i) => noise(1100 + i));
  const halves = payloads.map((payload) => fragments.split(payload, 1024));
  for (const [, second] of halves.slice(0, 16)) expect(fragments.join(second)).toBeUndefined();
  expect(fragments.join(halves[16][0])).toBeUndefined();
  for (let i = 1; i < 16; i++) expect(hex(fragments.join(halves[i][0]))).toBe(hex(payloads[i]));
  expect(hex(fragments.join(halves[16][1]))).toBe(hex(payloads[16]));
});

test.each([4, 7, 8, 609])("a fragment of %i bytes is ignored", (size) => {
  const fragments = new Fragments();
  const [, second] = fragments.split(noise(1200), 1024);
  expect(fragments.join(new Uint8Array(size).fill(0xff, 0, 4))).toBeUndefined();
  expect(fragments.join(second)).toBeUndefined();
});
