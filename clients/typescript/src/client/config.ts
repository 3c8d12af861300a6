import type { Misprediction } from "../protocol/wire/control.js";
import { isWhole } from "../schema/schema.js";
import { MAX_KEPT_FRAMES } from "./replica/appearance.js";

/** Tunes a client. Times are in milliseconds. */
export interface ClientConfig {
  /**
   * The schema that the game was built with, as `afterimage gen ts` exports it, for each server to check. Without it,
   * the first server's stands for the game's own.
   */
  schema?: object;
  /**
   * Fixes how far behind the server's present the world is drawn. By default it adapts to the link. The time that a
   * packet may have waited for a hidden, frozen or busy page does not lengthen it.
   */
  delay?: number;
  /** Draws the world at the server's present, by extrapolating, in place of any delay. */
  present?: boolean;
  /**
   * How long the picture runs on once the link has gone silent, easing to a stop. It defaults to 250. After a stall of
   * the server, the picture takes about as long again to be right.
   */
  maxExtrapolation?: number;
  /** Batches inputs into this many packets a second. It defaults to one a tick. */
  inputRate?: number;
  /** Bounds the ticks that prediction runs again after a correction. It defaults to 128. */
  maxReplay?: number;
  /** The correction from which a predicted entity jumps, and does not glide. It defaults to 3. */
  snapDistance?: number;
  /**
   * Bounds the messages that wait to be sent. It also bounds the messages and the changes of reliable fields that wait
   * for a hidden page, past which the connection ends. It defaults to 16 MiB.
   */
  maxQueuedBytes?: number;
  /** Bounds the memory that the server's entities and their recent states may take. It defaults to 1 GiB. */
  maxStateBytes?: number;
  /** How much of the past the client keeps for playback, up to 894 ticks. It defaults to none. */
  playbackWindow?: number;
  /** Hears of the cause of each correction, during update. The server is told too, up to twice a second. */
  onMisprediction?: (wrong: Misprediction) => void;
  /** The clock. It defaults to performance.now, and update must be given the same time. */
  now?: () => number;
}

export type Settings = Required<Omit<ClientConfig, "schema">>;

const DEFAULTS: Settings = {
  delay: 0,
  present: false,
  maxExtrapolation: 250,
  inputRate: 0,
  maxReplay: 128,
  snapDistance: 3,
  maxQueuedBytes: 16 << 20,
  maxStateBytes: 1 << 30,
  playbackWindow: 0,
  onMisprediction: () => {},
  now: () => performance.now(),
};

export function complete(config: ClientConfig): Settings {
  const settings = { ...DEFAULTS };
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    const value = config[name as keyof Settings] ?? usual;
    if (typeof usual === "number" && !((value as number) >= 0)) {
      throw new RangeError(`${name} must be a number, and not negative`);
    }
    (settings as Record<string, unknown>)[name] = value;
  }
  if (!isWhole(settings.maxReplay, 1, Infinity)) throw new RangeError("maxReplay must be a whole number above 0");
  return settings;
}

export function checkPlaybackWindow(ms: number, tickRate: number): void {
  const longest = 100 * Math.floor((10 * (MAX_KEPT_FRAMES - 2)) / tickRate);
  if (ms > longest) throw new RangeError(`playbackWindow is ${ms} ms; at this tick rate, choose up to ${longest}`);
}
