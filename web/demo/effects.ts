import { along } from "./camera.ts";
import { type Colour, rgb } from "./mesh.ts";
import { terrain, type Vec3 } from "./rules.ts";
import type { Scene } from "./scene.ts";

const gunHeight = 1.45;
const muzzle = { angle: 0.33, distance: 1.25 };
const maxEffects = 400;

interface Effect {
  age: number;
  seconds: number;
  /** `left` falls from 1 to 0. */
  draw(scene: Scene, age: number, left: number): void;
}

const raised = (at: Vec3, by: number) => ({ ...at, y: at.y + by });

function addBeam(scene: Scene, from: Vec3, to: Vec3, scale: number, tint: Colour, glow: number): void {
  const { x, y, z } = along(to, from, -1);
  const [yaw, pitch] = [Math.atan2(z, x), Math.atan2(y, Math.hypot(x, z))];
  scene.beams.add(from, { yaw, pitch, scale, stretch: Math.hypot(x, y, z) / scale, tint, glow });
}

/** Beams and sparks, which last a moment. */
export class Effects {
  #live: Effect[] = [];

  #add(seconds: number, draw: Effect["draw"]): void {
    if (this.#live.length < maxEffects) this.#live.push({ age: 0, seconds, draw });
  }

  beam(from: Vec3, to: Vec3, tint: Colour): void {
    const yaw = Math.atan2(to.z - from.z, to.x - from.x) + muzzle.angle;
    const start = along(from, { x: Math.cos(yaw), y: 0, z: Math.sin(yaw) }, muzzle.distance);
    const ends = [raised(start, gunHeight), raised(to, gunHeight)] as const;
    this.#add(0.3, (scene, _, left) => {
      addBeam(scene, ...ends, 0.03 + 0.04 * left, [1, 1, 1], left);
      addBeam(scene, ...ends, 0.05 + 0.16 * left, tint, 0.7 * left);
    });
  }

  burst(at: Vec3, tint: Colour): void {
    this.#add(0.5, (scene, age, left) => scene.rings.add(at, { scale: 0.5 + 5 * age, tint, glow: left }));
    for (let i = 0; i < 14; i++) {
      const velocity = { x: 7 * (Math.random() - 0.5), y: 1 + 4 * Math.random(), z: 7 * (Math.random() - 0.5) };
      this.#add(0.7, (scene, age, left) => {
        const place = along(raised(at, gunHeight - 7 * age * age), velocity, age);
        scene.sparks.add(place, { yaw: i, pitch: 9 * age, scale: 0.2 * left, tint: i % 3 ? tint : [1, 1, 1], glow: 1 });
      });
    }
  }

  draw(scene: Scene, seconds: number): void {
    for (const effect of this.#live) {
      effect.draw(scene, effect.age, 1 - effect.age / effect.seconds);
      effect.age += seconds;
    }
    this.#live = this.#live.filter((effect) => effect.age < effect.seconds);
  }
}

/** Fences the edge of the view with light. */
export function drawViewRadius(scene: Scene, centre: Vec3, radius: number): void {
  const [posts, tint] = [120, rgb(0x18b8f0)];
  const post = (i: number, height: number) => {
    const angle = (2 * Math.PI * i) / posts;
    const [x, z] = [centre.x + radius * Math.cos(angle), centre.z + radius * Math.sin(angle)];
    return { x, y: terrain(x, z) + height, z };
  };
  for (let i = 0; i < posts; i++) {
    addBeam(scene, post(i, 0.3), post(i + 1, 0.3), 0.5, tint, 0.85);
    addBeam(scene, post(i, 4), post(i + 1, 4), 0.25, tint, 0.6);
    addBeam(scene, post(i, 0), post(i, 4), 0.25, tint, 0.6);
  }
}
