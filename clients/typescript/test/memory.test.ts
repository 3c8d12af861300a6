import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { StoredBlob } from "../src/client/replica/blob.js";
import { same } from "../src/common/util.js";
import { Match, seeded } from "./match.js";

const TILES = 250_000;

setFlagsFromString("--expose-gc");
const collect: () => void = runInNewContext("gc");

/** Returns the live byte arrays, in copies of a packed board. */
function liveBoards(): number {
  collect();
  collect(); // which waits for the first to free its buffers
  return process.memoryUsage().arrayBuffers / (2 * TILES);
}

test("a large slice with one change in each tick takes a few copies", async () => {
  const match = await Match.start({ link: { roundTrip: 100, jitter: 10, loss: 0.01 } });
  onTestFinished(() => match.stop());
  const boards = match.client.view("Board");
  await match.run(1);
  const before = liveBoards();
  match.order("large board");
  for (let seconds = 0; seconds < 4; seconds++) {
    await match.run(1);
    expect(liveBoards() - before).toBeLessThan(6);
  }

  // The tiles that the server changed up to the tick on screen, and no others.
  const [[, { Tiles }]] = boards.all();
  const changed = Tiles.flatMap((tile, i) => (tile ? [i] : []));
  const isRunFrom = (first: number): boolean => changed.every((_, i) => Tiles[((first + i) * 7919) % TILES] === 1);
  expect(changed.length).toBeGreaterThan(90);
  expect(Array.from({ length: 60 }, (_, tick) => tick).some(isRunFrom)).toBe(true);
});

test("every version of a blob keeps its content", () => {
  const random = seeded(1);
  const data: number[] = new Array(1044).fill(0);
  const versions = [{ blob: new StoredBlob(Uint8Array.from(data)), content: Uint8Array.from(data) }];
  for (let n = 0; n < 200; n++) {
    const at = Math.floor(random() * (data.length - 8));
    const edit = Math.floor(random() * 8);
    if (edit === 0) data.splice(at, 0, 1, 2, 3);
    else if (edit === 1) data.splice(at, 8);
    else if (edit > 2) data[at]++;
    const former = versions[n].blob;
    versions.push({ blob: former.next(Uint8Array.from(data)), content: Uint8Array.from(data) });
    former.cache(false);
    const newest = versions[n + 1];
    const wrong = versions.findIndex(
      ({ blob, content }) => !blob.holds(content) || blob.equals(newest.blob) !== same(content, newest.content),
    );
    expect(wrong).toBe(-1);
  }
});
