import { constants, deflateRawSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { inflate } from "../src/protocol/deflate/inflate.js";
import type { Welcome } from "../src/protocol/wire/handshake.js";
import { readRegionStatus } from "../src/protocol/wire/region.js";
import type { Field } from "../src/schema/schema.js";
import { roomAt, routeOf } from "../src/transport/dial.js";
import { golden } from "./golden.js";
import { bytesOf, Player, seeded } from "./match.js";

describe("inflate", () => {
  const random = seeded(1);
  const text = Buffer.from(Array.from({ length: 20_000 }, () => `word${Math.floor(random() ** 3 * 3000)}`).join(" "));
  const samples = [Buffer.alloc(0), Buffer.alloc(70_000), text, Buffer.from(text.map(() => 256 * random()))];

  test.each([{ level: 0 }, { level: 1 }, { level: 9 }, { strategy: constants.Z_FIXED }])(
    "undoes zlib's %j",
    (options) => {
      for (const data of samples) expect(data.equals(inflate(deflateRawSync(data, options), data.length))).toBe(true);
    },
  );

  test("stops at its limit, and at data that ends early", () => {
    expect(() => inflate(deflateRawSync(Buffer.alloc(1 << 24)), 1000)).toThrow("past the limit of 1000 bytes");
    expect(() => inflate(deflateRawSync(text).subarray(0, 900), text.length)).toThrow("ends early");
  });
});

describe("a welcome is refused", () => {
  const withField = (field: object): Welcome => ({
    ...golden.welcome,
    schema: { name: "", tickRate: 30, entities: [{ name: "T", fields: [{ name: "F", ...field } as Field] }] },
  });
  const nested = (depth: number): object =>
    depth ? { kind: "slice", len: 1, elem: nested(depth - 1) } : { kind: "bool" };

  test.each<[unknown, string]>([
    [null, "names no protocol version"],
    [{ ...golden.welcome, protocol: 1 }, "protocol version 1 and the client version 4"],
    [{ protocol: 4 }, "holds no schema"],
    [{ ...golden.welcome, sendRate: 31 }, "the send rate"],
    [{ ...golden.welcome, maxDatagram: 9 }, "the datagram size"],
    [withField({ kind: "pointer" }), "T.F is of the unknown kind pointer"],
    [withField({ kind: "bool", name: "__proto__" }), "no usable name"],
    [withField({ kind: "int", min: "5", max: "1" }), "T.F has an empty range"],
    [withField({ kind: "float", dims: 9, precision: 32 }), "T.F has no usable shape"],
    [withField({ kind: "float", dims: 1, precision: 32, threshold: "1" }), "T.F has no usable threshold"],
    [withField({ kind: "choice", tables: ["x"] }), "the missing table x"],
    [withField({ kind: "array", len: 1e8, elem: { kind: "struct" } }), "carry nothing"],
    [withField({ kind: "slice", len: 1e8, elem: { kind: "time" } }), "T.F is too large"],
    [withField(nested(20)), "nested too deep"],
  ])("%#: %s", (welcome, cause) => expect(() => new Player(welcome)).toThrow(cause));
});

test("a damaged packet decodes to something or ends the session with a reason", () => {
  const random = seeded(2);
  let ended = 0;
  for (let run = 0; run < 80; run++) {
    const player = new Player(golden.welcome);
    const target = Math.floor(random() * 40);
    try {
      for (const [i, { ms, data }] of golden.down.slice(0, target + 10).entries()) {
        const bytes = bytesOf(data);
        if (i === target) bytes[Math.floor(random() * bytes.length)] ^= 1 << (run % 8);
        player.receive({ at: ms, data: bytes });
        player.update(ms);
      }
    } catch (error) {
      expect((error as Error).message).toMatch(/^(the server sent a packet that cannot be decoded|disconnected)/);
      ended++;
    }
  }
  expect(ended).toBeGreaterThan(10);
});

test("a world over maxStateBytes ends the session", () => {
  const player = new Player(golden.welcome, { maxStateBytes: 10_000 });
  for (const { ms, data } of golden.down) player.receive({ at: ms, data: bytesOf(data) });
  expect(() => player.client.update()).toThrow("over 10000 bytes; see maxStateBytes");
});

test.each(["", "null", "{", '{"crossing":-1}', '{"crossing":"1"}'])("the region status %j is refused", (text) => {
  expect(() => readRegionStatus(Buffer.from(text))).toThrow("a region status is malformed");
});

test("a room at another server keeps the game's query, and never takes it from TLS to plain HTTP", () => {
  const first = routeOf("https://a.test/play?key=1&room=old");
  expect(roomAt(first, "https://b.test/x?key=2", "new").href).toBe("https://b.test/x/join?key=1&room=new");
  expect(roomAt(first, "http://b.test", "new").href).toBe("https://a.test/play/join?key=1&room=new");
  expect(roomAt(first).href).toBe("https://a.test/play/join?key=1&room=old");
});

test("a game's mistakes are named", () => {
  const { client } = new Player(golden.welcome, { maxQueuedBytes: 100 });
  // @ts-expect-error: the typings know it too
  expect(() => client.view("Shop")).toThrow("no entity type called Shop; it has Medley, Walker, Ship");
  expect(() => client.view("Walker").simulate()).toThrow("to predict Walker, set Prediction");
  expect(() => client.tell("Ping", { N: -1 })).toThrow("in Ping, N is not a whole number from 0 to 65535");
  expect(() => client.tell("Order", { Do: "é".repeat(128) })).toThrow("in Order, Do is longer than 255 bytes");
  expect(() => client.tell("Order", { Do: "a".repeat(100) })).toThrow("the queue of messages is full");
  expect(() => client.playback(1)).toThrow("within the playbackWindow of 0 ms");
  expect(() => new Player(golden.welcome, { playbackWindow: 9 }).client.playback(1)).toThrow("received nothing");
  expect(() => new Player(golden.welcome, { playbackWindow: 30_000 })).toThrow("choose up to 29800");
  expect(() => new Player(golden.welcome, { delay: -1 })).toThrow("delay must be a number, and not negative");
});
