import "./style.css";
import { type Client, connect, RefusedError } from "afterimage";
import { messageOf, say, sleep } from "../shared/page.ts";
import { Game } from "./game.ts";
import { Line } from "./line.ts";
import { readChoices } from "./panel.ts";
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
      say("notice", `Joining: ${error.reason}…`);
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
  const frame = () => {
    const now = performance.now();
    game.update();
    game.draw(Math.min((now - drawnAt) / 1000, longestFrameSeconds));
    drawnAt = now;
  };
  // A hidden tab gets no frames and a weak graphics card few, but packets must still be acknowledged.
  const keepUp = () => performance.now() - drawnAt > tickMs && game.update();
  return Promise.all([
    repeat(frame, () => new Promise(requestAnimationFrame)),
    repeat(keepUp, () => sleep(tickMs)),
    repeat(game.showFigures.bind(game), () => sleep(figuresMs)),
  ]);
}

async function repeat(action: () => unknown, pause: () => Promise<unknown>): Promise<never> {
  for (; ; await pause()) action();
}

try {
  const game = await join();
  Object.assign(globalThis, { game }); // for the console, and the tests
  say("notice", "");
  await play(game);
} catch (error) {
  console.error(error);
  say("notice", `The game has stopped: ${messageOf(error)}. Reload the page to join again.`);
}
