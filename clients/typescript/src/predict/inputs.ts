import type { Stage } from "../playback/stage.js";
import { compileType, pack, refsOf, unpackWith } from "../schema/compile.js";
import type { StructForm } from "../schema/containers.js";
import { type Holder, maxBytes } from "../schema/form.js";
import { OWNER, type Part, partsOf } from "../schema/layout.js";
import { demand, type Schema, type Type } from "../schema/schema.js";
import { EMPTY, same } from "../util.js";
import type { Recorder } from "./recorder.js";

const MAX_INPUT_BYTES = 128;
const MAX_INPUT_REFS = 8;

interface Context {
  schema: Schema;
  stage: Stage;
  recorder: Recorder;
  maxReplay: number;
  /** Called when the input for the tick under way changes. */
  changed(): void;
}

/** A client's inputs of one type. */
export class InputLine {
  readonly name: string;
  readonly form: StructForm;
  private readonly presses: Part[];
  /** The input for the next tick as the server will read it, and the one that a press keeps waiting. */
  private held: Holder;
  private next: Holder | undefined;
  private packed: Uint8Array = EMPTY;
  private refs: number[] = [];
  /** The render time of the press that is held, if one is. */
  private pressedAt: number | undefined;
  private readonly history: Holder[];
  private sampled = 0;

  constructor(
    private readonly index: number,
    type: Type,
    private readonly context: Context,
  ) {
    this.name = type.name;
    this.form = compileType(type, context.schema);
    const { size } = this.form;
    demand(maxBytes(size) <= MAX_INPUT_BYTES && size.refs <= MAX_INPUT_REFS, `the input ${type.name} is too large`);
    this.presses = partsOf(this.form, OWNER).filter(({ field }) => field.press);
    this.held = this.form.zero();
    this.history = new Array(context.maxReplay + 2).fill(this.held);
  }

  set(given: Holder): void {
    const value = this.form.copy(given, true);
    const pressed = this.presses.filter((press) => press.get(value));
    // While a press waits for its tick, the aim and the view time stay as they were then.
    const fresh = this.pressedAt === undefined ? value : this.form.copy(this.held, true);
    for (const press of pressed) press.set(fresh, true);
    if (pressed.length > 0) this.pressedAt ??= this.context.stage.time;
    this.next = this.released(value);
    this.hold(fresh);
  }

  /** Fixes the input of a tick, and sends it unless it is too late for that. */
  sample(tick: number, send: boolean): void {
    const { stage, recorder } = this.context;
    const pressed = this.pressedAt !== undefined && send && recorder.canPress;
    this.history[tick % this.history.length] = pressed ? this.held : this.released(this.held);
    this.sampled = tick;
    if (!this.next || !send) return;
    const refs = this.refs.map((id) => stage.roster.nameOf(id));
    recorder.record(this.index, { tick, view: this.pressedAt ?? stage.time, packed: this.packed, refs }, pressed);
    if (!pressed) return;
    this.pressedAt = undefined;
    this.hold(this.next);
  }

  at(tick: number): Holder {
    return tick > this.sampled ? this.held : this.history[tick % this.history.length];
  }

  private released(value: Holder): Holder {
    const copy = this.form.copy(value, false);
    for (const press of this.presses) press.set(copy, false);
    return copy;
  }

  /** Rounds an input as it will be on the wire, so that both ends step with the same value. */
  private hold(value: Holder): void {
    const packed = pack(this.form, value);
    const refs = refsOf(this.form, value);
    if (same(packed, this.packed) && same(refs, this.refs)) return;
    this.packed = packed;
    this.refs = refs;
    this.held = unpackWith(this.form, packed, refs);
    this.context.changed();
  }
}
