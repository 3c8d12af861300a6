import { startWith } from "../common/bitpack.js";
import { clamp, retain } from "../common/util.js";
import { Leg } from "./session.js";
import type { Session } from "./update.js";

/** A region speaks several times a second. After this much silence, the client looks for it on other servers. */
const SILENCE_MS = 1000;
/** How long a crossing waits for replies, which the next server could not give. */
const REPLY_PATIENCE_MS = 1000;
/** A longer gap means that the page was frozen, and has yet to read what came meanwhile. That is not silence. */
const LONGEST_STEP_MS = 500;
/** A detour that has failed is replaced once it has been silent for this long. */
const RETRY_MS = 250;

/**
 * Takes a client from server to server. Besides its leg, it holds a detour to each region that may take the player
 * over: the one ahead, and its own if that seems to have failed. It moves to one that has sent the whole picture.
 */
export class Travel {
  readonly detours: Leg[] = [];
  /** The detour that was open when the client agreed to cross. The player may be there already. */
  agreed: Leg | undefined;
  private agreedTo: number | undefined;
  private askedMs = 0;

  constructor(private readonly session: Session) {}

  /** Precedes each report. A move changes the picture, so it waits for a draw. It throws if the player is lost. */
  roam(sinceLast: number, drawing: boolean): void {
    const { session, detours } = this;
    const { leg, graceMs } = session;
    const { regionStatus, messages, drawnFrame } = leg.replica;
    if (!regionStatus || !leg.redial) return;
    const elapsed = clamp(sinceLast, 0, LONGEST_STEP_MS);
    for (const each of session.legs) each.silentMs = each.heard ? 0 : each.silentMs + elapsed;
    if (leg.ended && leg.silentMs > graceMs && !detours.some((detour) => detour.replica.newestFrame)) {
      throw new Error(`${leg.ended.message}, and no other server took over within ${graceMs} ms`);
    }
    const troubled = Boolean(regionStatus.stalled || leg.silentMs > SILENCE_MS || leg.redial.broken);
    const wanted = new Set([regionStatus.toward, troubled && regionStatus.room]);
    retain(detours, (detour) => {
      const broken = detour.redial?.broken;
      // A server that has sent a frame has the player.
      const live = detour.replica.newestFrame > 0;
      detour.replica.drawnFrame = drawnFrame;
      if (!broken && !(detour.redial?.conn && (live || regionStatus.left || troubled))) detour.silentMs = 0;
      const kept = detour.silentMs <= (broken ? RETRY_MS : 2 * SILENCE_MS) && (wanted.delete(detour.room) || live);
      if (!kept) detour.close();
      return kept;
    });
    for (const room of wanted) {
      // The first server is the leg's own.
      if (room) detours[detours.push(new Leg(session, undefined, room, Number(troubled))) - 1].listen();
    }

    const hasLeft = regionStatus.left && !messages.holdsMessages;
    const open = detours.filter(({ redial }) => redial?.conn && !redial.broken);
    const next = open.find(
      (detour) => this.isReady(detour) && (hasLeft || troubled || detour.room === regionStatus.room),
    );
    if (next && drawing) {
      for (const other of session.legs) if (other !== next) other.close();
      detours.length = 0;
      session.moveTo(next, !hasLeft || next !== this.agreed);
      this.agreed = undefined;
      return;
    }
    const ahead = open.find(({ room }) => regionStatus.crossing && room === regionStatus.toward);
    if (regionStatus.crossing !== this.agreedTo) this.agreed = undefined;
    session.mail.hold(Boolean(ahead || this.agreed || troubled));
    this.askedMs = ahead ? this.askedMs + elapsed : 0;
    if (ahead && !this.agreed) this.agree(ahead, regionStatus.crossing as number);
  }

  /** Reports whether nothing on screen would have to go. Ticks that have drifted apart must not keep it waiting. */
  private isReady({ replica: { loadedFrame, regionStatus } }: Leg): boolean {
    const { cadence, interpolator } = this.session;
    const ahead = cadence.tick(loadedFrame) - interpolator.time;
    return Boolean(regionStatus && loadedFrame) && (ahead <= 0 || ahead > cadence.ticks(SILENCE_MS));
  }

  /** Agrees to a crossing, once this server has all the client's messages and has answered its requests. */
  private agree(ahead: Leg, crossing: number): void {
    const { leg, mail } = this.session;
    if (leg.sender.queuedBytes > 0 || (mail.awaitsReply && this.askedMs <= REPLY_PATIENCE_MS)) return;
    this.agreed = ahead;
    this.agreedTo = crossing;
    leg.sender.streams.at(-1)?.push(startWith(crossing).finish());
  }
}
