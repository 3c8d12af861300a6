import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Harness, playersOn, set, shows, until } from "./harness.mjs";

const demo = new Harness();
before(() => demo.start());
after(() => demo.stop());

// With both on offer, a slow machine could lose WebTransport its race.
const only = (transport) => (reply) => delete reply[transport === "websocket" ? "webtransport" : "websocket"];

const named = async (players, name) => (await players()).find((player) => player.name === name);
/** NaN, which fails every comparison, while either is not on screen. */
const apart = (a, b) => Math.hypot(a?.x - b?.x, a?.z - b?.z);

/** Holds a key until every onlooker has seen the player move, then waits until all agree on where it stopped. */
async function walkBefore(page, name, onlookers) {
  const everyone = [() => playersOn(page), ...onlookers];
  const places = () => Promise.all(everyone.map((players) => named(players, name)));
  const from = await until(`all see ${name}`, async () => {
    const seen = await places();
    return seen.every(Boolean) && seen[0];
  });
  const key = from.x > 50 ? "KeyS" : "KeyW"; // towards the far side of the field
  await page.keyboard.down(key);
  await until(`all see ${name} move`, async () => (await places()).every((at) => apart(at, from) > 2));
  await page.keyboard.up(key);
  await until(`all agree where ${name} is`, async () =>
    (await places()).every((at, _, [own]) => apart(at, own) < 0.02),
  );
}

test("a page on WebTransport, a page that fell back to WebSocket and a Go client see each other move", async (t) => {
  const silent = createSocket("udp4").bind(0, "127.0.0.1");
  await once(silent, "listening");
  t.after(() => silent.close());
  const tried = once(silent, "message");

  const ann = await demo.join(t, "Ann", { edit: only("webtransport") });
  const edit = (reply) => {
    reply.webtransport.url = `https://127.0.0.1:${silent.address().port}/`;
  };
  const bob = await demo.join(t, "Bob", { edit });
  await tried;
  await shows(ann, "#transport", /^WebTransport$/);
  await shows(bob, "#transport", /^WebSocket$/);

  const gopher = demo.witness();
  await walkBefore(ann, "Ann", [() => playersOn(bob), gopher]);
  await walkBefore(bob, "Bob", [() => playersOn(ann), gopher]);
  for (const page of [ann, bob]) {
    const place = () => named(() => playersOn(page), "Gopher");
    const from = await until("the Go client is seen", place);
    await until("the Go client is seen to move", async () => apart(await place(), from) > 2);
  }
});

test("tabs that are frozen for longer than the timeout recover when woken", async (t) => {
  const frozenMs = 7000;
  const tabs = [
    await demo.join(t, "Cy", { edit: only("webtransport") }),
    await demo.join(t, "Di", { edit: only("websocket") }),
  ];
  const wakers = await Promise.all(tabs.map(freeze));
  await sleep(frozenMs);
  for (const stillMs of await Promise.all(wakers.map((wake) => wake()))) {
    assert.ok(stillMs >= frozenMs - 100, `the tab's timers stopped for only ${stillMs} ms`);
  }
  await walkBefore(tabs[0], "Cy", [() => playersOn(tabs[1])]);
  await walkBefore(tabs[1], "Di", [() => playersOn(tabs[0])]);
});

/** Stops a tab's scripts. The function that it returns wakes them, and tells how long a timer stood still. */
async function freeze(page) {
  const pulse = await page.evaluateHandle(() => {
    const pulse = { last: Date.now(), longestGap: 0 };
    setInterval(() => {
      pulse.longestGap = Math.max(pulse.longestGap, Date.now() - pulse.last);
      pulse.last = Date.now();
    }, 20);
    return pulse;
  });
  // Chromium will not freeze a tab that is being driven, but a dialog halts its scripts until it is dismissed.
  const opened = page.waitForEvent("dialog");
  const halted = page.evaluate(() => alert("frozen"));
  const dialog = await opened;
  return async () => {
    await Promise.all([dialog.dismiss(), halted]);
    return pulse.evaluate(({ last, longestGap }) => Math.max(longestGap, Date.now() - last));
  };
}

test("the panel acts on the connection, and a name stays text in the game and the inspector", async (t) => {
  const name = "<img src=x>";
  const page = await demo.join(t, name);
  await shows(page, "#ranking", /<img src=x>/);
  await shows(page, "#plain", /\d kB\/s/);

  await set(page, "#truth", true);
  await set(page, "#radius", true);
  await page.waitForResponse((response) => response.url().includes("/truth") && response.ok());
  await set(page, "#truth", false);
  await set(page, "[value=snap]", true);
  for (const predicts of [false, true]) {
    await set(page, "#prediction", predicts);
    await walkBefore(page, name, []);
  }

  await set(page, "#budget", "4000");
  await set(page, "#latency", "600"); // the figure on the page may lag the true one by an eighth
  await shows(page, "#timing", /Round trip ([4-9]\d\d|\d{4,}) ms/);
  const inspector = await demo.open(t);
  await inspector.goto(`${demo.url}/inspect`);
  await shows(inspector, "#clients .selected", /<img src=x>.*4\.0 kB\/s/);
  await shows(inspector, "#bytes", /Walker.*Pos/);
  await inspector.locator("#legend button", { hasText: "Field" }).press("Enter");
  await shows(inspector, "#answer", /Sees this Field\. It is always visible/);
  for (const tab of [page, inspector]) assert.equal(await tab.locator("img").count(), 0);

  await set(page, "#loss", "30");
  await set(page, "#jitter", "100");
  const arrived = await page.evaluate(sendThroughLine, 1000);
  assert.ok(arrived.length > 600 && arrived.length < 800, `${arrived.length} of 1,000 arrived`);
  assert.ok(
    arrived.some((number, i) => number < arrived[i - 1]),
    "jitter reordered nothing",
  );
});

/** Runs in the page. It returns the numbers that came through, in their order. */
function sendThroughLine(count) {
  return new Promise((resolve) => {
    const arrived = [];
    const conn = globalThis.game.line.wrap({ send: (number) => arrived.push(number), close: () => resolve(arrived) });
    for (let number = 0; number < count; number++) conn.send(number);
    conn.close();
  });
}

test("a page keeps its player and sees the crowd when it crosses a border, and when its server is killed", async (t) => {
  const walkers = 40; // on a field so small that all are always in view
  const world = await demo.serve("--servers", "3", "--walkers", String(walkers));
  const page = await demo.join(t, "Eve", { url: world.url });
  await shows(page, "#seen", new RegExp(`^${walkers} of`));
  const keeper = async () => (await page.textContent("#server")).match(/Server \d/)[0];
  const [first, player] = [await keeper(), await page.evaluateHandle(ownPlayer)];
  // A late server's walkers can leave the screen for a while, so only the player must stay throughout.
  const assertKept = async () => {
    await until("each walker is on screen once", async () => {
      const looks = await page.evaluate(looksOfWalkers);
      return looks.length === walkers && new Set(looks).size === walkers;
    });
    const now = await page.evaluateHandle(ownPlayer);
    assert.ok(await player.evaluate((was, is) => was !== undefined && was === is, now), "the player was respawned");
  };

  await page.keyboard.down("KeyW");
  await shows(page, "#crossings", /^1 crossing$/);
  await page.keyboard.up("KeyW");
  const second = await keeper();
  assert.notEqual(second, first);
  await assertKept();
  await shows(page, "#inspector[href='regions/2/inspect']", /Inspector/);

  process.kill(world.processOf(second), "SIGKILL");
  await until("another server has the player", async () => (await keeper()) !== second);
  await shows(page, "#interruptions", /^Interrupted/);
  await set(page, "#name", "Eve again");
  await shows(page, "#ranking", /Eve again/);
  await assertKept();
});

/** Runs in the page. A value is the same object for as long as its entity stays on screen. */
function ownPlayer() {
  return globalThis.game.client.view("Player").owned()[0]?.[1];
}

/** Runs in the page. In a small crowd, no two look alike. */
function looksOfWalkers() {
  return Array.from(globalThis.game.client.view("Walker").all(), ([, walker]) => walker.Look);
}
