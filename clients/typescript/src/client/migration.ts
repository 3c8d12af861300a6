import { startWith } from "../common/bitpack.js";
import { clamp, retain } from "../common/util.js";
import type { RegionStatus } from "../protocol/wire/region.js";
import type { Messages } from "./messages.js";
import { Session } from "./session.js";

/** A region sends several packets a second. After this much silence, the client looks for it on other servers. */
const SILENCE_MS = 1000;
/** How long a crossing waits for replies, which the next server could not give. */
const REPLY_TIMEOUT_MS = 1000;
/** A longer gap means that the page was frozen, and has yet to read what came meanwhile. That is not silence. */
const LONGEST_STEP_MS = 500;
/** A standby whose connection has failed is replaced once it has been silent for this long. */
const RETRY_MS = 250;

export type Move = { session: Session; interrupted: boolean };

/**
 * Decides when a client changes servers. It holds a standby session with each region that may take the player over:
 * the one ahead, and the present one if that seems to have failed. It moves to a standby that has loaded.
 */
export class Migration {
  readonly standbys: Session[] = [];
  /** The standby that is open to where the player is heading. */
  ahead: Session | undefined;
  /** The crossing that the client has agreed to, if any. The player may be on the next server already. */
  agreed: number | undefined;
  private askedMs = 0;

  constructor(private readonly messages: Messages) {}

  /** Returns any move to make, which waits for a draw since it changes the screen. Throws if the player is lost. */
  step(session: Session, sinceLast: number, renderTime: number, drawing: boolean): Move | undefined {
    const { standbys } = this;
    const { graceMs, replica, refusal } = session;
    const { region } = replica;
    if (!region || !session.redial) return undefined;
    const elapsed = clamp(sinceLast, 0, LONGEST_STEP_MS);
    for (const each of [session, ...standbys]) each.silentMs = each.heard ? 0 : each.silentMs + elapsed;
    if (session.ended && session.silentMs > graceMs && !standbys.some((standby) => standby.replica.newestFrame)) {
      throw new Error(`${session.ended.message}, and no other server took over within ${graceMs} ms${refusal}`);
    }
    const failing = Boolean(region.stalled || session.silentMs > SILENCE_MS || session.redial.broken);
    this.updateStandbys(session, region, failing);

    const hasLeft = region.left && !replica.messages.holdsReliable;
    const open = standbys.filter(({ redial }) => redial?.conn && !redial.broken);
    const next = open.find((each) => isReady(each, renderTime) && (hasLeft || failing || each.room === region.room));
    if (next?.redial && drawing) {
      for (const other of [session, ...standbys.splice(0)]) if (other !== next) other.close();
      const interrupted = !hasLeft || !next.replica.region?.seamless;
      this.ahead = this.agreed = undefined;
      next.active = next;
      next.redial.resumes = true;
      return { session: next, interrupted };
    }
    this.ahead = open.find(({ room }) => room === region.toward);
    const asked = this.ahead && region.crossing;
    if (region.crossing !== this.agreed) this.agreed = undefined;
    this.messages.hold(session, Boolean(asked || this.agreed || failing));
    this.askedMs = asked ? this.askedMs + elapsed : 0;
    if (asked && !this.agreed) this.agree(session, asked);
    return undefined;
  }

  /** Closes the standbys that are dead or unwanted, and opens those that are missing. */
  private updateStandbys(session: Session, region: RegionStatus, failing: boolean): void {
    const wanted = new Set([region.toward, failing && region.room]);
    retain(this.standbys, (standby) => {
      const { redial, replica } = standby;
      const hasPlayer = replica.newestFrame > 0;
      replica.drawnFrame = replica.cadence.frame(session.context.cadence.tick(session.replica.drawnFrame));
      // A server sends nothing until it has the player, so silence counts only once it should.
      if (!redial?.broken && !(redial?.conn && (hasPlayer || region.left || failing))) standby.silentMs = 0;
      const alive = standby.silentMs <= (redial?.broken ? RETRY_MS : 2 * SILENCE_MS);
      const kept = alive && (wanted.delete(standby.room) || hasPlayer);
      if (!kept) standby.close();
      return kept;
    });
    for (const room of wanted) {
      if (!room) continue;
      const standby = new Session(session.context, undefined, room, failing ? 1 : 0); // server 0 is the failing one
      standby.active = session;
      this.standbys.push(standby);
      standby.listen();
    }
  }

  /** Agrees to a crossing, once the server has all the client's messages and has answered its requests. */
  private agree({ sender }: Session, crossing: number): void {
    if (sender.queuedBytes > 0 || (this.messages.requests.awaitsReply && this.askedMs <= REPLY_TIMEOUT_MS)) return;
    this.agreed = crossing;
    sender.streams.at(-1)?.push(startWith(crossing).finish());
  }
}

/** Reports whether a standby has all that the render time needs. One whose ticks are far ahead is not waited for. */
function isReady({ replica: { loadedFrame, region }, context: { cadence } }: Session, renderTime: number): boolean {
  const ahead = cadence.tick(loadedFrame) - renderTime;
  return Boolean(region && loadedFrame) && (ahead <= 0 || ahead > cadence.ticks(SILENCE_MS));
}
