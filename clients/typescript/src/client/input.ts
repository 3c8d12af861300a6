import { EMPTY, same } from "../common/util.js";
import type { Input } from "../protocol/uplink/uplink.js";
import type { NetID } from "../protocol/wire/wire.js";
import { compileType, completed, pack, refsOf, unpackWith } from "../schema/bind/bind.js";
import type { StructCodec } from "../schema/bind/containers.js";
import { type Part, partsOf } from "../schema/bind/part.js";
import { maxBytes, type Struct } from "../schema/codec.js";
import { demand, type Schema, type Type } from "../schema/schema.js";
import { ABSENT } from "../schema/version.js";
import type { Recorder } from "./input/recorder.js";
import type { Predictor } from "./predict/predictor.js";

const MAX_INPUT_BYTES = 128;
const MAX_INPUT_REFS = 8;

/** Sends a client's inputs of one type. */
export interface Outbox<T> {
  /**
   * Gives the player's input as it is now; a field that is left out is zero. It holds until the next call, and a press
   * counts for one tick.
   *
   * Call it before update. The input then tells which picture the player saw, and a press also tells where the client's
   * own entities were drawn. Go's Input.Rewind gives both back, so the server can cast a ray from the drawn eye.
   *
   * While document.hidden is set, it does not hold, even if a timer calls update: the player counts as silent unless
   * the game goes on calling this. The last input holds again once the page is shown.
   */
  set(value: Partial<T>): void;
}

/** @internal Describes what is on screen. Only a press tells where entities are drawn. */
export type Picture = Pick<Input, "view" | "lead" | "drawn">;

/** @internal Turns what the game sets in each frame into one input for each tick. */
export class InputSampler implements Outbox<unknown> {
  readonly name: string;
  codec!: StructCodec;
  /** The server's number for the type. */
  index!: number;
  private presses!: Part[];
  /** The input that is held, as the game gave it. */
  private given: Struct = {};
  /** The input for the next tick as the server will read it, and the one to follow it once a press has run. */
  private held!: Struct;
  private next: Struct | undefined;
  private packed: Uint8Array = EMPTY;
  private refs: number[] = [];
  /** The picture of the press that is held, if one is. */
  private pressedAt: Picture | undefined;
  /** The last tick that had been sampled when that press was made, or 0 before the first. */
  private pressedAfter = 0;
  private history: Struct[];
  /** The last tick that has an input. */
  sampled = 0;
  /** Whether the game has called set since the last update that sampled a tick. */
  renewed = false;

  constructor(
    index: number,
    type: Type,
    schema: Schema,
    private readonly predictor: Predictor,
    private readonly picture: () => Picture,
  ) {
    this.name = type.name;
    this.history = new Array(predictor.settings.maxReplay + 2).fill({});
    this.bind(index, type, schema);
  }

  /** Follows a server's type, and keeps what the game has given. */
  bind(index: number, type: Type, schema: Schema): void {
    this.index = index;
    this.codec = compileType(type, schema);
    const { size } = this.codec;
    demand(maxBytes(size) <= MAX_INPUT_BYTES && size.refs <= MAX_INPUT_REFS, `the input ${type.name} is too large`);
    this.presses = partsOf(this.codec).filter(({ field }) => field.press);
    this.history = this.history.map((value) => this.codec.copy(value, false));
    this.held = this.codec.zero();
    this.packed = EMPTY;
    this.refs = [];
    if (!this.next) return;
    this.next = this.released(completed(this.codec, this.next));
    this.hold(this.pressedAt ? completed(this.codec, this.given) : this.next);
  }

  set(given: object): void {
    const value = this.codec.copy(completed(this.codec, given as Struct, this.name), true);
    const pressed = this.presses.filter((press) => press.get(value));
    // While a press waits for its tick, the aim and the picture stay as they were then.
    const fresh = this.pressedAt === undefined ? value : this.codec.copy(this.given, true);
    for (const press of pressed) press.set(fresh, true);
    if (this.pressedAt === undefined) this.pressedAfter = this.sampled;
    if (pressed.length > 0) this.pressedAt ??= { ...this.picture(), drawn: this.predictor.drawnPositions() };
    this.next = this.released(value);
    this.renewed = true;
    this.hold(fresh);
  }

  /** Fixes the input of a tick, and sends it unless it is too late for that. */
  sample(tick: number, recorder: Recorder, send: boolean): void {
    const pressed = this.pressedAt !== undefined && send && recorder.canPress;
    this.history[tick % this.history.length] = pressed ? this.held : this.released(this.held);
    this.sampled = tick;
    if (!this.next || !send) return;
    // A timer may update a hidden page whose frames have stopped. With nothing sent, the server stops the player.
    if (!this.renewed && !pressed && globalThis.document?.hidden) return;
    const { given, packed, index: type } = this;
    const refs = this.netIDsOf(this.refs);
    const repack = (schema: Schema) => this.repack(given, schema);
    const waited = this.pressedAfter && tick - this.pressedAfter - 1;
    const picture = this.pressedAt ?? this.picture();
    if (type !== ABSENT) recorder.record({ ...picture, type, tick, packed, refs, waited, repack }, pressed);
    if (!pressed) return;
    this.pressedAt = undefined;
    this.hold(this.next);
  }

  at(tick: number): Struct {
    if (this.index === ABSENT) return this.codec.zero();
    return tick > this.sampled ? this.held : this.history[tick % this.history.length];
  }

  private netIDsOf(ids: number[]): NetID[] {
    return ids.map((id) => this.predictor.controller.interpolator.scene.netIDOf(id));
  }

  private repack(given: Struct, schema: Schema) {
    const served = schema.inputs ?? [];
    const type = served.findIndex(({ name }) => name === this.name);
    const codec = type === ABSENT ? this.codec : compileType(served[type], schema);
    const value = completed(codec, given);
    return { type, packed: pack(codec, value), refs: this.netIDsOf(refsOf(codec, value)) };
  }

  private released(value: Struct): Struct {
    const copy = this.codec.copy(value, false);
    for (const press of this.presses) press.set(copy, false);
    return copy;
  }

  /** Rounds an input as it will be on the wire, so that both ends step with the same value. */
  private hold(value: Struct): void {
    this.given = value;
    const packed = pack(this.codec, value);
    const refs = refsOf(this.codec, value);
    if (same(packed, this.packed) && same(refs, this.refs)) return;
    this.packed = packed;
    this.refs = refs;
    this.held = unpackWith(this.codec, packed, refs);
    this.predictor.stale = true;
  }
}
