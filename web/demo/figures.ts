import { byId, make } from "../shared/page.ts";
import type { Camera } from "./camera.ts";
import type { Look } from "./gl.ts";
import { type Colour, rgb } from "./mesh.ts";
import { fallen, type Player, type Vec3, type Walker } from "./rules.ts";
import type { Scene } from "./scene.ts";
import { serverColour } from "./servers.ts";

/** Figures are a little larger than life, to read from afar. */
export const figureScale = 1.2;

const shirts = [0xf0645a, 0xf7b23b, 0xfff1d6, 0x3f8fe0, 0x9a6fdc, 0xf58fb0, 0xd8455f, 0xf2843f].map(rgb);
const [ownColour, botColour, guestColour] = [rgb(0x14d9c4), rgb(0x6c7cff), rgb(0xffd21f)];

export const colourOf = (player: Player | undefined): Colour =>
  serverColour(player?.Server ?? 0) ?? (player?.Bot === false ? guestColour : botColour);

export const ownColourOn = (server: number): Colour => serverColour(server) ?? ownColour;

/** A figure's animation. It follows the positions as drawn, so it shows whatever smoothing does to them. */
class Motion {
  #last: Vec3;
  #phase = Math.random() * 7;
  #speed = 0;
  #fall = 0;
  #size = 0;

  constructor(at: Vec3) {
    this.#last = { ...at };
  }

  advance(to: Vec3, isDown: boolean, seconds: number): Look {
    const gone = Math.hypot(to.x - this.#last.x, to.z - this.#last.z);
    const ease = 1 - Math.exp(-10 * seconds);
    Object.assign(this.#last, to);
    this.#speed += ease * (Math.min(gone / Math.max(seconds, 1e-3), 30) - this.#speed);
    this.#phase += gone * (3.2 - 0.18 * Math.min(this.#speed, 8));
    this.#fall += ease * (Number(isDown) - this.#fall);
    this.#size += ease * (figureScale - this.#size);
    const stride = Math.min(Math.sqrt(this.#speed / 6), 1.1);
    return { phase: this.#phase, stride, pitch: 1.47 * this.#fall - 0.12 * stride ** 2, scale: this.#size };
  }
}

/** Puts walkers and players in the scene. A value keeps its identity while it is in view, and so its animation. */
export class Figures {
  readonly #motions = new WeakMap<object, Motion>();

  constructor(readonly scene: Scene) {}

  #animate(figure: Walker | Player, isDown: boolean, seconds: number): Look {
    const motion = this.#motions.get(figure) ?? new Motion(figure.Pos);
    this.#motions.set(figure, motion);
    return { ...motion.advance(figure.Pos, isDown, seconds), yaw: figure.Yaw };
  }

  addWalker(walker: Walker, seconds: number): void {
    const look = this.#animate(walker, walker.Gait === fallen, seconds);
    const tint = serverColour(walker.Server) ?? shirts[walker.Look % shirts.length];
    this.scene.walkers.add(walker.Pos, { ...look, tint });
  }

  addPlayer(player: Player, tint: Colour, seconds: number): void {
    this.scene.players.add(player.Pos, { ...this.#animate(player, player.Fallen, seconds), tint, glow: 0.25 });
    this.scene.rings.add(player.Pos, { scale: 0.95, tint, glow: 0.8 });
  }
}

/** Floats each player's name over its head. */
export function showNames(players: Player[], camera: Camera): void {
  const tags = players.flatMap(({ Name, Pos }) => {
    const { x, y, z } = camera.project({ ...Pos, y: Pos.y + 2.1 * figureScale });
    if (z < 1 || Math.abs(x) > 1) return [];
    const tag = make("span", "tag", Name);
    Object.assign(tag.style, { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%` });
    return [tag];
  });
  byId("tags", HTMLElement).replaceChildren(...tags);
}
