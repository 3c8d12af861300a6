// The demo and the inspector as a newcomer uses them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, test } from "node:test";
import { desktop, Harness, phone, photograph, set, shows, until } from "./harness.mjs";
import { assertApart, assertReadable, middleOf, visible } from "./layout.mjs";

const demo = new Harness();
before(() => demo.start());
after(() => demo.stop());

const own = (page) => page.evaluate(() => structuredClone(globalThis.game?.client.view("Player").owned()[0]?.[1]));
const cameraOf = (page) =>
  page.evaluate(() => ({ distance: globalThis.game.camera.distance, heading: globalThis.game.camera.heading }));

/** Runs a check at both sizes, side by side. */
const atBothSizes = (check) =>
  Promise.all(Object.entries({ desktop, phone }).map(([size, device]) => check(device, size)));

/** Returns a function that tells how many shots the page has asked for since. */
async function countShots(page) {
  await page.evaluate(() => {
    const outbox = globalThis.game.client.outbox("Stick");
    const setInput = outbox.set.bind(outbox);
    globalThis.shots = 0;
    outbox.set = (stick) => {
      globalThis.shots += stick.Fire;
      setInput(stick);
    };
  });
  return () => page.evaluate(() => globalThis.shots);
}

test("on a phone, the demo can be read, folded and played by touch", async (t) => {
  const page = await demo.join(t, "Flo", { device: phone });
  await shows(page, "#rate", /kB\/s/);
  await assertApart(page, "#panel", "#meter", "#scores", "#stick", "#gestures");
  const smallest = await page.evaluate(() => {
    const shown = [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && e.textContent.trim());
    return Math.min(...shown.map((e) => Number.parseFloat(getComputedStyle(e).fontSize) * e.currentCSSZoom));
  });
  assert.ok(smallest >= 12, `some text is ${smallest} px high`);

  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...points) =>
    screen.send("Input.dispatchTouchEvent", { type, touchPoints: points.map(([x, y], id) => ({ x, y, id })) });
  const [x, y] = await middleOf(page, "#stick");
  const walk = async () => {
    const from = (await own(page)).Pos;
    await touch("touchStart", [x, y - 50]);
    const to = await until("the player walks", async () => {
      const { Pos } = await own(page);
      return Math.hypot(Pos.x - from.x, Pos.z - from.z) > 2 && Pos;
    });
    await touch("touchEnd");
    return to.z - from.z;
  };
  const shots = await countShots(page);
  assert.ok(Math.abs(await walk()) < 0.1, "the stick does not lead straight ahead");
  await touch("touchStart", [50, 400]);
  await touch("touchMove", [350, 400]);
  await touch("touchEnd");
  assert.ok((await walk()) > 0.1, "a drag has not turned the view");

  const { distance, heading } = await cameraOf(page);
  const pinch = async (from, to) => {
    await touch("touchStart", [195 - from, 400], [195 + from, 400]);
    await touch("touchMove", [195 - to, 400], [195 + to, 400]);
    await touch("touchEnd");
  };
  const zoomsTo = (times) =>
    until(`the camera is ${times} times as far`, async () => {
      return Math.abs((await cameraOf(page)).distance / distance - times) < 0.01;
    });
  await pinch(150, 50);
  await zoomsTo(3);
  await pinch(50, 100);
  await zoomsTo(1.5);
  assert.equal((await cameraOf(page)).heading, heading, "a pinch has turned the view");
  assert.equal(await page.evaluate(() => visualViewport.scale), 1, "a pinch has zoomed the page");
  assert.equal(await shots(), 0);
  await page.touchscreen.tap(200, 400);
  await until("a tap shoots", shots);
  await photograph(page, "demo-phone");

  assert.ok(!(await visible(page, "#latency")));
  await page.touchscreen.tap(...(await middleOf(page, "#fold")));
  await until("the panel opens", () => visible(page, "#latency"));
  await photograph(page, "demo-phone-panel");
  await page.touchscreen.tap(...(await middleOf(page, "#fold")));
  await until("the panel folds", async () => !(await visible(page, "#latency")));
});

test("on a low laptop or a tablet, the open panel keeps clear of the hints and the stick", async (t) => {
  const viewport = { width: 1024, height: 541 };
  for (const [device, ...others] of [
    [desktop, "#keys"],
    [phone, "#stick", "#gestures"],
  ]) {
    const page = await demo.join(t, "Lou", { device: { ...device, viewport } });
    assert.ok(await visible(page, "#latency"));
    await assertApart(page, "#panel", "#meter", "#scores", ...others);
    await page.close();
  }
});

test("the panel gives the keys back, and the meter tells a limit from a saving", async (t) => {
  const page = await demo.join(t, "Gus", { device: desktop });
  const shots = await countShots(page);
  const focused = () => page.evaluate(() => document.activeElement.id);
  await page.mouse.click(...(await middleOf(page, "#radius")));
  await until("the switch lets go", async () => (await page.isChecked("#radius")) && !(await focused()));
  await page.keyboard.press("Space");
  await until("Space shoots", shots);
  assert.ok(await page.isChecked("#radius"));

  await page.mouse.click(...(await middleOf(page, "#name")));
  await page.keyboard.type(" w");
  assert.equal(await focused(), "name");
  await page.keyboard.press("Enter");
  assert.equal(await focused(), "");

  await set(page, "#budget", "250");
  await shows(page, "#rate", /^Limited to 0\.25 kB\/s, your budget/);
  await shows(page, "#ratio", /^limited$/);
  await photograph(page, "demo-desktop");
  await set(page, "#budget", "8250");
  await shows(page, "#ratio", /^1 : \d+$/);

  await page.setViewportSize({ width: 700, height: 500 });
  await page.mouse.click(...(await middleOf(page, "#fold")));
  await until("the panel folds", async () => !(await visible(page, "#latency")));
  await assertApart(page, "#panel", "#meter", "#scores", "#keys");
  await photograph(page, "demo-narrow");
});

test("when rising latency limits the client, the meter shows the rate in force and no saving", (t) =>
  atBothSizes(async (device, size) => {
    const page = await demo.join(t, size, { device });
    // The limit may last for only a second.
    const limits = await page.evaluateHandle(() => {
      const [limits, rate, ratio] = [[], document.getElementById("rate"), document.getElementById("ratio")];
      const note = () => rate.textContent.startsWith("Limited") && limits.push([rate.textContent, ratio.textContent]);
      new MutationObserver(note).observe(rate, { childList: true });
      return limits;
    });
    const isLimited = () => limits.evaluate((list) => list.length > 0);
    const roundTrip = () => page.evaluate(() => globalThis.game.client.stats().roundTrip);
    await until("a drag of the slider limits the client", async () => {
      await set(page, "#latency", "0");
      await until("the latency has gone", async () => (await roundTrip()) < 450);
      await limits.evaluate((list) => list.splice(0));
      await set(page, "#latency", "600");
      const meters = await page.evaluateHandle(collectMessages, "Meter");
      await until("the meter has had time", async () => (await isLimited()) || meters.evaluate((m) => m.length > 12));
      return isLimited();
    });
    await photograph(page, `demo-${size}-latency`);
    await assertReadable(page, "#rate");
    for (const [rate, ratio] of await limits.jsonValue()) {
      const [, kilobytes] = rate.match(/^Limited to ([\d.]+) kB\/s, as the link seems slow$/) ?? [];
      assert.ok(kilobytes < 20, `"${rate}" would not hold back a crowd of 100`);
      assert.equal(ratio, "limited");
    }
    await shows(page, "#ratio", /^1 : \d+$/);
  }));

/** Runs in the page. It returns a list that fills with the messages of a type. */
function collectMessages(type) {
  const [{ client }, messages] = [globalThis.game, []];
  const update = client.update.bind(client);
  client.update = () => {
    update();
    messages.push(...client.heard(type));
  };
  return messages;
}

test("a click or a tap on a bot knocks it down", async (t) => {
  const { url } = await demo.serve("--walkers", "1"); // on a field so small that the bots are near
  for (const device of [desktop, phone]) {
    const page = await demo.join(t, "Jo", { url, device });
    const victims = await page.evaluateHandle(collectVictims);
    await until("a bot that the player has hit is down", async () => {
      const at = await page.evaluate(placeOfBot);
      if (at) await (device.hasTouch ? page.touchscreen.tap(...at) : page.mouse.click(...at));
      return victims.evaluate((list) => list.some((victim) => victim.Bot && victim.Fallen));
    });
    await shows(page, "#ranking .own", /^Jo[1-9]/);
    await page.close();
  }
});

/** Runs in the page. It returns a list that fills with whoever is nearest to each of the player's hits. */
function collectVictims() {
  const [{ client }, victims] = [globalThis.game, []];
  const update = client.update.bind(client);
  client.update = () => {
    update();
    const figures = ["Player", "Walker"].flatMap((type) =>
      client
        .view(type)
        .all()
        .map(([, figure]) => figure),
    );
    for (const { By, To, Hit } of client.heard("Shot")) {
      const gap = ({ Pos }) => Math.hypot(Pos.x - To.x, Pos.z - To.z);
      if (Hit && By === client.view("Player").owned()[0][0]) victims.push(figures.sort((a, b) => gap(a) - gap(b))[0]);
    }
  };
  return victims;
}

/** Runs in the page. It returns where the chest of a standing bot is on screen, if one is in plain sight. */
function placeOfBot() {
  const { game } = globalThis;
  const places = game
    .drawnPlayers()
    .filter((player) => player.Bot && !player.Fallen)
    .map(({ Pos }) => game.camera.project({ ...Pos, y: Pos.y + 1 }))
    .map(({ x, y }) => [((1 + x) * innerWidth) / 2, ((1 - y) * innerHeight) / 2]);
  return places.find((at) => at.every(Number.isFinite) && document.elementFromPoint(...at)?.id === "world");
}

test("the Back button rejoins", (t) =>
  atBothSizes(async (device, size) => {
    const prepare = (page) =>
      page.addInitScript(() => addEventListener("pageshow", (e) => e.persisted && sessionStorage.setItem("kept", "1")));
    const page = await demo.join(t, `Back ${size}`, { device, prepare });
    const ask = (question) => page.evaluate(question).catch(() => false); // which fails while a page is being replaced
    // A browser may drop a page that it has kept. Going back then loads it afresh, which is the easy case.
    await until("the browser has brought back a page that it kept", async () => {
      await page.evaluate("globalThis.hasLeft = true");
      await page.goto(`${demo.url}/inspect`);
      await page.goBack({ waitUntil: "commit" });
      await until("the page has joined again", () =>
        ask(() => !globalThis.hasLeft && globalThis.game?.client.view("Player").owned().length === 1),
      );
      return ask(() => sessionStorage.getItem("kept"));
    });
    assert.equal(await page.textContent("#news"), "");
  }));

test("both pages say when the server is silent, and the demo joins its next run", async (t) => {
  // The system hands out higher ports, so nothing takes this one between the two runs.
  const port = String(20_000 + (process.pid % 10_000));
  const { url, program } = await demo.serve("--walkers", "10", "--port", port);
  const tabs = await atBothSizes(async (device, size) => {
    // With the date fixed, timers still run, and can be paused at that date whenever the test gets to it.
    const page = await demo.join(t, `Hal ${size}`, { url, device, prepare: (tab) => tab.clock.setFixedTime(0) });
    const inspector = await demo.open(t, device);
    await inspector.goto(`${url}/inspect/`);
    await shows(inspector, "#clients", /Hal/);
    return { page, inspector, size };
  });
  const inEachTab = (check) => Promise.all(tabs.map(check));

  await inEachTab(({ page }) => page.clock.pauseAt(0));
  program.kill("SIGKILL");
  await once(program, "exit");
  await inEachTab(async ({ page, inspector, size }) => {
    await runUntilSilentFor(page, 3000);
    assert.match(await page.textContent("#news"), /^The server has been silent for \d+ s\. Trying to reach it…$/);
    await page.clock.resume();
    await assertReadable(page, "#notice");
    await photograph(page, `demo-${size}-silent`);
    await shows(inspector, "#fault", /does not answer.*figures are from \d\d:/);
    await assertReadable(inspector, "#fault");
    assert.ok(await inspector.locator("main").evaluate((main) => getComputedStyle(main).opacity < 0.5));
    await photograph(inspector, `inspector-${size}-stale`);
    await shows(page, "#news", /^The demo has stopped\. This page will join again when it runs\.$/);
    await assertReadable(page, "#notice");
  });

  const reloaded = inEachTab(({ page }) => page.waitForEvent("load"));
  await demo.serve("--walkers", "11", "--port", port);
  await reloaded;
  await inEachTab(async ({ page, inspector }) => {
    await shows(page, "#seen", /of 11 in view/);
    await shows(inspector, "#fault", /^$/);
  });
});

/** Moves a page's paused clock on, until that long has passed on it since the last packet. */
async function runUntilSilentFor(page, ms) {
  const stepMs = 250;
  const received = () => page.evaluate(() => globalThis.game.client.stats().bytesReceived);
  for (let silentMs = 0, bytes = await received(); silentMs < ms; ) {
    const before = bytes;
    await page.clock.runFor(stepMs);
    bytes = await received();
    silentMs = stepMs + (bytes === before ? silentMs : 0);
  }
}

test("Tab reaches all of the inspector, which keeps its selection when that client leaves", (t) =>
  atBothSizes(async (device, size) => {
    const name = `Kit ${size}`;
    const page = await demo.join(t, name);
    const inspector = await demo.open(t, device);
    await inspector.goto(`${demo.url}/inspect`);
    await shows(inspector, "#clients", new RegExp(name));
    const tabTo = (selector, text = "") =>
      until(`Tab reaches ${selector}`, async () => {
        await inspector.keyboard.press("Tab");
        return (await inspector.locator(`${selector}:focus`, { hasText: text }).count()) > 0;
      });
    await tabTo("#map");
    await tabTo("#entity");
    await tabTo("#legend button", "Field");
    await inspector.keyboard.press("Enter");
    await until(`${name} is selected`, async () => {
      await tabTo("#clients button", name);
      await inspector.keyboard.press("Enter");
      return (await inspector.locator("#clients .selected", { hasText: name }).count()) > 0;
    });
    await shows(inspector, "#answer", /^Sees this Field/);
    await assertApart(inspector, "#total", "#step", "#ticks");

    // The two counts differ only for moments, so the test raises one in each reading.
    await shows(inspector, "thead", /In viewHeld/);
    await inspector.route("**/*part=reading*", async (route) => {
      const json = await (await route.fetch()).json();
      for (const client of json.clients) Object.assign(client, { inView: client.inView + 1000 });
      await route.fulfill({ json });
    });
    await shows(inspector, "#clients .selected td:nth-last-child(2)", /^1,\d{3}$/);
    await shows(inspector, "#clients .selected td:last-child", /^[1-9]\d{1,2}$/);
    await assertReadable(inspector, ".scroll");
    await inspector.unrouteAll({ behavior: "wait" });

    await page.evaluate(() => globalThis.game.client.close());
    await shows(inspector, "#gone", new RegExp(`^${name} is not here any more\\.$`));
    assert.equal(await inspector.locator("#clients .selected").count(), 0);
  }));

test("the inspector works by keyboard, and leads from region to region", async (t) => {
  const world = await demo.serve("--servers", "3", "--walkers", "40");
  const name = "Ivy of the north";
  const page = await demo.join(t, name, { url: world.url });
  const inspector = await demo.open(t, desktop);
  await inspector.goto(`${world.url}/inspect`);
  await shows(inspector, "#regions [aria-current]", /^Region 1$/);
  const ivy = inspector.locator("#clients button", { hasText: name });
  // A bot that comes or goes may take the row between the focus and the key.
  await until("Ivy is selected", async () => {
    await ivy.press("Enter");
    return (await ivy.getAttribute("aria-pressed")) === "true";
  });
  await shows(inspector, "#clients .selected td:last-child", /^[1-9]\d$/);
  await assertReadable(inspector, "#clients .selected .name");
  await assertApart(inspector, "#legend", "#map", "#hint", "aside");

  const link = await until("an entity of another region is picked", async () => {
    await inspector.press("#map", "ArrowLeft");
    await inspector.press("#map", "Enter");
    return inspector.$eval(
      "#keeper",
      (keeper) => /Region 0 keeps it/.test(keeper.textContent) && keeper.firstChild.href,
    );
  });
  await photograph(inspector, "inspector-desktop");
  assert.doesNotMatch(await inspector.textContent("#answer"), /destroyed/);
  const other = await demo.open(t, phone);
  await other.goto(link);
  await shows(other, "#regions [aria-current]", /^Region 0$/);
  assert.match(await other.inputValue("#entity"), /^\d+$/);
  await other.close();

  await set(page, "#budget", "250");
  const started = await page.textContent("#server");
  await page.keyboard.down("KeyW");
  await shows(inspector, "#gone", /^Ivy of the north has crossed to Region 2\.$/);
  await page.keyboard.up("KeyW");
  await shows(page, "#inspector[href='regions/2/inspect']", /Inspector/);
  assert.notEqual(await page.textContent("#server"), started);

  await inspector.press("#gone a", "Enter");
  await shows(inspector, "#regions [aria-current]", /^Region 2$/);
  await shows(inspector, "#clients .selected", /Ivy of the north/);
  await inspector.setViewportSize(phone.viewport);
  await assertApart(inspector, "#legend", "#map", "#hint", "aside");
  await assertReadable(inspector, "#clients .selected .name");
  await photograph(inspector, "inspector-phone");
});
