import { asError, DisconnectError } from "../common/errors.js";
import { Cadence, Slew } from "../protocol/clock/clock.js";
import type { Conn } from "../protocol/link/conn.js";
import { FIELD_STREAM } from "../protocol/link/stream.js";
import { disconnectPacket } from "../protocol/uplink/uplink.js";
import type { Welcome } from "../protocol/wire/handshake.js";
import { entityTypesOf } from "../schema/bind/type.js";
import type { Settings } from "./config.js";
import { Delegation } from "./delegation.js";
import { Controller } from "./interpolate/control.js";
import { applyFields } from "./interpolate/fields.js";
import { Interpolator } from "./interpolate/interpolator.js";
import { Messages } from "./messages.js";
import { Migration, type Move } from "./migration.js";
import { InputLoop } from "./prediction.js";
import { type Context, type Dial, Session } from "./session.js";

// A hidden page gets no animation frames and few timers, but it still gets packets, so those drive the client. They are
// acknowledged when the game has not updated lately; after longer they are drawn too, so that nothing piles up.
const ACK_AFTER_MS = 100;
const HIDDEN_AFTER_MS = 1000;

/** The untyped client: it owns the mechanisms, and runs them in order. */
export class ClientCore {
  readonly context: Context;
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
  private readonly timer: ReturnType<typeof setInterval> | undefined;
  private steppedAt: number;
  private updatedAt: number;
  /** Whether things have been drawn that the game has yet to hear of. */
  private hidden = false;

  constructor(conn: Conn, welcome: Welcome, settings: Settings, dial?: Dial) {
    const { schema } = welcome;
    const cadence = new Cadence(schema.tickRate, welcome.sendRate);
    const traffic = { bytesReceived: 0, bytesSent: 0 };
    const [onPacket, onEnd] = [this.poll.bind(this), this.end.bind(this)];
    this.context = { welcome, settings, cadence, types: entityTypesOf(schema), traffic, dial, onPacket, onEnd };
    this.session = new Session(this.context, conn);
    this.renderClock = new Slew(cadence);
    this.interpolator = new Interpolator(this.session.replica, cadence);
    this.messages = new Messages(this.context, this.interpolator.scene);
    this.migration = new Migration(this.messages);
    const controller = new Controller(this.interpolator);
    this.inputLoop = new InputLoop(this.context, controller);
    this.delegation = new Delegation(controller);
    this.steppedAt = this.updatedAt = settings.now();
    // A hidden page whose server has died gets no packets either.
    if (welcome.region && dial) this.timer = setInterval(() => this.poll(), ACK_AFTER_MS);
    this.session.listen();
  }

  update(now: number): void {
    this.clearEvents();
    const elapsed = now - this.updatedAt;
    this.updatedAt = now;
    this.guard(() =>
      this.step(now, () => {
        this.inputLoop.run(this.session, this.migration.agreed, now, elapsed, this.present);
        this.delegation.follow();
        this.delegation.send(this.session.uplink, Math.floor(this.present));
      }),
    );
    this.hidden = false;
    if (this.error) throw this.error;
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

  /** Runs between updates. It decodes any packet, and then does what the game has left undone for too long. */
  private poll(decode?: (now: number) => void): void {
    this.guard(() => {
      const now = this.context.settings.now();
      decode?.(now);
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
      this.end(asError(thrown));
    }
  }

  /** Sends one update's packets. Given simulate, which may add to them, it also draws. */
  private step(now: number, simulate?: () => void): void {
    const move = this.migration.step(this.session, now - this.steppedAt, this.interpolator.time, Boolean(simulate));
    if (move) this.moveTo(move);
    this.steppedAt = now;
    const { session } = this;
    const sessions = [session, ...this.migration.standbys];
    for (const each of sessions) each.beginPackets(now);
    if (simulate && session.replica.newestFrame) {
      this.present = session.sync.present(now, session.replica.status.roundTrip);
      simulate();
      this.draw(now);
    }
    for (const each of sessions) each.endPackets(now);
    this.messages.requests.expire(now);
  }

  private moveTo({ session, interrupted }: Move): void {
    this.session = session;
    this.interrupted ||= interrupted;
    if (interrupted) this.inputLoop.recorder.restart(session.replica.status.pressesRun);
    this.interpolator.switchReplica(session.replica);
    this.delegation.follow(true);
    this.inputLoop.predictor.switchReplica();
    this.messages.hold(session, false);
  }

  /** Clears what the last update reported, if the game has seen it. */
  private clearEvents(): void {
    if (this.hidden) return;
    this.interrupted = false;
    this.interpolator.scene.clearEvents();
    this.messages.clearEvents();
  }

  private draw(now: number): void {
    const { scene, cadence } = this.interpolator;
    const { replica, sync } = this.session;
    const { present, delay } = this.context.settings;
    let target = sync.covered(now, replica.packets.loss);
    if (present || delay > 0) target = this.present - (present ? 0 : cadence.ticks(delay));
    const time = Math.max(this.renderClock.advance(now, target), 0);
    this.interpolator.draw(time);
    replica.messages.drain((message) => {
      if (cadence.tick(message.frame) > time) return false;
      if (message.stream === FIELD_STREAM) return applyFields(scene, message, replica.drawnFrame);
      return this.messages.deliver(message, replica.messages, this.hidden);
    });
    if (this.hidden) for (const view of scene.views) view.coalesce(scene.updates);
  }
}
