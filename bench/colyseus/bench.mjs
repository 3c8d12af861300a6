// "crowd" benchmark for @colyseus/schema: one Encoder, one StateView per client, no sockets.
//
//   npm install && node bench.mjs --entities 1000 --clients 100 --ticks 200
//
// Other flags: --warmup N (untimed ticks, default 40), --seed N, --pos q16|f32.
// Prints one JSON line; exits 1 if a decoding client disagrees with the simulation.
// Times are process CPU (user + system, GC threads included), simulation excluded.

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import v8 from "node:v8";
import vm from "node:vm";
import { Encoder, Reflection, StateView, schema, t } from "@colyseus/schema";

// ---- Workload ---------------------------------------------------------------

const HZ = 20,
  RADIUS = 100,
  TAU = 2 * Math.PI;
const IDLE = 0,
  WALK = 1,
  RUN = 2;

function mulberry32(a) {
  return () => {
    a = (a + 0x6d2b79f5) | 0;
    let x = Math.imul(a ^ (a >>> 15), a | 1);
    x ^= x + Math.imul(x ^ (x >>> 7), x | 61);
    return ((x ^ (x >>> 14)) >>> 0) / 2 ** 32;
  };
}

const terrain = (x, z) => 5 + 3 * Math.sin(x / 40) * Math.cos(z / 50);
const angleDiff = (a, b) => a - b - TAU * Math.floor((a - b) / TAU + 0.5);

class Crowd {
  constructor(n, seed) {
    this.n = n;
    this.side = Math.sqrt(n * 100); // 1 entity per 100 m^2
    this.rand = mulberry32(seed);
    for (const f of ["x", "y", "z", "yaw", "goalX", "goalZ", "speed"]) this[f] = new Float64Array(n);
    for (const f of ["health", "anim", "moved", "rest", "walked"]) this[f] = new Int32Array(n);
    for (let i = 0; i < n; i++) {
      this.x[i] = this.rand() * this.side;
      this.z[i] = this.rand() * this.side;
      this.y[i] = terrain(this.x[i], this.z[i]);
      this.yaw[i] = this.rand() * TAU;
      this.health[i] = 100;
      this.pickWaypoint(i);
    }
    for (let k = 0; k < 600; k++) this.step(); // reach the steady walk/rest mix
  }

  pickWaypoint(i) {
    let x, z;
    do {
      const r = 30 * Math.sqrt(this.rand()),
        a = TAU * this.rand();
      x = this.x[i] + r * Math.cos(a);
      z = this.z[i] + r * Math.sin(a);
    } while (x < 0 || z < 0 || x > this.side || z > this.side);
    this.goalX[i] = x;
    this.goalZ[i] = z;
    this.speed[i] = 1.5 + 4.5 * this.rand();
    this.anim[i] = this.speed[i] < 3.5 ? WALK : RUN;
    this.walked[i] = 0;
  }

  step() {
    const { x, y, z, yaw, side } = this,
      maxTurn = TAU / HZ;
    for (let i = 0; i < this.n; i++) {
      if (this.rand() < 0.01 / HZ) this.health[i] = (this.health[i] + 1 + Math.floor(this.rand() * 100)) % 101;
      this.moved[i] = 0;
      if (this.anim[i] === IDLE) {
        if (--this.rest[i] > 0) continue;
        this.pickWaypoint(i);
      }
      const dx = this.goalX[i] - x[i],
        dz = this.goalZ[i] - z[i];
      if (dx * dx + dz * dz < 1) {
        // arrived: rest for a third of the walk, on average
        this.anim[i] = IDLE;
        this.rest[i] = Math.ceil((this.walked[i] / 3) * (0.5 + this.rand()));
        continue;
      }
      const turn = Math.max(-maxTurn, Math.min(maxTurn, angleDiff(Math.atan2(dz, dx), yaw[i])));
      yaw[i] = (yaw[i] + turn + TAU) % TAU;
      const d = this.speed[i] / HZ;
      x[i] = Math.max(0, Math.min(side, x[i] + d * Math.cos(yaw[i])));
      z[i] = Math.max(0, Math.min(side, z[i] + d * Math.sin(yaw[i])));
      y[i] = terrain(x[i], z[i]);
      this.moved[i] = 1;
      this.walked[i]++;
    }
  }
}

// ---- Spatial interest (Colyseus has none of its own) ------------------------

const CELL = 20;

/** A uniform grid, rebuilt each tick by counting sort; a row of cells is one contiguous run. */
class Grid {
  constructor(world) {
    this.world = world;
    this.cols = Math.floor(world.side / CELL) + 1;
    this.start = new Int32Array(this.cols * this.cols + 2);
    this.cell = new Int32Array(world.n);
    this.id = new Int32Array(world.n);
    this.x = new Float64Array(world.n);
    this.z = new Float64Array(world.n);
  }

  rebuild() {
    const { world: w, start, cell, cols } = this;
    start.fill(0);
    for (let i = 0; i < w.n; i++) {
      cell[i] = ((w.z[i] / CELL) | 0) * cols + ((w.x[i] / CELL) | 0);
      start[cell[i] + 2]++;
    }
    for (let c = 2; c < start.length; c++) start[c] += start[c - 1];
    for (let i = 0; i < w.n; i++) {
      const k = start[cell[i] + 1]++;
      this.id[k] = i;
      this.x[k] = w.x[i];
      this.z[k] = w.z[i];
    }
  }

  /** Writes the ids within RADIUS of (px, pz) to `out`; returns how many. */
  query(px, pz, out) {
    const { start, cols, id, x, z } = this;
    const lo = (v) => Math.max(0, ((v - RADIUS) / CELL) | 0);
    const hi = (v) => Math.min(cols - 1, ((v + RADIUS) / CELL) | 0);
    const c0 = lo(px),
      c1 = hi(px);
    let n = 0;
    for (let r = lo(pz), r1 = hi(pz); r <= r1; r++) {
      for (let k = start[r * cols + c0], end = start[r * cols + c1 + 1]; k < end; k++) {
        const dx = x[k] - px,
          dz = z[k] - pz;
        if (dx * dx + dz * dz <= RADIUS * RADIUS) out[n++] = id[k];
      }
    }
    return n;
  }
}

/** Keeps each client's `visible` list and works out who `entered` and `left` this tick. */
class Interest {
  constructor(world) {
    this.world = world;
    this.grid = new Grid(world);
    this.found = new Int32Array(world.n);
    this.stamp = new Int32Array(world.n);
    this.epoch = 0;
  }

  update(clients) {
    const { world, grid, found, stamp } = this;
    grid.rebuild();
    for (const c of clients) {
      const was = ++this.epoch,
        is = ++this.epoch;
      const n = grid.query(world.x[c.follows], world.z[c.follows], found);
      const { visible, count } = c;
      c.entered = [];
      c.left = [];
      for (let k = 0; k < count; k++) stamp[visible[k]] = was;
      for (let k = 0; k < n; k++) {
        if (stamp[found[k]] !== was) c.entered.push(found[k]);
        stamp[found[k]] = is;
      }
      for (let k = 0; k < count; k++) if (stamp[visible[k]] === was) c.left.push(visible[k]);
      if (n > visible.length) c.visible = new Int32Array(n + 64);
      c.visible.set(found.subarray(0, n));
      c.count = n;
    }
  }
}

// ---- Options and state ------------------------------------------------------

const defaults = { entities: "1000", clients: "100", ticks: "200", warmup: "40", seed: "1", pos: "q16" };
const { values: args } = parseArgs({
  options: Object.fromEntries(Object.entries(defaults).map(([k, v]) => [k, { type: "string", default: v }])),
});
const [N, M, TICKS, WARMUP, SEED] = ["entities", "clients", "ticks", "warmup", "seed"].map((k) => Number(args[k]));
if (
  ![N, M, TICKS, WARMUP, SEED].every(Number.isInteger) ||
  M < 1 ||
  M > N ||
  TICKS < 1 ||
  !["q16", "f32"].includes(args.pos)
) {
  console.error("need integers with 1 <= clients <= entities and ticks >= 1, and --pos q16 or f32");
  process.exit(2);
}

const world = new Crowd(N, SEED);

// Fields are 8, 16 or 32 bits wide. 16 bits hold 1 cm steps up to 655 m; in a wider
// world the step grows (1.53 cm at 1 km). --pos f32 keeps x and z exact instead.
const span = Math.max(655.35, world.side);
const ground = () => (args.pos === "f32" ? t.float32() : t.quantized({ min: 0, max: span }));
const Entity = schema(
  {
    x: ground(),
    y: t.quantized({ min: 0, max: 655.35 }),
    z: ground(),
    yaw: t.angle({ bits: 8 }),
    health: t.uint8(),
    anim: t.uint8(),
  },
  "Entity",
);
const State = schema({ entities: t.map(Entity).view() }, "State");

Encoder.BUFFER_SIZE = 256 * 1024;
const state = new State();
const encoder = new Encoder(state);
const keyOf = (i) => i.toString(36);
const entities = Array.from({ length: N }, (_, i) => {
  const e = new Entity();
  state.entities.set(keyOf(i), e);
  return e;
});
const interest = new Interest(world);
const clients = Array.from({ length: M }, (_, i) => ({
  follows: i,
  view: new StateView(),
  visible: new Int32Array(0),
  count: 0,
  entered: [],
  left: [],
  packet: null,
  decoder: null,
}));
const checked = [...new Set([clients[0], clients[M >> 1], clients[M - 1]])];

// ---- One server tick, in four timed phases ----------------------------------

const phases = {
  // Colyseus detects changes in its setters, so the writes belong to its cost.
  track(all) {
    for (let i = 0; i < N; i++) {
      const e = entities[i];
      if (all || world.moved[i]) {
        e.x = world.x[i];
        e.y = world.y[i];
        e.z = world.z[i];
        e.yaw = world.yaw[i];
      }
      e.health = world.health[i];
      e.anim = world.anim[i];
    }
  },
  grid() {
    interest.update(clients);
  },
  view() {
    for (const c of clients) {
      for (const i of c.left) c.view.remove(entities[i]);
      for (const i of c.entered) c.view.add(entities[i]);
    }
  },
  encode() {
    const it = { offset: 0 };
    encoder.encode(it);
    const shared = it.offset;
    for (const c of clients) {
      it.offset = shared; // encodeView returns a copy, so the scratch space can be reused
      c.packet = encoder.encodeView(c.view, shared, it);
    }
    encoder.discardChanges();
  },
};

// ---- Verification: decode, then compare with the simulation by brute force --

const worst = { pos: 0, yaw: 0, mismatches: 0, compared: 0 };

function decodeAndCheck(c) {
  if (c.packet.length > 0) c.decoder.decode(c.packet);
  const got = c.decoder.state.entities;
  let expected = 0;
  for (let i = 0; i < N; i++) {
    const dx = world.x[i] - world.x[c.follows],
      dz = world.z[i] - world.z[c.follows];
    if (dx * dx + dz * dz > RADIUS * RADIUS) continue;
    expected++;
    worst.compared++;
    const e = got.get(keyOf(i));
    if (!e || e.health !== world.health[i] || e.anim !== world.anim[i]) {
      worst.mismatches++;
      continue;
    }
    worst.pos = Math.max(worst.pos, Math.abs(e.x - world.x[i]), Math.abs(e.y - world.y[i]), Math.abs(e.z - world.z[i]));
    worst.yaw = Math.max(worst.yaw, Math.abs(angleDiff(e.yaw, world.yaw[i])));
  }
  if (got.size !== expected) worst.mismatches++;
}

// ---- Run --------------------------------------------------------------------

const cpuMs = () => {
  const u = process.cpuUsage();
  return (u.user + u.system) / 1000;
};

// Join: schema handshake + full state (view still empty) + the patch that fills the view.
phases.track(true);
encoder.encode();
encoder.discardChanges();
const handshake = Reflection.encode(encoder).slice();
const fullState = encoder.encodeAll().slice();
phases.grid();
phases.view();
phases.encode();
const joinBytes = handshake.length + fullState.length + clients.reduce((s, c) => s + c.packet.length, 0) / M;
for (const c of checked) {
  c.decoder = Reflection.decode(handshake);
  if (fullState.length > 0) c.decoder.decode(fullState);
  decodeAndCheck(c);
}

const cpu = { track: 0, grid: 0, view: 0, encode: 0 };
const perTick = [];
let bytes = 0,
  maxPacket = 0,
  visible = 0,
  visibleMoving = 0;
for (let tick = -WARMUP; tick < TICKS; tick++) {
  world.step();
  const begin = cpuMs();
  let last = begin;
  for (const name in cpu) {
    phases[name]();
    const now = cpuMs();
    if (tick >= 0) cpu[name] += now - last;
    last = now;
  }
  checked.forEach(decodeAndCheck);
  if (tick < 0) continue;
  perTick.push(last - begin);
  for (const c of clients) {
    bytes += c.packet.length;
    maxPacket = Math.max(maxPacket, c.packet.length);
    visible += c.count;
    for (let k = 0; k < c.count; k++) visibleMoving += world.moved[c.visible[k]];
  }
}

v8.setFlagsFromString("--expose-gc");
vm.runInNewContext("gc")();
const memory = process.memoryUsage();
const round = (v) => Number(v.toFixed(3));
const total = perTick.reduce((a, b) => a + b);
perTick.sort((a, b) => a - b);
const verified = worst.mismatches === 0 && worst.pos <= Math.max(0.01, span / 65535) && worst.yaw <= TAU / 360;
const { version } = JSON.parse(readFileSync(new URL("node_modules/@colyseus/schema/package.json", import.meta.url)));

console.log(
  JSON.stringify({
    peer: `@colyseus/schema ${version}`,
    variant: args.pos,
    node: process.version,
    entities: N,
    clients: M,
    ticks: TICKS,
    cpuMsPerTick: round(total / TICKS),
    cpuMsP99: round(perTick[Math.ceil(TICKS * 0.99) - 1]),
    phaseMs: Object.fromEntries(Object.entries(cpu).map(([k, v]) => [k, round(v / TICKS)])),
    bytesPerClientPerSec: Math.round((bytes / M / TICKS) * HZ),
    bytesPerVisibleMovingPerTick: round(bytes / visibleMoving),
    maxTickBytes: maxPacket,
    joinBytes: Math.round(joinBytes),
    meanVisible: round(visible / M / TICKS),
    movingShare: round(visibleMoving / visible),
    heapMB: round((memory.heapUsed + memory.arrayBuffers) / 2 ** 20),
    peakRssMB: round(process.resourceUsage().maxRSS / 1024),
    verified,
    compared: worst.compared,
    mismatches: worst.mismatches,
    maxPosErrCm: round(worst.pos * 100),
    maxYawErrDeg: round((worst.yaw * 360) / TAU),
  }),
);
process.exitCode = verified ? 0 : 1;
