import { clamp } from "../common/util.js";
import type { AnyGame, Game } from "./game.js";
import { Interpolator } from "./interpolate/interpolator.js";
import type { ClientCore } from "./update.js";
import { type View, viewsOf } from "./view.js";

/**
 * Draws again what a client has received, as for a kill-cam. It has no messages and predicts nothing, so the player's
 * own entity is where the server had it. It goes back no further than the first packet of the present server.
 *
 * @example
 * const playback = client.playback(3000);
 * function frame() {
 *   client.update();
 *   const playing = playback.update();
 *   draw((playing ? playback : client).view("Ship"));
 * }
 */
export interface Playback<G extends Game = AnyGame> {
  /** Plays from its first call, at the pace of the times given. It returns false once the end has been drawn. */
  update(now?: number): boolean;
  /** Each entity is the same Entity as in the client's view, with a value of its own. The smoothing is shared. */
  view<K extends keyof G["entities"]>(name: K): View<G["entities"][K]>;
  /** The server time that the views show, in ticks. */
  readonly renderTime: number;
}

/** @internal */
export function playbackOf<G extends Game>(core: ClientCore, last: number): Playback<G> {
  const { context } = core;
  const { cadence, settings } = context;
  const { replica, time } = core.interpolator;
  if (!(last > 0 && last <= settings.playbackWindow)) {
    const rule = `it must be positive, and within the playbackWindow of ${settings.playbackWindow} ms`;
    throw new RangeError(`cannot play back ${last} ms: ${rule}`);
  }
  if (!replica.newestFrame) throw new Error("cannot play back: the client has received nothing");
  const from = Math.max(time - cadence.ticks(last), cadence.tick(replica.firstFrame));
  const to = Math.max(cadence.tick(replica.newestFrame), time, from);
  const interpolator = new Interpolator(replica.copySince(cadence.frame(from)));
  interpolator.playRecorded();
  const view = viewsOf({ interpolator, context });
  let startedAt: number | undefined;
  return {
    update(now = settings.now()) {
      interpolator.scene.clearEvents();
      if (interpolator.time >= to) return false;
      startedAt ??= now;
      interpolator.draw(clamp(from + cadence.ticks(now - startedAt), Math.max(from, interpolator.time), to));
      return true;
    },
    view,
    get renderTime() {
      return interpolator.time;
    },
  };
}
