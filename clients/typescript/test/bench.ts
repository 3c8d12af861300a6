// Times a client that is sent 2,000 moving entities 30 times a second, and draws 60. The packets come from a real
// server first, so that the timing has the processor to itself.

import { Match, Player } from "./match.js";
import { buildServer } from "./server.js";

const SECONDS = 10;
const FRAME_MS = 1000 / 60;

buildServer();
const match = await Match.start();
match.order("crowd");
await match.run(5 + SECONDS);
match.stop();

console.log("timing");
const player = new Player(match.player.welcome);
const walkers = player.client.view("Walker");
const times: number[] = [];
let moved = 0;
let warm = process.cpuUsage();
for (let now = FRAME_MS, next = 0; now < match.now; now += FRAME_MS) {
  const start = performance.now();
  while (next < match.received.length && match.received[next].at <= now) player.receive(match.received[next++]);
  player.update(now);
  const batch = walkers.moved();
  if (now < match.now - 1000 * SECONDS) {
    warm = process.cpuUsage();
    continue;
  }
  times.push(performance.now() - start);
  moved += batch.length;
}

const { user, system } = process.cpuUsage(warm);
times.sort((a, b) => a - b);
const mean = times.reduce((a, b) => a + b) / times.length;
const at = (share: number): string => times[Math.floor(share * times.length)].toFixed(2);
console.log(`${Math.round(moved / times.length)} of ${walkers.size} entities moved in each of ${times.length} frames`);
console.log(`ms a frame: mean ${mean.toFixed(2)}, median ${at(0.5)}, 90% ${at(0.9)}, 99% ${at(0.99)}`);
console.log(`processor ms a frame, on all threads: ${((user + system) / 1000 / times.length).toFixed(2)}`);
