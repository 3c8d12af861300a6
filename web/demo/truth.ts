import { sleep } from "../shared/page.ts";
import { figureScale } from "./figures.ts";
import { rgb } from "./mesh.ts";
import { onGround, type Vec3 } from "./rules.ts";
import type { Scene } from "./scene.ts";

const tint = rgb(0xf4fbff);

/** Where the walkers near the player are on the server now. It is fetched beside the game's connection. */
export class Truth {
  /** x, z and yaw for each walker. */
  #poses = new Float32Array();
  #asking = false;

  async #ask(path: string, { x, z }: Vec3): Promise<void> {
    this.#asking = true;
    try {
      const response = await fetch(`${path}truth?x=${Math.round(x)}&z=${Math.round(z)}`);
      if (!response.ok) throw new Error(await response.text());
      this.#poses = new Float32Array(await response.arrayBuffer());
    } catch {
      this.#poses = new Float32Array();
      await sleep(1000);
    }
    this.#asking = false;
  }

  draw(scene: Scene, path: string, near: Vec3): void {
    if (!this.#asking) void this.#ask(path, near);
    for (let i = 0; i < this.#poses.length; i += 3) {
      const [x = 0, z = 0, yaw = 0] = this.#poses.subarray(i, i + 3);
      scene.ghosts.add(onGround(x, z), { yaw, scale: figureScale, tint, glow: 0.6 });
    }
  }
}
