// The game's types and its one predicted rule. They mirror internal/tools/demo/schema.go.

import type { Entity, Vec3 } from "afterimage";
import { clamp } from "../shared/page.ts";

export type { Vec3 };

export interface Demo {
  entities: { Walker: Walker; Player: Player; Field: Field };
  inputs: { Stick: Stick };
  messages: { Settings: Settings; Meter: Meter; Shot: { By: Entity; From: Vec3; To: Vec3; Hit: boolean } };
  requests: object;
}

export interface Walker {
  Pos: Vec3;
  Yaw: number;
  Gait: number;
  Look: number;
  Server: number;
}

export interface Player {
  Pos: Vec3;
  Yaw: number;
  Name: string;
  Score: number;
  Bot: boolean;
  Server: number;
  Region: number;
  Fallen: boolean;
}

export interface Field {
  Side: number;
  ViewRadius: number;
  Walkers: number;
  Borders: number[];
}

export interface Stick {
  X: number;
  Z: number;
  Yaw: number;
  Fire: boolean;
}

export interface Settings {
  Name: string;
  Budget: number;
  ToleranceCm: number;
  SkipLagCompensation: boolean;
}

export interface Meter {
  Ours: number;
  Plain: number;
  Rate: number;
  Limited: boolean;
  ByBudget: boolean;
}

export const fallen = 3;
export const shotRange = 60;
export const fullPush = 127;
const runSpeed = 8;

export const terrain = (x: number, z: number) => 5 + 3 * Math.sin(x / 40) * Math.cos(z / 50);

export const onGround = (x: number, z: number): Vec3 => ({ x, y: Math.fround(terrain(x, z)), z });

/** One tick of a player. It rounds where the server does, so that the two agree to the bit. */
export function move(player: Player, { X, Z, Yaw }: Stick, side: number, dt: number): void {
  const stride = (runSpeed * dt) / Math.max(Math.sqrt(X * X + Z * Z), fullPush);
  const along = (from: number, push: number) => clamp(Math.fround(from + push * stride), 0, side);
  Object.assign(player.Pos, onGround(along(player.Pos.x, X), along(player.Pos.z, Z)));
  player.Yaw = Yaw;
}
