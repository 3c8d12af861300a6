// A prediction can change an entity that stays on the timeline. The timeline goes on underneath, as if it had not: the
// override is put on after each draw, and taken off before the next.

import { retain } from "../../common/util.js";
import { NO_VALUES, parentIn, save, unlike, type Values, writeTo } from "../../schema/bind/values.js";
import type { RenderedEntity } from "./entity.js";
import type { Interpolator } from "./interpolator.js";

/** The parts of an entity that show a predicted value. */
export class Override {
  /** These are on screen, in place of those covered and the parent that the timeline has given it. */
  private shown = NO_VALUES;
  private covered = NO_VALUES;
  private parent: RenderedEntity | undefined;

  constructor(
    private readonly entity: RenderedEntity,
    private readonly interpolator: Interpolator,
  ) {}

  /** Gives the entity back its own values. */
  lift(): void {
    writeTo(this.entity.value, this.covered);
    if (parentIn(this.covered) !== undefined) this.interpolator.hierarchy.setParent(this.entity, this.parent);
    this.covered = NO_VALUES;
  }

  /** Follows a draw. It shows values, which may be none, in place of those that it last had. */
  apply(values: Values): void {
    const { entity, shown: was } = this;
    const { scene, hierarchy } = this.interpolator;
    const { value, type } = entity;
    if (entity.gone) {
      writeTo(value, was);
      return;
    }
    this.maskChanges();
    const before = entity.copyValue();
    writeTo(before, was);
    this.covered = save(values.keys(), value);
    this.parent = entity.parent;
    this.shown = values;
    writeTo(value, values);
    const parent = parentIn(values);
    if (parent !== undefined) hierarchy.setParent(entity, scene.find(parent));
    const changed = unlike(type.parts, before, value);
    if (changed.some((part) => !part.blends)) scene.markChanged(entity, before);
    if (changed.length > 0) scene.markMoved(entity);
  }

  /** Has the timeline's changes tell what was on screen, and drops those that the override has hidden. */
  private maskChanges(): void {
    const { entity, shown } = this;
    retain(this.interpolator.scene.viewOf(entity).changes, ({ entity: changed, before, after }) => {
      if (changed !== entity || shown.size === 0) return true;
      writeTo(before, shown);
      writeTo(after, shown);
      return unlike(entity.type.parts, before, after).some((part) => !part.blends);
    });
  }
}
