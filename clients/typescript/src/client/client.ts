// The public client, a typed layer over ClientCore. The game's functions run only inside update. Start at update.ts,
// which runs the mechanisms in the folders below in order.

import { DisconnectError } from "../common/errors.js";
import type { Conn } from "../protocol/link/conn.js";
import type { Misprediction } from "../protocol/wire/control.js";
import { checkWelcome, type Difference, type Hello } from "../protocol/wire/handshake.js";
import type { Struct } from "../schema/codec.js";
import type { Schema } from "../schema/schema.js";
import { pairSchemas } from "../schema/version.js";
import { type ClientConfig, complete } from "./config.js";
import type { Dial } from "./context.js";
import { type AnyGame, type Entity, type Game, named } from "./game.js";
import type { InputSampler, Outbox } from "./input.js";
import type { MessageType } from "./messages.js";
import { type Playback, playbackOf } from "./playback.js";
import type { Physics } from "./predict/predictor.js";
import { owns, type Step, scopeOf, stepOf } from "./scope.js";
import { ClientCore } from "./update.js";
import { type View, viewsOf } from "./view.js";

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
  /** How many unreliable messages the link had no room for, and held ones that the next server could not take. */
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
  readonly #core: ClientCore;
  readonly #view: <T>(name: PropertyKey) => View<T>;

  /**
   * Starts on a transport of the game's own; most games call connect instead. Pass what the function hello returns to
   * Go's Server.Greet, and its parsed welcome here. In a world of several servers, such a client stays with its first.
   */
  constructor(conn: Conn, welcome: unknown, config?: ClientConfig);
  /** @internal */
  constructor(conn: Conn, welcome: unknown, config: ClientConfig, dial: Dial);
  constructor(conn: Conn, welcome: unknown, config: ClientConfig = {}, dial?: Dial) {
    const checked = checkWelcome(welcome);
    if (config.schema) pairSchemas(checked.schema, config.schema as Schema);
    this.#core = new ClientCore(conn, checked, complete(config), (config.schema as Schema) ?? checked.schema, dial);
    this.#view = viewsOf(this.#core);
  }

  /**
   * How the present server's schema differs from the one given when connecting.
   *
   * While a world is being updated, the next server may have another schema, send rate or datagram size. After a move
   * to such a server:
   * - Views, outboxes, steps and a smoothing that the game set carry on.
   * - Entities keep their numbers, value objects and delegations. View.changed may list one with equal values.
   * - A field that the server lacks becomes zero in the entities on screen.
   * - Reliable fields start from the server's values, so they may skip steps.
   * - Predicted spawns and edits that are unconfirmed are undone, until the server's own arrive.
   * - Inputs and pending presses are packed again. Those of a type that the server lacks are not sent.
   * - So are held messages and requests. One that the server cannot take counts in messagesDropped, and its ask fails.
   */
  get differences(): readonly Difference[] {
    return this.#core.context.welcome.differences ?? [];
  }

  /**
   * Sends what is due, and moves every view to the render time for now. Call it once a frame. It throws once the
   * connection has ended: a DisconnectError if either end meant that, or the error that a step threw. If no server of a
   * world takes the client over, the error ends with the last refusal's reason.
   *
   * After a second with no call, as in a hidden page, the client keeps the views current by itself, and calls none of
   * the game's functions. The next call reports the net effect, and every reliable message and reliable change.
   */
  update(now: number = this.#core.context.settings.now()): void {
    this.#core.update(now);
  }

  /** The entities of a type. It is always the same object. */
  view<K extends keyof G["entities"]>(name: K): View<G["entities"][K]> {
    return this.#view(name);
  }

  /** Where to set the player's input of a type. */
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
    if (!this.#core.inputLoop.predictor.set.types.has(view.name)) view.simulate();
    this.predictWorld((step) => {
      for (const [entity, value] of scopeOf<T>(this.#core, view.type).simulated()) {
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

  /** The messages that the last update received, and the echoes of those that were told before it. */
  heard<K extends keyof G["messages"]>(name: K): G["messages"][K][] {
    const { context, messages } = this.#core;
    const heard = messages.heard.get(name as string);
    const isOwn = context.own.messages?.some(({ body, reply }) => body.name === name && !reply);
    if (!heard && !isOwn) this.#message(name, false); // which throws at a name that is unknown
    return (heard ?? []) as G["messages"][K][];
  }

  /**
   * Sends a request. It fails with the server's error, the one that ended the connection, or a TimeoutError, after
   * which the server may still have acted. The timeout is in milliseconds, and defaults to 10,000.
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
    return (await messages.requests.ask(type.name, context.settings.now() + timeout, send)) as Side<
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

  /** As in ClientConfig, and may be set at any time. The render time glides to where a change puts it. */
  get present(): boolean {
    return this.#core.context.settings.present;
  }

  set present(on: boolean) {
    this.#core.context.settings.present = on;
  }

  /** As in ClientConfig, and may be set at any time; 0 adapts. */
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

  /** Whether the server has paused the game. */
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
