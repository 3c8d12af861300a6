// The public client, a typed layer over ClientCore. The game's functions run only inside update. Start at update.ts,
// which runs the mechanisms in the folders below in order.

import { DisconnectError } from "../common/errors.js";
import type { Conn } from "../protocol/link/conn.js";
import type { Misprediction } from "../protocol/wire/control.js";
import { checkWelcome, type Difference, type Hello } from "../protocol/wire/handshake.js";
import type { Struct } from "../schema/codec.js";
import type { MessageSchema, Schema } from "../schema/schema.js";
import { pairSchemas } from "../schema/version.js";
import { type ClientConfig, complete } from "./config.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { InputSampler, Outbox } from "./input.js";
import type { MessageType } from "./messages.js";
import { type Playback, playbackOf } from "./playback.js";
import type { Physics } from "./predict/predictor.js";
import { owns, type Step, scopeOf, stepOf } from "./scope.js";
import type { Dial } from "./session.js";
import { ClientCore } from "./update.js";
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
  /** How many unreliable messages the link had no room for. */
  messagesDropped: number;
  /** In how many ticks a delegated entity had to wait its turn, as too many had changed. */
  updatesDeferred: number;
  /** How many predictions were wrong, and how far they moved the present in all. */
  corrections: number;
  correctedDistance: number;
  /** The cause of the last correction. */
  misprediction: Misprediction | undefined;
}

type Side<R, K extends "request" | "reply"> = R extends Record<K, infer T> ? T : never;

/** Receives a server's world and draws it into its views. */
export class Client<G extends Game = AnyGame> {
  /** How the server's schema differs from the one given when connecting. */
  readonly differences: readonly Difference[];
  readonly #core: ClientCore;
  readonly #views: View<unknown>[];

  /** Starts on a connection, given the parsed welcome that Server.Greet returned. Most games call connect instead. */
  constructor(conn: Conn, welcome: unknown, config?: ClientConfig);
  /** @internal */
  constructor(conn: Conn, welcome: unknown, config: ClientConfig, dial: Dial);
  constructor(conn: Conn, welcome: unknown, config: ClientConfig = {}, dial?: Dial) {
    const checked = checkWelcome(welcome);
    if (config.schema) pairSchemas(checked.schema, config.schema as Schema);
    this.differences = checked.differences ?? [];
    this.#core = new ClientCore(conn, checked, complete(config), (config.schema as Schema) ?? checked.schema, dial);
    this.#views = this.#core.context.namedTypes.map((type) => new View(this.#core, type));
  }

  /**
   * Sends what is due, and moves every view to the render time for now. Call it once a frame. It throws once the
   * connection has ended: a DisconnectError if either end meant that.
   */
  update(now: number = this.#core.context.settings.now()): void {
    this.#core.update(now);
  }

  view<K extends keyof G["entities"]>(name: K): View<G["entities"][K]> {
    const { namedTypes } = this.#core.context;
    return this.#views[namedTypes.indexOf(named(namedTypes, name, "entity type"))] as View<G["entities"][K]>;
  }

  outbox<K extends keyof G["inputs"]>(name: K): Outbox<G["inputs"][K]> {
    return named(this.#core.inputLoop.inputs, name, "input");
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
    if (!this.#core.inputLoop.predictor.set.types.has(view.type)) view.simulate();
    const scope = scopeOf<T>(this.#core, view.type);
    this.predictWorld((step) => {
      for (const [entity, value] of scope.simulated()) {
        if (owns(this.#core, entity)) run(step, entity, value, (from as InputSampler).at(step.tick) as I);
      }
    });
  }

  /** Runs one step over all that View.simulate has chosen, for games in which players collide. */
  predictWorld(run: (step: Step<G>) => void, physics?: Physics): void {
    const { predictor } = this.#core.inputLoop;
    predictor.systems.push((tick, replay) => run(stepOf(this.#core, tick, replay)));
    if (physics) predictor.physics.push(physics);
  }

  /** Shows again, beside the live world, the last milliseconds that have arrived. It needs a playbackWindow. */
  playback(last: number): Playback<G> {
    return playbackOf(this.#core, last);
  }

  /** Sends a message in the next update. It throws if a value does not fit its field, or the queue is full. */
  tell<K extends keyof G["messages"]>(name: K, message: Partial<G["messages"][K]>): void {
    if (this.#core.error) throw this.#core.error;
    this.#core.messages.send(this.#core.session, this.#message(name, false), message as Struct);
  }

  /** The messages that the last update received. */
  heard<K extends keyof G["messages"]>(name: K): G["messages"][K][] {
    const { context } = this.#core;
    const isNamed = ({ body }: MessageSchema) => body.name === name;
    if (context.own.messages?.some(isNamed) && !context.welcome.schema.messages?.some(isNamed)) return [];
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
    const { messages, session, context, error } = this.#core;
    if (error) throw error;
    const type = this.#message(name, true);
    const send = (call: number) => messages.send(session, type, request as Struct, call);
    return (await messages.requests.ask(type, context.settings.now() + timeout, send)) as Side<
      G["requests"][K],
      "reply"
    >;
  }

  /** Whether to run the steps given to predict and predictWorld. Inputs are sent either way. */
  get predicting(): boolean {
    return this.#core.inputLoop.predicting;
  }

  set predicting(on: boolean) {
    this.#core.inputLoop.predicting = on;
  }

  /** As in ClientConfig. The render time glides to where a change puts it. */
  get present(): boolean {
    return this.#core.context.settings.present;
  }

  set present(on: boolean) {
    this.#core.context.settings.present = on;
  }

  /** As in ClientConfig; 0 adapts. */
  get delay(): number {
    return this.#core.context.settings.delay;
  }

  set delay(ms: number) {
    this.#core.context.settings.delay = complete({ delay: ms }).delay;
  }

  /** The server time that the views show, in ticks. It never runs backwards. */
  get renderTime(): number {
    return this.#core.interpolator.time;
  }

  /** Whether everything that the client could see when it joined, or when the round began, is on screen. */
  get loaded(): boolean {
    const { loadedFrame, drawnFrame } = this.#core.session.replica;
    return loadedFrame !== 0 && drawnFrame >= loadedFrame;
  }

  get paused(): boolean {
    return this.#core.session.replica.paused;
  }

  /**
   * Whether the last update carried on after the failure of a server, in a world of several. The world may have gone
   * back to a checkpoint, and reliable messages and presses, to and from this client, may be lost.
   */
  get interrupted(): boolean {
    return this.#core.interrupted;
  }

  /** What carries the packets now, such as "webtransport" or "websocket". */
  get transport(): string | undefined {
    return this.#core.session.conn.transport;
  }

  stats(): Stats {
    const { present, context, inputLoop, session } = this.#core;
    const { status, packets } = session.replica;
    const { corrections, correctedDistance, misprediction } = inputLoop.predictor;
    const delay = (1000 * (present - this.renderTime)) / context.cadence.tickRate / session.sync.speed;
    return {
      roundTrip: status.roundTrip,
      delay,
      loss: packets.loss,
      ...context.traffic,
      updatesDeferred: this.#core.delegation.deferred,
      corrections,
      correctedDistance,
      misprediction,
    };
  }

  /** The hello that asks to resume this client's session on a new connection. */
  hello(): Hello {
    return this.#core.session.hello();
  }

  /** Tells the server that the client is leaving, and disconnects. */
  close(): void {
    this.#core.end(new DisconnectError("the client left"));
  }

  #message(name: PropertyKey, isRequest: boolean): MessageType {
    const types = this.#core.messages.types.filter((type) => Boolean(type.reply) === isRequest);
    return named(types, name, isRequest ? "request" : "message");
  }
}
