import { asError, DisconnectError } from "../common/errors.js";
import { total } from "../common/util.js";
import { easeOut, Slew } from "../protocol/clock/slew.js";
import type { Conn } from "../protocol/link/conn.js";
import { FIELD_STREAM, FIRST_CHANNEL } from "../protocol/link/stream.js";
import { disconnectPacket } from "../protocol/uplink/uplink.js";
import type { Welcome } from "../protocol/wire/handshake.js";
import { IDLE_INTERVAL_MS } from "../protocol/wire/wire.js";
import { EntityType } from "../schema/bind/type.js";
import type { Schema } from "../schema/schema.js";
import { ABSENT, absentFrom } from "../schema/version.js";
import { checkPlaybackWindow, type Settings } from "./config.js";
import { type Context, type Dial, termsOf } from "./context.js";
import { Delegation } from "./delegation.js";
import { named } from "./game.js";
import { Controller } from "./interpolate/control.js";
import { applyFields } from "./interpolate/fields.js";
import { Interpolator } from "./interpolate/interpolator.js";
import { Messages } from "./messages.js";
import { Migration, type Move } from "./migration.js";
import type { Delegate } from "./predict/set.js";
import { InputLoop } from "./prediction.js";
import { Session } from "./session.js";

// A hidden page gets no animation frames and few timers, but it still gets packets, so those drive the client. They are
// acknowledged when the game has not updated lately; after longer they are drawn too, so that nothing piles up.
const ACK_AFTER_MS = 100;
const HIDDEN_AFTER_MS = 1000;
// A browser does not say when a packet arrived. One that is read this long after an update may have waited for the
// page, and so may one that is read just after an update which ended a pause.
const BUSY_MS = 50;
const PAUSE_MS = 200;

/** The untyped client: it owns the mechanisms, and runs them in order. */
export class ClientCore {
  context: Context;
  readonly interpolator: Interpolator;
  readonly inputLoop: InputLoop;
  readonly delegation: Delegation;
  readonly messages: Messages;
  private readonly migration: Migration;
  session: Session;
  /** Why it has ended. */
  error: Error | undefined;
  interrupted = false;
  /** The server's time, in ticks. */
  present = 0;
  private readonly renderClock: Slew;
  /** Whether the render clock has eased to a stop. */
  private stopped = false;
  private readonly timer: ReturnType<typeof setInterval> | undefined;
  private steppedAt: number;
  private updatedAt: number;
  /** The time between the last two updates. */
  private elapsed = 0;
  /** Whether things have been drawn that the game has yet to hear of. */
  private hidden = false;
  private hasLastMessages = false;

  constructor(conn: Conn, welcome: Welcome, settings: Settings, own: Schema, dial?: Dial) {
    const { schema } = welcome;
    checkPlaybackWindow(settings.playbackWindow, schema.tickRate);
    const traffic = { bytesReceived: 0, bytesSent: 0, messagesDropped: 0 };
    const [onPacket, onEnd] = [this.poll.bind(this), this.end.bind(this)];
    const absent = absentFrom(schema.entities, own.entities).map((type) => new EntityType(ABSENT, type, own));
    this.context = { ...termsOf(welcome, absent), settings, own, traffic, dial, onPacket, onEnd };
    this.session = new Session(this.context, conn);
    this.renderClock = new Slew(this.context.cadence);
    this.interpolator = new Interpolator(this.session.replica);
    this.messages = new Messages(this.interpolator.scene);
    this.migration = new Migration(this.messages);
    const controller = new Controller(this.interpolator);
    const delegate: Delegate = (entity, sample) => this.delegation.beginGrant(entity, sample, true);
    this.inputLoop = new InputLoop(this.context, controller, delegate, (message) =>
      this.session.sender.streams[FIELD_STREAM].push(message),
    );
    this.delegation = new Delegation(controller, this.inputLoop.clock, this.inputLoop.predictor.set.edits);
    this.bind(this.context);
    this.steppedAt = this.updatedAt = settings.now();
    // A hidden page whose server has died gets no packets either.
    if (welcome.region && dial) this.timer = setInterval(() => this.poll(), ACK_AFTER_MS);
    this.session.listen();
  }

  update(now: number): void {
    this.clearEvents();
    this.elapsed = now - this.updatedAt;
    this.updatedAt = now;
    this.guard(() => this.step(now, (renderTime) => this.runAhead(now, renderTime)));
    this.hidden = false;
    // A game stops reading at an error, so that waits for the update after the last messages.
    if (this.error && !this.hasLastMessages) throw this.error;
    this.hasLastMessages = false;
  }

  end(error: Error): void {
    if (this.error) return;
    this.error = error;
    clearInterval(this.timer);
    this.messages.requests.expire(0, error);
    const packet = disconnectPacket(error instanceof DisconnectError ? error.reason : error.message);
    for (const session of [this.session, ...this.migration.standbys]) {
      // Nothing acknowledges this packet, so it is sent more than once.
      for (let i = 0; i < 3; i++) session.conn.send(packet);
      session.close(error);
    }
  }

  private runAhead(now: number, renderTime: number): void {
    const { inputLoop, session, delegation } = this;
    const lastFrame = inputLoop.clock.time;
    inputLoop.run(session, this.migration, now, this.elapsed, { present: this.present, renderTime });
    delegation.follow();
    delegation.send(session.uplink, inputLoop.inputTick, lastFrame, session.sync.ticks(inputLoop.frameTime));
  }

  /** Returns how long a packet that is read now may have waited for the page. That is not the link's jitter. */
  private unreadMs(now: number): number {
    const since = now - this.updatedAt;
    if (since > BUSY_MS) return since;
    return this.elapsed > PAUSE_MS ? since + this.elapsed : 0;
  }

  /** Runs between updates. It decodes any packet, and then does what the game has left undone for too long. */
  private poll(decode?: (now: number, unreadMs: number) => void): void {
    this.guard(() => {
      const now = this.context.settings.now();
      decode?.(now, this.unreadMs(now));
      if (now - this.steppedAt < ACK_AFTER_MS) return;
      if (now - this.updatedAt < HIDDEN_AFTER_MS) return this.step(now);
      this.clearEvents();
      this.hidden = true;
      this.step(now, () => {
        this.inputLoop.predictor.stop();
        this.delegation.follow();
      });
    });
  }

  /** Whatever fails leaves the state half changed, so it ends the client. */
  private guard(work: () => void): void {
    try {
      if (!this.error) work();
    } catch (thrown) {
      if (thrown instanceof DisconnectError) this.guard(() => this.deliverLast());
      this.end(asError(thrown));
    }
  }

  /** No more state will come, so the reliable messages that wait for some are delivered as they are. */
  private deliverLast(): void {
    const queue = this.session.replica.messages;
    this.hasLastMessages = this.hidden; // some may be unread already
    queue.drain((message) => {
      if (message.stream < FIRST_CHANNEL) return false;
      this.clearEvents();
      this.hidden = this.hasLastMessages = true;
      return this.messages.deliver(message, queue, true, false);
    });
  }

  /** Sends one update's packets. Given simulate, which may add to them, it also draws. */
  private step(now: number, simulate?: (renderTime: number) => void): void {
    if (simulate) this.inputLoop.predictor.set.edits.lift();
    // A render time that has stopped would never reach the next server's first frame.
    const renderTime = this.stopped ? Infinity : this.interpolator.time;
    const move = this.migration.step(this.session, now - this.steppedAt, renderTime, Boolean(simulate));
    if (move) this.moveTo(move);
    this.steppedAt = now;
    const { session } = this;
    const sessions = [session, ...this.migration.standbys];
    for (const each of sessions) each.beginPackets(now);
    if (simulate && session.replica.newestFrame) {
      this.present = session.sync.present(now, session.replica.status.roundTrip);
      const time = this.advanceRenderClock(now);
      simulate(time);
      this.draw(time);
    }
    for (const each of sessions) each.endPackets(now);
    this.messages.requests.expire(now);
  }

  private moveTo({ session, interrupted }: Move): void {
    const { inputLoop } = this;
    const { context, replica } = session;
    const rebound = context !== this.context;
    this.session = session;
    this.interrupted ||= interrupted;
    if (interrupted) inputLoop.recorder.restart(replica.status.pressesRun);
    if (rebound) this.bind(context);
    this.interpolator.switchReplica(replica, !interrupted);
    this.delegation.carryOver(!interrupted);
    inputLoop.predictor.switchReplica(rebound);
    if (rebound) inputLoop.recorder.rebind(replica.status.pressesRun, context.welcome.schema);
    this.messages.hold(session, false);
  }

  /** Takes on a server's schema and rates. */
  private bind(context: Context): void {
    for (const { name, smoothing, overridden } of this.context.namedTypes) {
      if (overridden) Object.assign(named(context.namedTypes, name, "entity type"), { smoothing, overridden });
    }
    this.context = context;
    this.messages.bind(context);
    this.inputLoop.bind(context);
  }

  /** Clears what the last update reported, if the game has seen it. */
  private clearEvents(): void {
    if (this.hidden) return;
    this.interrupted = false;
    this.interpolator.scene.clearEvents();
    this.messages.clearEvents();
  }

  /**
   * Follows the frames that arrive. When they stop, it eases to a stop too: the server may have stalled, and the render
   * time can never go back.
   */
  private advanceRenderClock(now: number): number {
    const { cadence, settings } = this.context;
    const { present, delay, maxExtrapolation } = settings;
    const { replica, sync } = this.session;
    const covered = sync.covered(now, replica.packets.loss);
    const target = present || delay > 0 ? this.present - (present ? 0 : sync.ticks(delay)) : covered;
    let quietUntil = cadence.tick(replica.gaps.quietUntil(replica.newestFrame));
    // Running on then harms nothing, so one packet may be lost.
    if (this.interpolator.idle) quietUntil += cadence.ticks(IDLE_INTERVAL_MS);
    const { overdue } = sync;
    const { lost, speed } = easeOut(Math.min(target, covered) - overdue - quietUntil, sync.ticks(maxExtrapolation));
    this.stopped = speed === 0;
    return Math.max(this.renderClock.advance(now, target - overdue - lost, speed * sync.speed), 0);
  }

  private draw(time: number): void {
    const { scene, cadence } = this.interpolator;
    const { replica } = this.session;
    this.interpolator.draw(time);
    replica.messages.drain((message) => {
      if (cadence.tick(message.frame) > time) return false;
      if (message.stream === FIELD_STREAM) return applyFields(scene, message, replica.drawnFrame);
      return this.messages.deliver(message, replica.messages, this.hidden);
    });
    this.inputLoop.predictor.set.showChanges();
    if (!this.hidden) return;
    this.messages.checkUnread(total([...scene.views.values()].map((view) => view.coalesce(scene.updates))));
  }
}
