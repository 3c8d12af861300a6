import { DisconnectError } from "../common/errors.js";
import type { Conn } from "../protocol/link/conn.js";
import type { Struct } from "../schema/codec.js";
import { checkWelcome, type Hello } from "../schema/schema.js";
import { type ClientConfig, complete } from "./config.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { MessageKind } from "./messages.js";
import { Outbox } from "./outbox.js";
import type { Physics } from "./predict/predictor.js";
import { owns, type Step, scopeOf, stepOf } from "./scope.js";
import { type Reach, Session } from "./update.js";
import { View } from "./view.js";

/** Describes a client's connection. Times are in milliseconds. */
export interface Stats {
  /** To the server and back, or 0 until that is known. */
  roundTrip: number;
  /** How far behind the server's present the world is drawn. */
  delay: number;
  /** The recent share of packets lost on the way from the server. */
  loss: number;
  bytesReceived: number;
  bytesSent: number;
  /** How many predictions were wrong, and how far they moved the present in all. */
  corrections: number;
  correctedDistance: number;
}

type Side<R, K extends "request" | "reply"> = R extends Record<K, infer T> ? T : never;

/** Receives a server's world and draws it into its views. */
export class Client<G extends Game = AnyGame> {
  readonly #session: Session;
  readonly #views: View<unknown>[];

  /** Starts on a connection, given the parsed welcome that Server.Greet returned. Most games call connect instead. */
  constructor(conn: Conn, welcome: unknown, config?: ClientConfig);
  /** @internal */
  constructor(conn: Conn, welcome: unknown, config: ClientConfig, reach: Reach);
  constructor(conn: Conn, welcome: unknown, config: ClientConfig = {}, reach?: Reach) {
    const checked = checkWelcome(welcome);
    this.#session = new Session(conn, checked, complete(config), reach);
    this.#views = this.#session.interpolator.views.map((view) => new View(this.#session, view));
  }

  /**
   * Sends what is due, and moves every view to the render time for now. Call it once a frame. It throws once the
   * connection has ended: a DisconnectError if either end meant that.
   */
  update(now: number = this.#session.settings.now()): void {
    this.#session.update(now);
  }

  view<K extends keyof G["entities"]>(name: K): View<G["entities"][K]> {
    return this.#views[named(this.#session.types, name, "entity type").index] as View<G["entities"][K]>;
  }

  outbox<K extends keyof G["inputs"]>(name: K): Outbox<G["inputs"][K]> {
    return new Outbox(named(this.#session.loop.inputs, name, "input"));
  }

  /**
   * Runs a step for each entity of a view that the client owns, so that they respond at once. The server should run
   * the same arithmetic. Several calls run in the order in which they were made.
   */
  predict<T, I>(
    view: View<T>,
    from: Outbox<I>,
    run: (step: Step<G>, entity: Entity, value: T, input: I) => void,
  ): void {
    const session = this.#session;
    if (!session.loop.predictor.set.views.has(view.view)) view.simulate();
    const scope = scopeOf<T>(session, view.view);
    this.predictWorld((step) => {
      for (const [entity, value] of scope.simulated()) {
        if (owns(session, entity)) run(step, entity, value, from.line.at(step.tick) as I);
      }
    });
  }

  /** Runs one step over all that View.simulate has chosen, for games in which players collide. */
  predictWorld(run: (step: Step<G>) => void, physics?: Physics): void {
    const { predictor } = this.#session.loop;
    predictor.systems.push((tick, replay) => run(stepOf(this.#session, tick, replay)));
    if (physics) predictor.physics.push(physics);
  }

  /** Sends a message in the next update. It throws if a value does not fit its field, or the queue is full. */
  tell<K extends keyof G["messages"]>(name: K, message: Partial<G["messages"][K]>): void {
    if (this.#session.error) throw this.#session.error;
    this.#session.mail.post(this.#message(name, false), message as Struct);
  }

  /** The messages that the last update received. */
  heard<K extends keyof G["messages"]>(name: K): G["messages"][K][] {
    return this.#message(name, false).heard as G["messages"][K][];
  }

  /**
   * Sends a request. It fails with the server's error, the one that ended the connection, or a TimeoutError, after
   * which the server may still have acted.
   */
  async ask<K extends keyof G["requests"]>(
    name: K,
    request: Partial<Side<G["requests"][K], "request">>,
    timeout = 10_000,
  ): Promise<Side<G["requests"][K], "reply">> {
    const { mail, settings, error } = this.#session;
    if (error) throw error;
    const reply = await mail.ask(this.#message(name, true), request as Struct, settings.now() + timeout);
    return reply as Side<G["requests"][K], "reply">;
  }

  /** Whether to run the steps given to predict and predictWorld. Inputs are sent either way. */
  get predicting(): boolean {
    return this.#session.loop.predicting;
  }

  set predicting(on: boolean) {
    this.#session.loop.predicting = on;
  }

  /** As in ClientConfig. The render time glides to where a change puts it. */
  get present(): boolean {
    return this.#session.settings.present;
  }

  set present(on: boolean) {
    this.#session.settings.present = on;
  }

  /** As in ClientConfig; 0 adapts. */
  get delay(): number {
    return this.#session.settings.delay;
  }

  set delay(ms: number) {
    this.#session.settings.delay = complete({ delay: ms }).delay;
  }

  /** The server time that the views show, in ticks. It never runs backwards. */
  get renderTime(): number {
    return this.#session.interpolator.time;
  }

  /** Whether everything that the client could see when it joined, or when the round began, is on screen. */
  get loaded(): boolean {
    const { loadedFrame, drawnFrame } = this.#session.leg.replica;
    return loadedFrame !== 0 && drawnFrame >= loadedFrame;
  }

  get paused(): boolean {
    return this.#session.leg.replica.paused;
  }

  /**
   * Whether the last update carried on after the failure of a server, in a world of several. The world may have gone
   * back to a checkpoint, and reliable messages and presses, to and from this client, may be lost.
   */
  get interrupted(): boolean {
    return this.#session.interrupted;
  }

  /** What carries the packets now, such as "webtransport" or "websocket". */
  get transport(): string | undefined {
    return this.#session.leg.conn.transport;
  }

  stats(): Stats {
    const { present, cadence, bytesReceived, bytesSent, loop } = this.#session;
    const { replica } = this.#session.leg;
    const { corrections, correctedDistance } = loop.predictor;
    return {
      roundTrip: replica.status.roundTrip,
      delay: (1000 * (present - this.renderTime)) / cadence.tickRate,
      loss: replica.packets.loss,
      bytesReceived,
      bytesSent,
      corrections,
      correctedDistance,
    };
  }

  /** The hello that asks to resume this client's session on a new connection. */
  hello(): Hello {
    return this.#session.leg.hello();
  }

  /** Tells the server that the client is leaving, and disconnects. */
  close(): void {
    this.#session.end(new DisconnectError("the client left"));
  }

  #message(name: PropertyKey, isRequest: boolean): MessageKind {
    const kinds = this.#session.mail.kinds.filter((kind) => Boolean(kind.reply) === isRequest);
    return named(kinds, name, isRequest ? "request" : "message");
  }
}
