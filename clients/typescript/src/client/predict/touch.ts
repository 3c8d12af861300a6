// Of an entity that is no member, a step gets a copy of the drawn value, with the edits of earlier ticks. When the step
// ends, what it has changed in the copy becomes an edit.

import type { Part } from "../../schema/bind/part.js";
import { save, unlike, writeTo } from "../../schema/bind/values.js";
import type { Struct } from "../../schema/codec.js";
import { FloatCodec } from "../../schema/quantize/floats.js";
import type { RenderedEntity } from "../interpolate/entity.js";
import type { Edit } from "./edit.js";

/** The running step's access to one entity. */
export class Touch {
  readonly value: Struct;
  destroyed: boolean;
  private readonly before: Struct;
  /** Until this is set, the value shares its slices and maps with the one drawn. */
  private deep = false;

  constructor(
    private readonly entity: RenderedEntity,
    private readonly earlier: Edit | undefined,
  ) {
    this.destroyed = Boolean(earlier?.destroyed);
    this.before = earlier ? entity.copyValue() : entity.value;
    if (earlier) writeTo(this.before, earlier.values);
    this.value = entity.type.codec.copy(this.before, false);
  }

  /** Precedes a change. */
  deepen(): void {
    const { entity, value } = this;
    if (!this.deep) writeTo(value, save(entity.type.parts, value), true);
    this.deep = true;
  }

  /** Returns what the step has done, if anything. */
  end(tick: number): Edit | undefined {
    const { entity, value, before } = this;
    const destroyed = this.destroyed && !this.earlier?.destroyed;
    const written = unlike(entity.type.parts, value, before).filter((part) => !part.unpredicted);
    for (const part of written) part.set(value, stored(part, value));
    const changed = unlike(written, value, before);
    return destroyed || changed.length > 0 ? { tick, values: save(changed, value), destroyed } : undefined;
  }
}

/** Returns a part as Go's field would hold it, sharing nothing with what the step assigned. */
function stored(part: Part, value: Struct): unknown {
  const { codec } = part;
  const copy = codec.copy(part.get(value), true);
  return codec instanceof FloatCodec ? codec.rounded(copy as number) : copy;
}
