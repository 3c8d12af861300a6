import { EMPTY, same } from "../common/util.js";
import type { Input } from "../protocol/uplink/uplink.js";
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
   * counts for one tick. Call it before update, so that it goes with the picture that the player saw. In a hidden
   * page it does not hold: the player counts as silent unless the game goes on calling this.
   */
  set(value: Partial<T>): void;
}

/** @internal Describes what is on screen. Only a press tells where entities are drawn. */
export type Picture = Pick<Input, "view" | "lead" | "drawn">;

/** @internal Turns what the game sets in each frame into one input for each tick. */
export class InputSampler implements Outbox<unknown> {
  readonly name: string;
  readonly codec: StructCodec;
  private readonly presses: Part[];
  /** The input for the next tick as the server will read it, and the one to follow it once a press has run. */
  private held: Struct;
  private next: Struct | undefined;
  private packed: Uint8Array = EMPTY;
  private refs: number[] = [];
  /** The picture of the press that is held, if one is. */
  private pressedAt: Picture | undefined;
  /** The last tick that had been sampled when that press was made, or 0 before the first. */
  private pressedAfter = 0;
  private readonly history: Struct[];
  /** The last tick that has an input. */
  sampled = 0;
  /** Whether the game has called set since the last update that sampled a tick. */
  renewed = false;

  constructor(
    private readonly index: number,
    type: Type,
    schema: Schema,
    private readonly predictor: Predictor,
    private readonly picture: () => Picture,
  ) {
    this.name = type.name;
    this.codec = compileType(type, schema);
    const { size } = this.codec;
    demand(maxBytes(size) <= MAX_INPUT_BYTES && size.refs <= MAX_INPUT_REFS, `the input ${type.name} is too large`);
    this.presses = partsOf(this.codec).filter(({ field }) => field.press);
    this.held = this.codec.zero();
    this.history = new Array(predictor.settings.maxReplay + 2).fill(this.held);
  }

  set(given: object): void {
    if (this.index === ABSENT) return;
    const value = this.codec.copy(completed(this.codec, given as Struct, this.name), true);
    const pressed = this.presses.filter((press) => press.get(value));
    // While a press waits for its tick, the aim and the picture stay as they were then.
    const fresh = this.pressedAt === undefined ? value : this.codec.copy(this.held, true);
    for (const press of pressed) press.set(fresh, true);
    if (this.pressedAt === undefined) this.pressedAfter = this.sampled;
    if (pressed.length > 0) this.pressedAt ??= { ...this.picture(), drawn: this.predictor.drawnPositions() };
    this.next = this.released(value);
    this.renewed = true;
    this.hold(fresh);
  }

  /** Fixes the input of a tick, and sends it unless it is too late for that. */
  sample(tick: number, recorder: Recorder, send: boolean): void {
    const { scene } = this.predictor.controller.interpolator;
    const pressed = this.pressedAt !== undefined && send && recorder.canPress;
    this.history[tick % this.history.length] = pressed ? this.held : this.released(this.held);
    this.sampled = tick;
    if (!this.next || !send) return;
    // A timer may update a hidden page whose frames have stopped. With nothing sent, the server stops the player.
    if (!this.renewed && !pressed && globalThis.document?.hidden) return;
    const refs = this.refs.map((id) => scene.netIDOf(id));
    const waited = this.pressedAfter && tick - this.pressedAfter - 1;
    const picture = this.pressedAt ?? this.picture();
    recorder.record(this.index, { ...picture, tick, packed: this.packed, refs, waited }, pressed);
    if (!pressed) return;
    this.pressedAt = undefined;
    this.hold(this.next);
  }

  at(tick: number): Struct {
    return tick > this.sampled ? this.held : this.history[tick % this.history.length];
  }

  private released(value: Struct): Struct {
    const copy = this.codec.copy(value, false);
    for (const press of this.presses) press.set(copy, false);
    return copy;
  }

  /** Rounds an input as it will be on the wire, so that both ends step with the same value. */
  private hold(value: Struct): void {
    const packed = pack(this.codec, value);
    const refs = refsOf(this.codec, value);
    if (same(packed, this.packed) && same(refs, this.refs)) return;
    this.packed = packed;
    this.refs = refs;
    this.held = unpackWith(this.codec, packed, refs);
    this.predictor.stale = true;
  }
}
