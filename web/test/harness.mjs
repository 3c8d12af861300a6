import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** Only a test that fails waits this long. */
const patienceMs = 120_000;

const small = { viewport: { width: 480, height: 320 } };
export const desktop = { viewport: { width: 1100, height: 700 } };
export const phone = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

/** Saves a picture of a page, if SCREENSHOTS names a folder. */
export async function photograph(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

export const shows = (page, selector, pattern) =>
  until(`${selector} shows ${pattern}`, async () => pattern.test(await page.textContent(selector)));

/** Polls until the condition gives something truthy, and returns that. */
export async function until(what, condition) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(50)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** Returns the path of the program that an environment variable names, or else of one with a usual name. */
export function findProgram(variable, ...usual) {
  const names = process.env[variable] ? [process.env[variable]] : usual;
  const folders = [...process.env.PATH.split(delimiter), ""];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on the PATH: install it, or set ${variable}`);
  return found;
}

/** A demo with a small crowd, and a browser. */
export class Harness {
  url;
  #folder = mkdtempSync(join(tmpdir(), "afterimage-"));
  #programs = [];
  #browser;

  async start() {
    const cwd = join(import.meta.dirname, "../..");
    execFileSync("go", ["build", "-o", this.#folder, "./cmd/afterimage", "./web/test/witness"], { cwd });
    this.url = (await this.serve("--walkers", "100")).url;
    const args = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-accelerated-2d-canvas"];
    const ignoreDefaultArgs = ["--disable-back-forward-cache"];
    this.#browser = await chromium.launch({
      executablePath: findProgram("CHROMIUM", "chromium"),
      args,
      ignoreDefaultArgs,
    });
  }

  /** Starts a demo, and returns its URL and a function that gives the process id of one of its servers. */
  async serve(...flags) {
    let output = "";
    this.#run("afterimage", "demo", "--duration", "20m", ...flags).on("line", (line) => {
      output += `${line}\n`;
    });
    const program = this.#programs.at(-1);
    const [url] = await until("the demo prints its URL", () => output.match(/http:\S+/));
    return { url, program, processOf: (server) => Number(output.match(`${server} is process (\\d+)`)[1]) };
  }

  async stop() {
    await this.#browser?.close();
    for (const program of this.#programs) program.kill();
    rmSync(this.#folder, { recursive: true });
  }

  #run(name, ...args) {
    const program = spawn(join(this.#folder, name), args, { stdio: ["ignore", "pipe", "inherit"] });
    this.#programs.push(program);
    return createInterface(program.stdout);
  }

  /** Starts a Go client, and returns a function that gives the players that it draws. */
  witness() {
    let latest = "[]";
    this.#run("witness", this.url).on("line", (line) => {
      latest = line;
    });
    return () => JSON.parse(latest).map(({ Name, Pos }) => ({ name: Name, x: Pos.X, z: Pos.Z }));
  }

  /** Opens a tab that closes with the test. Any error on the page fails the test. */
  async open(t, device = small) {
    const page = await this.#browser.newPage(device);
    const errors = [];
    page.setDefaultTimeout(patienceMs);
    page.on("pageerror", (error) => errors.push(error));
    t.after(async () => {
      await page.close();
      if (errors.length > 0) throw errors[0];
    });
    return page;
  }

  /** Joins the game. `edit` may change each reply of the join route, and `prepare` the tab before it loads. */
  async join(t, name, { edit = () => {}, prepare = () => {}, url = this.url, device = small } = {}) {
    const page = await this.open(t, device);
    await prepare(page);
    await page.route("**/join", async (route) => {
      const response = await route.fetch().catch(() => undefined);
      if (!response) return route.abort(); // the server has gone
      const json = await response.json();
      if (response.ok()) edit(json);
      await route.fulfill({ response, json });
    });
    await page.addInitScript(() => {
      globalThis.requestAnimationFrame = (frame) => setTimeout(frame, 1000); // software WebGL would take every core
    });
    await page.goto(url);
    await set(page, "#name", name);
    await until(`${name} is in the game`, async () => (await playersOn(page)).some((p) => p.name === name));
    return page;
  }
}

/** Changes a control as a user would, without waiting for frames, which are slow with no graphics card. */
export function set(page, selector, value) {
  const change = (input, to) => {
    input[typeof to === "boolean" ? "checked" : "value"] = to;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return page.locator(selector).evaluate(change, value);
}

/** The players as a page draws them. */
export const playersOn = (page) =>
  page.evaluate(() => {
    if (document.body.classList.contains("ended")) throw new Error(document.getElementById("news").textContent);
    return globalThis.game?.drawnPlayers().map(({ Name, Pos }) => ({ name: Name, x: Pos.x, z: Pos.z })) ?? [];
  });
