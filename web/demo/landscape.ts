import { Batch } from "./gl.ts";
import { blend, type Colour, Mesh, rgb, type Triple } from "./mesh.ts";
import * as models from "./models.ts";
import { terrain, type Vec3 } from "./rules.ts";

const meadowCell = 4;
const mountainCell = 20;
const mountainWidth = 320;
const origin = { x: 0, y: 0, z: 0 };

/** A number from 0 to 1 that looks random, and is the same for every player. */
function hash(a: number, b: number): number {
  const wave = Math.sin(a * 127.1 + b * 311.7) * 43758.5453;
  return wave - Math.floor(wave);
}

/** Smooth swells from -1 to 1. */
const swell = (x: number, z: number) => Math.sin(x + 1.7 * Math.sin(z * 0.8)) * Math.cos(z + 1.3 * Math.sin(x * 0.6));

/** The field, and the mountains round it. None of it is replicated, and nothing collides with it. */
export class Landscape {
  /** What is drawn before the shadows, what casts one, and what is drawn after them. */
  readonly ground: Batch[];
  readonly upright: Batch[];
  readonly trimmings: Batch[];

  constructor(
    gl: WebGL2RenderingContext,
    readonly side: number,
  ) {
    const batch = (mesh: Mesh) => new Batch(gl, mesh);
    const [pines, oaks, rocks] = [batch(models.pine()), batch(models.oak()), batch(models.lump())];
    const [tufts, clouds] = [batch(models.tuft()), batch(models.lump())];
    this.ground = [batch(this.#land()).add(origin)];
    this.upright = [pines, oaks, rocks];
    this.trimmings = [tufts, clouds];

    const leaves = (luck: number) => blend(rgb(luck < 0.5 ? 0x6faa4c : 0xe8a13f), rgb(0xdf7a4a), luck - 0.5);
    this.#scatter(1, 420, (at, luck) => {
      if (swell(at.x / 45, at.z / 45) < 0.25 || Math.hypot(at.x - side / 2, at.z - side / 2) < 34) return;
      if (luck < 0.6) pines.add(at, { yaw: at.x, scale: 0.9 + luck, tint: blend(rgb(0x2f7a62), rgb(0x58a05c), luck) });
      else oaks.add(at, { yaw: at.x, scale: 0.3 + luck, tint: leaves(hash(luck, 1)) });
    });
    this.#scatter(2, 700, (at, luck) => rocks.add(at, { yaw: at.z, scale: 0.3 + luck ** 3, tint: rgb(0xb9b6b0) }));
    this.#scatter(3, 9, (at, luck) => {
      const tint = luck < 0.9 ? blend(rgb(0x6aa84a), rgb(0xb5cf62), luck) : rgb(luck < 0.96 ? 0xfff6dc : 0xffd25e);
      tufts.add(at, { yaw: at.x, scale: 0.6 + 0.7 * hash(luck, 2), tint, glow: 0.5 });
    });
    this.#gatherClouds(clouds);
  }

  #scatter(seed: number, squareMetresEach: number, plant: (at: Vec3, luck: number) => void): void {
    const count = Math.min(this.side ** 2 / squareMetresEach, 30_000);
    for (let i = 0; i < count; i++) {
      const [x, z] = [this.side * hash(i, seed), this.side * hash(i, seed + 0.31)];
      plant({ x, y: terrain(x, z), z }, hash(i, seed + 0.67));
    }
  }

  #gatherClouds(clouds: Batch): void {
    for (let i = 0; i < 22; i++) {
      const [angle, far] = [i * 2.4, 260 + this.side * 0.4 + 220 * hash(i, 5)];
      const [x, z] = [this.side / 2 + far * Math.cos(angle), this.side / 2 + far * Math.sin(angle)];
      for (const puff of [-1, 0, 1]) {
        const at = { x: x - 22 * puff * Math.sin(angle), y: 105 + 60 * hash(i, 6), z: z + 22 * puff * Math.cos(angle) };
        const scale = (puff ? 10 : 19) + 7 * hash(i, puff);
        clouds.add(at, { yaw: angle + Math.PI / 2, scale, stretch: 1.7, tint: [1.2, 1.12, 1.02], glow: 0.7 });
      }
    }
  }

  /** The mountains are a coarser sheet, which comes up through the edge of the meadow. */
  #land(): Mesh {
    const mesh = new Mesh();
    this.#addSheet(mesh, Math.max(meadowCell, this.side / 120), 3 * mountainCell, terrain);
    this.#addSheet(mesh, mountainCell, mountainWidth, (x, z) => this.#mountainHeight(x, z));
    return mesh;
  }

  #addSheet(mesh: Mesh, cell: number, margin: number, height: (x: number, z: number) => number): void {
    const corner = (i: number, j: number): Triple => {
      const x = cell * (i + 0.6 * hash(i, j)) - margin;
      const z = cell * (j + 0.6 * hash(j + 0.5, i)) - margin;
      return [x, height(x, z), z];
    };
    const cells = (this.side + 2 * margin) / cell;
    for (let i = 0; i < cells; i++) {
      for (let j = 0; j < cells; j++) {
        for (const third of [corner(i + 1, j), corner(i, j + 1)]) {
          mesh.face({ colour: colourAt(third, hash(third[0], i)) }, corner(i, j), third, corner(i + 1, j + 1));
        }
      }
    }
  }

  #mountainHeight(x: number, z: number): number {
    const beyond = (v: number) => Math.max(Math.abs(v - this.side / 2) - this.side / 2 - mountainCell, 0);
    const rise = Math.sin(Math.PI * Math.min(Math.hypot(beyond(x), beyond(z)) / mountainWidth, 1)) ** 2;
    const ridges = 1 - Math.abs(swell(x / 90, z / 90));
    return terrain(x, z) - 2 + rise * (14 + 58 * ridges ** 2 + 12 * swell(x / 33, z / 37) + 12 * hash(x, z));
  }
}

function colourAt([x, y, z]: Triple, luck: number): Colour {
  const meadow = blend(rgb(0x6fb05a), rgb(0xb9cc66), 0.42 + 0.36 * swell(x / 19, z / 23) + 0.16 * luck);
  const slope = blend(blend(meadow, rgb(0x3f8266), (y - 9) / 10), rgb(0x6c7596), (y - 28) / 18);
  return y + 12 * luck > 64 ? rgb(0xffffff) : slope;
}
