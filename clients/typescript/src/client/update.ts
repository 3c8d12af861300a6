import { asError, DisconnectError } from "../common/errors.js";
import { Cadence, Slew } from "../protocol/clock/clock.js";
import type { Conn } from "../protocol/link/conn.js";
import { FIELD_STREAM } from "../protocol/link/stream.js";
import { disconnectPacket } from "../protocol/uplink/uplink.js";
import { type EntityType, entityTypesOf } from "../schema/bind/type.js";
import type { Hello, Welcome } from "../schema/schema.js";
import type { Settings } from "./config.js";
import { Authority } from "./delegation.js";
import { Driver } from "./interpolate/drive.js";
import { applyFields } from "./interpolate/fields.js";
import { Interpolator } from "./interpolate/interpolator.js";
import { Mail } from "./messages.js";
import { Travel } from "./migration.js";
import { InputLoop } from "./prediction.js";
import type { RedialConn } from "./redial/redial.js";
import { Leg } from "./session.js";

// A hidden page gets no frames and few timers, but it still gets packets, so those keep the session going. They are
// acknowledged when the game has not done so lately; after longer they are drawn too, so that nothing piles up.
const ACK_AFTER_MS = 100;
const AWAY_AFTER_MS = 1000;

/** Opens a connection to a room at a server. Both default to those that the game gave. */
export type Reach = (hello: Hello, signal: AbortSignal, server?: string, room?: string) => Promise<Conn>;

/** All of a client but its public face: what it does for each packet, and in each update. */
export class Session {
  readonly cadence: Cadence;
  readonly types: EntityType[];
  /** How long a server keeps a session that has no connection. */
  readonly graceMs: number;
  readonly interpolator: Interpolator;
  readonly loop: InputLoop;
  readonly authority: Authority;
  readonly mail: Mail;
  readonly travel = new Travel(this);
  leg: Leg;
  /** Why it has ended. */
  error: Error | undefined;
  interrupted = false;
  bytesReceived = 0;
  bytesSent = 0;
  /** The server's time, in ticks. */
  present = 0;
  private readonly render: Slew;
  private readonly pulse: ReturnType<typeof setInterval> | undefined;
  private servedAt: number;
  private updatedAt: number;
  /** Whether things have been drawn that the game has yet to hear of. */
  private away = false;

  constructor(
    conn: Conn,
    readonly welcome: Welcome,
    readonly settings: Settings,
    readonly reach: Reach | undefined,
  ) {
    const { schema } = welcome;
    this.cadence = new Cadence(schema.tickRate, welcome.sendRate);
    this.types = entityTypesOf(schema);
    this.graceMs = 1000 * (welcome.resumeSeconds ?? 0);
    this.render = new Slew(this.cadence);
    this.leg = new Leg(this, conn, undefined, 0);
    this.interpolator = new Interpolator(this.leg.replica, this.cadence);
    this.mail = new Mail(this);
    const driver = new Driver(this.interpolator);
    this.loop = new InputLoop(schema, driver, settings);
    this.authority = new Authority(driver);
    this.servedAt = this.updatedAt = settings.now();
    // A hidden page whose server has died gets no packets either.
    if (welcome.region && reach) this.pulse = setInterval(() => this.attend(), ACK_AFTER_MS);
    this.leg.listen();
  }

  update(now: number): void {
    this.turn();
    const elapsed = now - this.updatedAt;
    this.updatedAt = now;
    this.guard(() =>
      this.serve(now, () => {
        this.loop.run(this.leg, this.travel.agreed, now, elapsed, this.present);
        this.authority.follow();
        this.authority.send(this.leg.uplink, Math.floor(this.present));
      }),
    );
    this.away = false;
    if (this.error) throw this.error;
  }

  /** Does some work between updates, and then whatever the game has left undone for too long. */
  attend(work?: (now: number) => void): void {
    this.guard(() => {
      const now = this.settings.now();
      work?.(now);
      if (now - this.servedAt < ACK_AFTER_MS) return;
      if (now - this.updatedAt < AWAY_AFTER_MS) return this.serve(now);
      this.turn();
      this.away = true;
      this.serve(now, () => {
        this.loop.predictor.stop();
        this.authority.follow();
      });
    });
  }

  /** Carries on with another server. */
  moveTo(leg: Leg, interrupted: boolean): void {
    this.leg = leg;
    (leg.redial as RedialConn).resumes = true;
    this.interrupted ||= interrupted;
    if (interrupted) this.loop.recorder.restart(leg.replica.status.pressesRun);
    this.interpolator.switchReplica(leg.replica);
    this.authority.follow(true);
    this.loop.predictor.switchReplica();
    this.mail.hold(false);
  }

  end(error: Error): void {
    if (this.error) return;
    this.error = error;
    clearInterval(this.pulse);
    this.mail.expire(0, error);
    const packet = disconnectPacket(error instanceof DisconnectError ? error.reason : error.message);
    for (const leg of this.legs) {
      // Nothing acknowledges a disconnect, so it is said more than once.
      for (let i = 0; i < 3; i++) leg.conn.send(packet);
      leg.close(error);
    }
  }

  get legs(): Leg[] {
    return [this.leg, ...this.travel.detours];
  }

  /** Whatever fails leaves the state half changed, so it ends the session. */
  private guard(work: () => void): void {
    try {
      if (!this.error) work();
    } catch (thrown) {
      this.end(asError(thrown));
    }
  }

  /** Sends one update's packets. Given a play, which may add to them, it also draws. */
  private serve(now: number, play?: () => void): void {
    this.travel.roam(now - this.servedAt, Boolean(play));
    this.servedAt = now;
    const { leg, legs } = this;
    for (const each of legs) each.beginReport(now);
    if (play && leg.replica.newestFrame) {
      this.present = leg.sync.present(now, leg.replica.status.roundTrip);
      play();
      this.draw(now);
    }
    for (const each of legs) each.endReport(now);
    this.mail.expire(now);
  }

  /** Clears what the game has seen. */
  private turn(): void {
    if (this.away) return;
    this.interrupted = false;
    this.interpolator.clearEvents();
    this.mail.turn();
  }

  private draw(now: number): void {
    const { interpolator, cadence } = this;
    const { replica, sync } = this.leg;
    const { present, delay } = this.settings;
    let target = sync.covered(now, replica.packets.loss);
    if (present || delay > 0) target = this.present - (present ? 0 : cadence.ticks(delay));
    interpolator.draw(Math.max(this.render.advance(now, target), 0));
    replica.messages.drain((message) => {
      if (cadence.tick(message.frame) > interpolator.time) return false;
      if (message.stream === FIELD_STREAM) return applyFields(interpolator.scene, message, replica.drawnFrame);
      return this.mail.open(message, replica.messages, this.away);
    });
    if (this.away) for (const view of interpolator.views) view.coalesce(interpolator.scene.updates);
  }
}
