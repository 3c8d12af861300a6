// Against a real Go host on loopback. Tests in a browser cover WebTransport itself.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { type Client, type Conn, type ConnectOptions, connect, RefusedError } from "afterimage";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { ServerProcess } from "./server.js";
import { type Game, schema } from "./testdata/game.js";

let server: ServerProcess;
let url: string;

beforeAll(async () => {
  server = new ServerProcess("-listen");
  url = await server.read();
});

afterAll(() => server.stop());

async function play(options: ConnectOptions = {}, at = url): Promise<Client<Game>> {
  const client = await connect<Game>(at, { WebSocket, ...options });
  onTestFinished(() => client.close());
  return client;
}

async function until(client: Client<Game>, done: () => unknown): Promise<void> {
  for (client.update(); !done(); client.update()) await new Promise((wake) => setTimeout(wake, 10));
}

/** Asks for a sum, so that when it returns the server has all that was sent before. */
async function roundTrip(client: Client<Game>): Promise<number> {
  let total = 0;
  void client.ask("Sum", { A: 40, B: 2 }, 60_000).then(({ Value }) => {
    total = Value;
  });
  await until(client, () => total);
  return total;
}

test("the server checks the schema that the game was built with", async () => {
  const edited = (from: string, to: string): object => JSON.parse(JSON.stringify(schema).replace(from, to));
  const older = { ...schema, inputs: [] };
  expect((await play({ schema })).differences).toEqual([]);
  const client = await play({ schema: older });
  expect(client.differences).toEqual([{ path: "Stick", detail: "only the server has it" }]);
  expect(() => client.tell("Order", { Undo: "" } as never)).toThrow("Order has no field Undo");
  expect(() => client.outbox("Stick").set({ Z: 1 } as never)).toThrow("Stick has no field Z");
  await expect(play({ schema: older, exactSchema: true })).rejects.toThrow("Stick: only the server has it");
  await expect(play({ schema: edited('"Tag"', '"Label"') })).rejects.toThrow("Medley.Label: only the client has it");
});

test("a session resumes on a new connection, with its entities and messages", async () => {
  const sockets: WebSocket[] = [];
  class Tracked extends WebSocket {
    constructor(address: string) {
      super(address);
      sockets.push(this);
    }
  }
  const client = await play({ WebSocket: Tracked });
  await until(client, () => client.loaded);
  await roundTrip(client);
  const [[ship]] = client.view("Ship").owned();
  sockets[0].terminate();
  expect(await roundTrip(client)).toBe(42);
  expect(sockets.length).toBeGreaterThan(1);
  expect(client.view("Ship").owned()[0][0]).toBe(ship);
});

test("a room's URL joins that room, and resumes there", async () => {
  const host = new ServerProcess("-rooms");
  onTestFinished(() => host.stop());
  const base = await host.read<string>();
  const conns: Conn[] = [];
  const wrap = (conn: Conn): Conn => conns[conns.push(conn) - 1];
  const [red, , blue] = [
    await play({ wrap }, `${base}?room=red`),
    await play({}, `${base}/?room=red`),
    await play({}, `${base}?room=blue`),
  ];
  await until(red, () => red.view("Ship").size === 2);
  await roundTrip(red);
  conns[0].close();
  expect(await roundTrip(red)).toBe(42);
  expect(conns.length).toBeGreaterThan(1);
  await until(blue, () => blue.loaded && blue.view("Ship").owned().length > 0);
  expect([red.view("Ship").size, blue.view("Ship").size]).toEqual([2, 1]);
  await expect(play({}, `${base}?room=no/such`)).rejects.toBeInstanceOf(RefusedError);
});

test("a WebTransport that never opens is given a second, and is then closed", async () => {
  const given: unknown[] = [];
  const close = vi.fn();
  class Silent {
    ready = new Promise(() => {});
    closed = this.ready;
    close = close;
    constructor(_: string, options: unknown) {
      given.push(options);
    }
  }
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const client = await play({ WebTransport: Silent });
  expect(client.transport).toBe("websocket");
  expect(timers).toHaveBeenCalledWith(expect.anything(), 1000);
  expect(given).toMatchObject([
    { serverCertificateHashes: expect.arrayContaining([{ algorithm: "sha-256", value: expect.any(Uint8Array) }]) },
  ]);
  await until(client, () => client.loaded && close.mock.calls.length > 0);
});

test("a failure to join names its cause", async () => {
  await expect(play({ headers: { Authorization: "stale" } })).rejects.toEqual(
    new RefusedError(403, "please sign in again"),
  );
  await expect(connect(`${url}/elsewhere`)).rejects.toThrow("HTTP 404");
  await expect(connect("localhost")).rejects.toThrow("not a server's URL");
  await expect(play({ transports: [] })).rejects.toThrow("no transport that this client may use");
  await expect(play({ signal: AbortSignal.abort() })).rejects.toThrow("aborted");
});

test("the package installs in an empty project, is at most 52 kB gzipped, has sound typings and runs the manual", () => {
  const project = mkdtempSync(join(tmpdir(), "afterimage-"));
  onTestFinished(() => rmSync(project, { recursive: true }));
  const run = (cwd: string, command: string, ...args: string[]): string =>
    execFileSync(command, args, { cwd, encoding: "utf8", timeout: 100_000 });
  const tarball = run(".", "npm", "pack", "--silent", "--pack-destination", project).trim();
  writeFileSync(join(project, "package.json"), '{"type": "module"}');
  run(project, "npm", "install", "--offline", "--no-audit", "--no-fund", `./${tarball}`);

  const shipped = readFileSync(join(project, "node_modules/afterimage/dist/index.js"));
  expect(gzipSync(shipped).length).toBeLessThanOrEqual(52_000);

  writeFileSync(join(project, "game.ts"), readFileSync("test/testdata/game.ts"));
  run(project, resolve("node_modules/.bin/tsc"), "--strict", "--noEmit", "--module", "nodenext", "game.ts");

  const length = 'import { vec2 } from "afterimage/geom"; console.log(String(vec2.length({ x: 3, y: 4 })));';
  writeFileSync(join(project, "length.ts"), length);
  run(project, resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "length.ts");
  expect(run(project, process.execPath, "length.js")).toBe("5\n");

  const [, manual] = readFileSync("../../docs/typescript.md", "utf8").match(/```js\n(.*?)\n```/s) ?? [];
  expect(manual.split("\n").length).toBeLessThanOrEqual(25);
  writeFileSync(join(project, "client.js"), manual);
  const flags = "WebSocket" in globalThis ? [] : ["--experimental-websocket", "--no-warnings"];
  expect(run(project, process.execPath, ...flags, "client.js", url)).toMatch(/appeared at.*arrived over websocket/s);
});
