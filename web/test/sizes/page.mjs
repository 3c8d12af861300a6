// Runs in a browser that nothing drives. It plays the cases in its URL's fragment in turn, and posts each outcome.

import { connect } from "../../../clients/typescript/src/index.ts";
import { hello } from "../../../clients/typescript/src/protocol/wire/handshake.ts";
import { dial, routeOf } from "../../../clients/typescript/src/transport/dial.ts";

/** Only a case that fails waits this long. */
const patienceMs = 60_000;
const url = location.origin;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const noise = (size) => Uint8Array.from({ length: size }, () => 256 * Math.random());
const same = (a, b) => a.length === b.length && a.every((byte, i) => byte === b[i]);

/** Plays until the crowd is on screen, and the largest of all that a client can send has come back. */
async function play(transport) {
  const client = await connect(url, { transports: [transport] });
  const [parcel, note, input, drawing] = [100_000, 918, 120, 930].map(noise);
  const awaited = new Set(["crowd", "parcel", "note", "input", "slate"]);
  const arrives = (what, arrived) => arrived && awaited.delete(what);
  try {
    client.tell("Parcel", { Data: parcel });
    for (const deadline = Date.now() + patienceMs; awaited.size > 0; await sleep(20)) {
      if (Date.now() > deadline) throw new Error(`these never came: ${[...awaited]}`);
      client.outbox("Keys").set({ Data: input });
      for (const [, slate] of client.view("Slate").delegated()) slate.Data = drawing.slice();
      client.tell("Note", { Data: note });
      client.update();
      arrives("crowd", client.view("Dot").size === 2000);
      for (const { Data } of client.heard("Parcel")) arrives("parcel", same(Data, parcel));
      for (const { Data } of client.heard("Note")) arrives("note", same(Data, note));
      for (const [, receipt] of client.view("Receipt").owned()) {
        arrives("input", same(receipt.Keys, input));
        arrives("slate", same(receipt.Slate, drawing));
      }
    }
  } finally {
    client.close();
  }
}

/** Has the server send back payloads on either side of each limit, over a bare connection. */
async function echo(transport) {
  const options = { transports: [transport] };
  const { conn } = await dial(routeOf(`${url}?echo`), hello(), options, AbortSignal.timeout(patienceMs));
  const heard = [];
  conn.listen(
    (payload) => heard.push(payload),
    () => {},
  );
  const deadline = Date.now() + patienceMs;
  try {
    for (const payload of [1, 1024, 1025, 1157, 1158, 1195, 1200].map(noise)) {
      for (; !heard.some((other) => same(other, payload)); await sleep(20)) {
        if (Date.now() > deadline) throw new Error(`${payload.length} bytes never came back`);
        conn.send(payload);
      }
    }
  } finally {
    conn.close();
  }
}

async function runInGo(name, transport) {
  if (!globalThis.runInGo) {
    const go = new Go();
    const { instance } = await WebAssembly.instantiateStreaming(fetch("client.wasm"), go.importObject);
    void go.run(instance);
  }
  const failure = await new Promise((resolve) => globalThis.runInGo(name, url, transport, resolve));
  if (failure) throw new Error(failure);
}

/** Can hold maxDatagramSize at a figure, and notes the largest datagram that is written. */
const watch = { limit: undefined, largest: 0 };
const duplex = WebTransportDatagramDuplexStream.prototype;
const reported = Object.getOwnPropertyDescriptor(duplex, "maxDatagramSize").get;
Object.defineProperty(duplex, "maxDatagramSize", {
  get() {
    return watch.limit ?? reported.call(this);
  },
});
const { write } = WritableStreamDefaultWriter.prototype;
WritableStreamDefaultWriter.prototype.write = function (chunk) {
  watch.largest = Math.max(watch.largest, chunk.length);
  return write.call(this, chunk);
};

for (const { name, client, transport, limit } of JSON.parse(decodeURIComponent(location.hash.slice(1)))) {
  Object.assign(watch, { limit, largest: 0 });
  const run = client === "Go" ? runInGo(name, transport) : { play, echo }[name](transport);
  const failure = await run.catch(String);
  await fetch("report", { method: "POST", body: `${JSON.stringify({ failure, largest: watch.largest })}\n` });
}
