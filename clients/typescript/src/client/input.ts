import { EMPTY, same } from "../common/util.js";
import { compileType, pack, refsOf, unpackWith } from "../schema/bind/bind.js";
import type { StructCodec } from "../schema/bind/containers.js";
import { OWNER, type Part, partsOf } from "../schema/bind/layout.js";
import { maxBytes, type Struct } from "../schema/codec.js";
import { demand, type Schema, type Type } from "../schema/schema.js";
import type { Recorder } from "./input/recorder.js";
import type { Interpolator } from "./interpolate/interpolator.js";

const MAX_INPUT_BYTES = 128;
const MAX_INPUT_REFS = 8;

interface Context {
  schema: Schema;
  interpolator: Interpolator;
  recorder: Recorder;
  maxReplay: number;
  /** Called when the input for the tick under way changes. */
  changed(): void;
}

/** A client's inputs of one type. */
export class InputSampler {
  readonly name: string;
  readonly codec: StructCodec;
  private readonly presses: Part[];
  /** The input for the next tick as the server will read it, and the one that a press keeps waiting. */
  private held: Struct;
  private next: Struct | undefined;
  private packed: Uint8Array = EMPTY;
  private refs: number[] = [];
  /** The render time of the press that is held, if one is. */
  private pressedAt: number | undefined;
  private readonly history: Struct[];
  private sampled = 0;

  constructor(
    private readonly index: number,
    type: Type,
    private readonly context: Context,
  ) {
    this.name = type.name;
    this.codec = compileType(type, context.schema);
    const { size } = this.codec;
    demand(maxBytes(size) <= MAX_INPUT_BYTES && size.refs <= MAX_INPUT_REFS, `the input ${type.name} is too large`);
    this.presses = partsOf(this.codec, OWNER).filter(({ field }) => field.press);
    this.held = this.codec.zero();
    this.history = new Array(context.maxReplay + 2).fill(this.held);
  }

  set(given: Struct): void {
    const value = this.codec.copy(given, true);
    const pressed = this.presses.filter((press) => press.get(value));
    // While a press waits for its tick, the aim and the view time stay as they were then.
    const fresh = this.pressedAt === undefined ? value : this.codec.copy(this.held, true);
    for (const press of pressed) press.set(fresh, true);
    if (pressed.length > 0) this.pressedAt ??= this.context.interpolator.time;
    this.next = this.released(value);
    this.hold(fresh);
  }

  /** Fixes the input of a tick, and sends it unless it is too late for that. */
  sample(tick: number, send: boolean): void {
    const { interpolator, recorder } = this.context;
    const pressed = this.pressedAt !== undefined && send && recorder.canPress;
    this.history[tick % this.history.length] = pressed ? this.held : this.released(this.held);
    this.sampled = tick;
    if (!this.next || !send) return;
    const refs = this.refs.map((id) => interpolator.scene.netIDOf(id));
    recorder.record(
      this.index,
      { tick, view: this.pressedAt ?? interpolator.time, packed: this.packed, refs },
      pressed,
    );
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
    this.context.changed();
  }
}
