// Plays the game in sizes/, in which everything is as large as it may be, in Firefox.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { buildSync } from "esbuild";
import { openFirefox } from "./firefox.mjs";
import { until } from "./harness.mjs";

// Firefox reports a maxDatagramSize of 1,024 at first, and more once it knows the path. A limit holds it there.
const links = [{ transport: "webtransport" }, { transport: "webtransport", limit: 1024 }, { transport: "websocket" }];
const aims = { play: "plays in a crowd with the largest values", echo: "carries payloads of up to 1,200 bytes" };
const cases = ["TypeScript", "Go"].flatMap((client) =>
  links.flatMap((link) => Object.keys(aims).map((name) => ({ name, client, ...link }))),
);

const folder = mkdtempSync(join(tmpdir(), "afterimage-"));
const printed = [];
let server;
let firefox;

function build() {
  const go = (args, env) => execFileSync("go", args, { cwd: import.meta.dirname, env: { ...process.env, ...env } });
  go(["build", "-o", join(folder, "sizes"), "./sizes"]);
  go(["build", "-ldflags=-s", "-o", join(folder, "client.wasm"), "./sizes"], { GOOS: "js", GOARCH: "wasm" });
  copyFileSync(join(String(go(["env", "GOROOT"])).trim(), "lib/wasm/wasm_exec.js"), join(folder, "wasm_exec.js"));
  const entryPoints = [join(import.meta.dirname, "sizes/page.mjs")];
  buildSync({ entryPoints, outdir: folder, bundle: true, format: "esm", target: "es2022" });
  const page = '<!doctype html><script src="wasm_exec.js"></script><script type="module" src="page.js"></script>';
  writeFileSync(join(folder, "index.html"), page);
}

before(async () => {
  build();
  server = spawn(join(folder, "sizes"), [folder], { stdio: ["ignore", "pipe", "inherit"] });
  createInterface(server.stdout).on("line", (line) => printed.push(line));
  const url = await until("the server prints its URL", () => printed.shift());
  firefox = openFirefox(`${url}/#${encodeURIComponent(JSON.stringify(cases))}`, folder);
});

after(async () => {
  await firefox?.close();
  server?.kill();
  rmSync(folder, { recursive: true, maxRetries: 10 });
});

for (const [index, { name, client, transport, limit }] of cases.entries()) {
  test(`the ${client} client ${aims[name]} over ${transport}${limit ? ` in datagrams of ${limit}` : ""}`, async () => {
    const report = await until("the page reports", () => {
      assert.ok(firefox.running(), "Firefox has exited");
      return printed[index];
    });
    const { failure, largest } = JSON.parse(report);
    assert.ifError(failure);
    if (limit) assert.ok(largest > limit / 2 && largest <= limit, `the largest datagram had ${largest} bytes`);
  });
}
