// The demo and the inspector as a newcomer uses them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, test } from "node:test";
import { desktop, Harness, phone, photograph, set, shows, until } from "./harness.mjs";

const demo = new Harness();
before(() => demo.start());
after(() => demo.stop());

const own = (page) => page.evaluate(() => structuredClone(globalThis.game?.client.view("Player").owned()[0]?.[1]));
const visible = (page, selector) => page.locator(selector).first().isVisible();
const boxOf = (page, selector) =>
  page.locator(selector).evaluate((element) => element.getBoundingClientRect().toJSON());

/** Playwright's own click waits for frames, which are slow here. */
async function middleOf(page, selector) {
  const { x, y, width, height } = await boxOf(page, selector);
  return [x + width / 2, y + height / 2];
}

async function assertApart(page, ...selectors) {
  const boxes = await Promise.all(selectors.map((selector) => boxOf(page, selector)));
  for (const [i, a] of boxes.entries()) {
    assert.ok(a.width > 0 && a.left >= 0 && a.right <= page.viewportSize().width, `${selectors[i]} is not on screen`);
    for (const [j, b] of boxes.slice(0, i).entries()) {
      const apart = a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
      assert.ok(apart, `${selectors[i]} overlaps ${selectors[j]}`);
    }
  }
}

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
  const page = await demo.join(t, "Flo", undefined, undefined, phone);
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
  assert.equal(await shots(), 0);
  await page.touchscreen.tap(200, 400);
  await until("a tap shoots", shots);
  await photograph(page, "demo-phone");

  assert.ok(!(await visible(page, "#latency")));
  await page.touchscreen.tap(...(await middleOf(page, "#fold")));
  await until("the panel opens", () => visible(page, "#latency"));
  await photograph(page, "demo-phone-panel");
});

test("the panel gives the keys back, and the meter tells a limit from a saving", async (t) => {
  const page = await demo.join(t, "Gus", undefined, undefined, desktop);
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

test("both pages say when the server is silent, and the demo joins its next run", async (t) => {
  // The system hands out higher ports, so nothing takes this one between the two runs.
  const port = String(20_000 + (process.pid % 10_000));
  const first = await demo.serve("--walkers", "10", "--port", port);
  const page = await demo.join(t, "Hal", undefined, first.url);
  const inspector = await demo.open(t, desktop);
  await inspector.goto(`${first.url}/inspect/`);
  await shows(inspector, "#clients", /Hal/);

  first.program.kill("SIGKILL");
  await once(first.program, "exit");
  await shows(page, "#news", /^The server has been silent for \d+ s/);
  await shows(inspector, "#fault", /does not answer.*figures are from \d\d:/);
  assert.ok(await inspector.locator("main").evaluate((main) => getComputedStyle(main).opacity < 0.5));
  await photograph(inspector, "inspector-stale");
  await shows(page, "#news", /^The demo has stopped\. This page will join again when it runs\.$/);

  const reloaded = page.waitForEvent("load");
  await demo.serve("--walkers", "11", "--port", port);
  await reloaded;
  await shows(page, "#seen", /of 11 in view/);
  await shows(inspector, "#fault", /^$/);

  // The browser that Playwright drives keeps no page for its Back button.
  const restored = page.waitForEvent("load");
  await page.evaluate(() => setTimeout(() => dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true }))));
  await restored;
  await until("the page has joined again", () => own(page));
});

test("the inspector works by keyboard, and leads from region to region", async (t) => {
  const world = await demo.serve("--servers", "3", "--walkers", "40");
  const name = "Ivy of the north";
  const page = await demo.join(t, name, undefined, world.url);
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
  assert.ok(
    await ivy.evaluate(({ parentElement: cell }) => cell.scrollWidth <= cell.clientWidth),
    "the name is cut off",
  );
  await assertApart(inspector, "#legend", "#map", "#hint", "aside");

  await until("an entity of another region is picked", async () => {
    await inspector.press("#map", "ArrowLeft");
    await inspector.press("#map", "Enter");
    return /Region 0 keeps it/.test(await inspector.textContent("#keeper"));
  });
  await photograph(inspector, "inspector-desktop");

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
  await photograph(inspector, "inspector-phone");
});
