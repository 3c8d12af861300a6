import { Authority } from "./authority.js";
import { type Arrival, Cadence, Slew, Sync } from "./clock.js";
import type { Settings } from "./config.js";
import type { Conn } from "./conn.js";
import { asError, DisconnectError } from "./errors.js";
import { Postman } from "./link/postman.js";
import { FIELD_STREAM, FIRST_CHANNEL } from "./link/streams.js";
import { Uplink } from "./link/uplink.js";
import { Mail } from "./mail.js";
import { Driver } from "./playback/driver.js";
import { showFields } from "./playback/show.js";
import { Stage } from "./playback/stage.js";
import { Runner } from "./predict/runner.js";
import { Flag } from "./replica/intake.js";
import { Replica } from "./replica/replica.js";
import type { Welcome } from "./schema/schema.js";

// A hidden page gets no frames and few timers, but it still gets packets, so those keep the session going. They are
// acknowledged when the game has not done so lately; after longer they are drawn too, so that nothing piles up.
const ACK_AFTER_MS = 100;
const AWAY_AFTER_MS = 1000;

/** All of a client but its public face: what it does for each packet, and in each update. */
export class Session {
  readonly cadence: Cadence;
  readonly replica: Replica;
  readonly stage: Stage;
  readonly uplink: Uplink;
  readonly runner: Runner;
  readonly authority: Authority;
  readonly mail: Mail;
  /** With which to resume. */
  readonly secret: Uint8Array | undefined;
  /** Why it has ended. */
  error: Error | undefined;
  bytesReceived = 0;
  /** The server's time, in ticks. */
  present = 0;
  private readonly postman: Postman;
  private readonly sync: Sync;
  private readonly render: Slew;
  private readonly arrivals: Arrival[] = [];
  private heard = false;
  private servedAt: number;
  private updatedAt: number;
  /** Whether things have been drawn that the game has yet to hear of. */
  private away = false;

  constructor(
    readonly conn: Conn,
    welcome: Welcome,
    readonly settings: Settings,
  ) {
    const { schema } = welcome;
    this.cadence = new Cadence(schema.tickRate, welcome.sendRate);
    this.sync = new Sync(this.cadence);
    this.render = new Slew(this.cadence);
    this.replica = new Replica(schema, this.cadence, settings.maxStateBytes);
    this.stage = new Stage(this.replica, this.cadence);
    this.uplink = new Uplink(welcome.maxDatagram, (packet) => conn.send(packet));
    this.postman = new Postman(FIRST_CHANNEL + (schema.channels?.length ?? 0), this.uplink, this.cadence);
    this.mail = new Mail(welcome, this.stage.roster, this.postman, settings.maxQueuedBytes);
    const driver = new Driver(this.stage);
    this.runner = new Runner(schema, this.replica, driver, this.uplink, settings);
    this.authority = new Authority(this.replica.delegated, driver, this.uplink);
    this.secret = (welcome.resumeSeconds ?? 0) > 0 ? crypto.getRandomValues(new Uint8Array(16)) : undefined;
    this.servedAt = this.updatedAt = settings.now();
    conn.listen(
      (payload) => this.guard(() => this.receive(payload)),
      (error) => this.end(error),
    );
  }

  update(now: number): void {
    if (!this.away) this.turn();
    const elapsed = now - this.updatedAt;
    this.updatedAt = now;
    this.guard(() =>
      this.serve(now, () => {
        this.runner.run(now, elapsed, this.present, this.sync.jitter);
        this.authority.follow();
        this.authority.send(Math.floor(this.present));
        this.draw(now);
      }),
    );
    this.away = false;
    if (this.error) throw this.error;
  }

  end(error: Error): void {
    if (this.error) return;
    this.error = error;
    this.mail.expire(0, error);
    // Nothing acknowledges a goodbye, so it is said more than once.
    const goodbye = Uplink.goodbye(error instanceof DisconnectError ? error.reason : error.message);
    for (let i = 0; i < 3; i++) this.conn.send(goodbye);
    this.conn.close();
  }

  /** Whatever fails leaves the state half changed, so it ends the session. */
  private guard(work: () => void): void {
    try {
      if (!this.error) work();
    } catch (thrown) {
      this.end(asError(thrown));
    }
  }

  private receive(payload: Uint8Array): void {
    const now = this.settings.now();
    this.bytesReceived += payload.length;
    this.heard = true;
    const packet = this.replica.receive(payload, now);
    if (packet?.fresh) this.arrivals.push({ frame: packet.frame, at: now });
    if (packet?.mailAck) this.postman.acknowledge(packet.mailAck);
    if (now - this.servedAt < ACK_AFTER_MS) return;
    this.serve(now, () => {
      if (now - this.updatedAt < AWAY_AFTER_MS) return;
      if (!this.away) this.turn();
      this.away = true;
      this.runner.predictor.stop();
      this.authority.follow();
      this.draw(now);
    });
  }

  /** Sends one update's packets, with whatever play adds to them. */
  private serve(now: number, play: () => void): void {
    const { replica, uplink } = this;
    uplink.begin(replica.intake.ack(now), this.heard);
    if (this.heard && this.secret && !(replica.status.flags & Flag.resumable)) uplink.session(this.secret);
    this.heard = false;
    this.servedAt = now;
    this.sync.observe(this.arrivals.splice(0));
    if (this.sync.ready) {
      this.present = this.sync.present(now, replica.status.roundTrip);
      play();
    }
    if (this.error) return; // a step has closed the client
    this.postman.send(now);
    uplink.end();
    this.mail.expire(now);
  }

  private turn(): void {
    this.stage.turn();
    this.mail.turn();
  }

  private draw(now: number): void {
    const { replica, stage, cadence } = this;
    const { present, delay } = this.settings;
    let target = this.sync.covered(now, replica.intake.loss);
    if (present || delay > 0) target = this.present - (present ? 0 : cadence.ticks(delay));
    stage.draw(Math.max(this.render.advance(now, target), 0));
    replica.mail.open((letter) => {
      if (cadence.tick(letter.frame) > stage.time) return false;
      if (letter.stream === FIELD_STREAM) return showFields(stage.roster, letter, replica.drawnFrame);
      return this.mail.open(letter, replica.mail, this.away);
    });
    if (this.away) for (const cast of stage.casts) cast.condense(stage.roster.update);
  }
}
