import "./style.css";
import { type Client, connect, DisconnectError, RefusedError } from "afterimage";
import { byId, messageOf, say, sleep } from "../shared/page.ts";
import { Game } from "./game.ts";
import { Line } from "./line.ts";
import { foldPanel, readChoices } from "./panel.ts";
import type { Demo } from "./rules.ts";

const figuresMs = 250;
const tickMs = 50;
const [retryMs, maxTries] = [500, 60];
const longestFrameSeconds = 0.1;

/** A world of several servers refuses joins while it recovers from the loss of one. */
async function dial(line: Line): Promise<Client<Demo>> {
  for (let tries = 1; ; tries++, await sleep(retryMs)) {
    try {
      return await connect<Demo>(location.origin, { wrap: (conn) => line.wrap(conn) });
    } catch (error) {
      if (!(error instanceof RefusedError) || error.status !== 503 || tries === maxTries) throw error;
      say("news", `Joining: ${error.reason}…`);
    }
  }
}

async function join(): Promise<Game> {
  const line = new Line(readChoices().network);
  const client = await dial(line);
  addEventListener("pagehide", () => client.close());
  for (; ; await sleep(tickMs)) {
    client.update();
    const field = client.view("Field").single();
    if (field) return new Game(client, line, field);
  }
}

/** Runs until the connection ends, and throws the reason. */
function play(game: Game): Promise<unknown> {
  let drawnAt = performance.now();
  let ended = false;
  const frame = () => {
    const now = performance.now();
    game.update();
    game.draw(Math.min((now - drawnAt) / 1000, longestFrameSeconds));
    drawnAt = now;
  };
  // A hidden tab gets no frames and a weak graphics card few, but packets must still be acknowledged.
  const keepUp = () => performance.now() - drawnAt > tickMs && game.update();
  const repeat = async (action: () => unknown, pause: () => Promise<unknown>) => {
    for (; !ended; await pause()) action();
  };
  return Promise.all([
    repeat(frame, () => new Promise(requestAnimationFrame)),
    repeat(keepUp, () => sleep(tickMs)),
    repeat(game.showFigures.bind(game), () => sleep(figuresMs)),
  ]).finally(() => {
    ended = true;
  });
}

async function isServed(): Promise<boolean> {
  const response = await fetch(".", { method: "HEAD", cache: "no-store" }).catch(() => undefined);
  return response?.ok ?? false;
}

/** Says why the game has ended. If the demo stops, the page joins its next run. */
async function awaitNextRun(error: unknown): Promise<void> {
  const told = error instanceof DisconnectError || error instanceof RefusedError;
  document.body.classList.add("stale", "ended");
  byId("again", HTMLElement).hidden = false;
  say("news", told ? `The server says: ${error.reason}.` : `The game has stopped: ${messageOf(error)}.`);
  while (await isServed()) await sleep(retryMs);
  byId("again", HTMLElement).hidden = true;
  say("news", "The demo has stopped. This page will join again when it runs.");
  while (!(await isServed())) await sleep(2 * retryMs);
  location.reload();
}

foldPanel();
// The Back button brings the page back as it was, with its connection closed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
try {
  const game = await join();
  Object.assign(globalThis, { game }); // for the console, and the tests
  await play(game);
} catch (error) {
  console.error(error);
  await awaitNextRun(error);
}
