import { createHash } from "node:crypto";
import { angleDiff } from "afterimage/geom";
import { expect, test } from "vitest";
import { Replica } from "../src/client/replica/replica.js";
import { EMPTY, toUtf8 } from "../src/common/util.js";
import { Cadence } from "../src/protocol/clock/clock.js";
import { FIELD_STREAM } from "../src/protocol/link/stream.js";
import { MessageSender } from "../src/protocol/uplink/messages.js";
import { disconnectPacket, packState, Uplink } from "../src/protocol/uplink/uplink.js";
import { Control, writeMisprediction } from "../src/protocol/wire/control.js";
import { FIRST_MESSAGE, NO_NET_ID, writeMessage } from "../src/protocol/wire/wire.js";
import { compileType, pack, unpack } from "../src/schema/bind/bind.js";
import { entityTypesOf } from "../src/schema/bind/type.js";
import type { Type } from "../src/schema/schema.js";
import { drawn, golden } from "./golden.js";
import { bytesOf, Player } from "./match.js";
import { describeValue, expectWorld } from "./truth.js";

const { schema, sendRate } = golden.welcome;
const cadence = new Cadence(schema.tickRate, sendRate);

const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString("hex");
const base64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");
const list = (items: Iterable<unknown>): string => `[${[...items].join(" ")}]`;

test("each of the server's packets decodes, and is acknowledged, as in Go", () => {
  const replica = new Replica(golden.welcome, entityTypesOf(schema), cadence, Infinity);
  let lines = "";
  const write = (...words: unknown[]): boolean => {
    lines += `${words.join(" ")}\n`;
    return true;
  };
  replica.listener = {
    sampled(appearance, frame) {
      const index = appearance.search(frame);
      const { header, extras, onset } = appearance.samples[index];
      const oldestBaseline = header.oldestBaseline || appearance.born;
      const head = [
        appearance.slot,
        appearance.born,
        frame,
        appearance.type?.index,
        header.viewer,
        oldestBaseline,
        onset,
        header.delegated,
      ];
      const row = [...appearance.row(appearance.samples[index]), appearance.status(index)];
      const blobs = extras.blobs.map((blob) => hex(blob.bytes()));
      write("sample", ...head, list(row), list(blobs), hex(extras.initial), list(extras.refs));
    },
    departed: (appearance) =>
      write("departure", appearance.slot, appearance.born, appearance.left, appearance.destroyed),
  };
  for (const { ms, data, ack, digest } of golden.down) {
    lines = "";
    replica.receive(bytesOf(data), ms);
    replica.messages.drain(({ stream, type, frame, deflated, refs, body }) =>
      write(
        "letter",
        stream,
        type,
        frame,
        deflated,
        list(refs.map((netID) => `{${netID.slot} ${netID.born}}`)),
        hex(body),
      ),
    );
    expect(createHash("sha256").update(lines).digest("hex").slice(0, 8), `at ${ms} ms:\n${lines}`).toBe(digest);
    expect(base64(replica.packets.ack(ms))).toBe(ack);
  }
});

test("the packets add up to the server's world", () => {
  const player = new Player(golden.welcome);
  for (const { ms, data } of golden.down) {
    player.receive({ at: ms, data: bytesOf(data) });
    player.update(ms);
  }
  for (let i = 0; i < 30; i++) player.update(player.now + 50);
  expectWorld(player.client, golden.truth);
});

test("the packets draw as in Go, to within a step", () => {
  const player = new Player(golden.welcome);
  const [medleys, walkers] = [player.client.view("Medley"), player.client.view("Walker")];
  const apart = (a: object, b: number[], sign = 1): number =>
    Math.max(...Object.values(a).map((v, i) => Math.abs(v - sign * b[i])));
  const packets = [...golden.down];
  let now = 0;
  for (const { ms, figures } of drawn.pictures) {
    for (; now <= ms; now += drawn.frameMs) {
      for (; packets[0]?.ms <= now; packets.shift())
        player.receive({ at: packets[0].ms, data: bytesOf(packets[0].data) });
      player.update(now);
    }
    const seen = [
      ...medleys
        .all()
        .map(([, m]) => ({ tag: m.Tag, pos: m.Pos, rot: m.Floats.Rot, yaw: m.Floats.Yaw, stage: m.Stage })),
      ...walkers.all().map(([e, w]) => ({ tag: w.Tag, ...walkers.transform(e), yaw: w.Yaw, stage: 0 })),
    ].sort((a, b) => a.tag - b.tag);
    const discrete = ({ tag, stage }: { tag: number; stage: number }) => [tag, stage];
    expect(seen.map(discrete), `at ${ms} ms`).toEqual(figures.map(discrete));
    for (const [i, { tag, pos, rot, yaw }] of figures.entries()) {
      const where = `${tag} at ${ms} ms`;
      expect(apart(seen[i].pos, pos), where).toBeLessThanOrEqual(drawn.steps.pos);
      expect(Math.min(apart(seen[i].rot, rot), apart(seen[i].rot, rot, -1)), where).toBeLessThanOrEqual(
        drawn.steps.rot,
      );
      expect(Math.abs(angleDiff(seen[i].yaw, yaw)), where).toBeLessThanOrEqual(drawn.steps.yaw);
    }
  }
  expect(drawn.pictures.length).toBeGreaterThan(50);
});

test("a value of every kind unpacks and packs as in Go", () => {
  const type = schema.messages?.[0].body as Type;
  const codec = compileType(type, schema);
  const value = unpack(codec, bytesOf(golden.packed));
  expect(describeValue(type, value)).toEqual(golden.parcel);
  expect(base64(pack(codec, value))).toBe(golden.packed);
});

test("each section of a client's packets is written as in Go", () => {
  const packets: Uint8Array[] = [];
  const uplink = new Uplink(512, 20, (packet) => packets.push(packet));
  const sender = new MessageSender(4, uplink);
  const netID = { slot: 300, born: 9 };
  const pressed = { tick: 1000, view: 995.3, lead: 7.3, packed: Uint8Array.of(1, 2), refs: [netID, NO_NET_ID] };
  const packed = bytesOf(golden.packed);
  uplink.begin(Uint8Array.of(44, 1, 7, 1, 5), true);
  uplink.session(toUtf8("sixteen bytes ok"));
  uplink.press({ ...pressed, number: 255, type: 1, drawn: [{ netID, pos: [1.5, -0.1, 1e9] }] });
  uplink.inputs(1, [pressed, { tick: 999, view: 1000, packed: Uint8Array.of(3), refs: [] }]);
  uplink.state(netID, 12, 130, 0, packState(Int32Array.of(-1, 1 << 30), [toUtf8("blob")]));
  sender.streams[3].push(writeMessage(FIRST_MESSAGE + 1, 200, [netID], Buffer.concat([packed, packed, packed])));
  const wrong = { field: "Ship.Pos", predicted: "{1 0 0}", actual: "{1 1 0}", tick: 990, guessed: true };
  sender.streams[FIELD_STREAM].push(writeMessage(Control.askReceipt, 0, [netID], EMPTY, 1000));
  sender.streams[FIELD_STREAM].push(writeMessage(Control.mispredicted, 0, [], writeMisprediction(wrong, 3)));
  sender.unreliable.push(writeMessage(FIRST_MESSAGE + 1, 200, [netID], Uint8Array.of(42)));
  sender.send(0);
  uplink.flush(true);
  expect([...packets, disconnectPacket("adiós")].map(base64)).toEqual(golden.up);
});

test("runs of inputs are coded as in Go", () => {
  const packets: Uint8Array[] = [];
  const uplink = new Uplink(512, 20, (packet) => packets.push(packet));
  for (const { inputs } of golden.runs) {
    const run = inputs.map((input) => ({ ...input, packed: bytesOf(input.packed), refs: input.refs ?? [] }));
    uplink.begin(new Uint8Array(4), false);
    uplink.inputs(0, run);
    uplink.flush();
  }
  expect(packets.length).toBeGreaterThan(0);
  expect(packets.map(base64)).toEqual(golden.runs.map(({ packet }) => packet));
});
