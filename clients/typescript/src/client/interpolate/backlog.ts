import { MESSAGE_OVERHEAD } from "../../protocol/message/receive.js";
import { equal } from "../../schema/bind/values.js";
import type { Struct } from "../../schema/codec.js";
import type { StoredBlob } from "../replica/blob.js";
import type { RenderedEntity } from "./entity.js";

/** The value just before and just after a change to fields that do not blend. */
export type FieldChange = { entity: RenderedEntity; before: Struct; after: Struct };

/** A change has two copies of the value, and a number takes eight bytes. */
const BYTES_PER_LANE = 16;

/** One entity's changes while the page is hidden. Each of a reliable field is kept, and others merge with the next. */
export class Backlog {
  readonly changes: FieldChange[] = [];
  /** Estimates what the changes of reliable fields take. */
  bytes = 0;
  /** The last change, if the next may merge with it. */
  private mergeable: FieldChange | undefined;
  /** Copies of a value share these, so only a new version costs anything. */
  private counted: readonly StoredBlob[];

  constructor(entity: RenderedEntity) {
    this.counted = entity.extras.blobs;
  }

  /** An entity that is new to the game has its other fields told by its spawn. */
  add(change: FieldChange, isNew: boolean): void {
    const { entity, before, after } = change;
    const reliable = entity.type.parts.some((part) => part.field.reliable && !equal(part.get(before), part.get(after)));
    if (isNew && !reliable) return;
    if (this.mergeable) this.mergeable.after = after;
    else this.changes.push(change);
    this.mergeable = reliable ? undefined : this.changes.at(-1);
    if (!reliable) return;
    const { blobs } = entity.extras;
    this.bytes += MESSAGE_OVERHEAD + BYTES_PER_LANE * entity.type.width;
    for (const blob of blobs) if (!this.counted.includes(blob)) this.bytes += blob.bytes().length;
    this.counted = blobs;
  }
}
