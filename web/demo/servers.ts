import { byId, say } from "../shared/page.ts";
import { type Colour, rgb } from "./mesh.ts";
import type { Field, Player } from "./rules.ts";

const palette = [0xff5a4f, 0xffd21f, 0x3d8bff, 0xc45cf0, 0xffffff, 0xff8fc8, 0x22d3ee, 0xff9326];
const colours = palette.map(rgb);

/** Undefined for a lone server, whose number is 0. */
export const serverColour = (server: number): Colour | undefined => colours[server - 1];

/** The player's way from server to server, as the panel tells it. */
export class Journey {
  #crossings = 0;
  #interruptions = 0;
  #interruptedAt = "";
  #region = 0;
  #server = 0;

  constructor(field: Field) {
    byId("servers", HTMLElement).hidden = field.Borders.length === 0;
  }

  /** Where the inspector and the overlay of the player's region are. */
  get path(): string {
    return this.#server ? `regions/${this.#region}/` : "";
  }

  follow({ Region, Server }: Player): void {
    if (this.#server && Region !== this.#region) this.#crossings++;
    [this.#region, this.#server] = [Region, Server];
  }

  interrupt(): void {
    this.#interruptions++;
    this.#interruptedAt = new Date().toLocaleTimeString("en-GB");
  }

  show(silent: boolean): void {
    const colour = palette[this.#server - 1]?.toString(16) ?? "";
    byId("servers", HTMLElement).style.setProperty("--server", `#${colour}`);
    byId("inspector", HTMLAnchorElement).href = `${this.path}inspect`;
    say("server", `Server ${this.#server} ${silent ? "is silent…" : "has you"}`);
    say("crossings", `${this.#crossings} ${this.#crossings === 1 ? "crossing" : "crossings"}`);
    const times = this.#interruptions === 1 ? "" : ` ${this.#interruptions} times, last`;
    const lost = `Interrupted${times} at ${this.#interruptedAt}. Up to 2 s of play may have been undone.`;
    say("interruptions", this.#interruptions ? lost : "");
  }
}
