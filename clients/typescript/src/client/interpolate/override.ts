// A prediction can change an entity that stays on the timeline. The timeline goes on underneath, as if it had not: the
// override is put on after each draw, and taken off before the next.

import { retain } from "../../common/util.js";
import type { Part } from "../../schema/bind/part.js";
import { equal, NO_VALUES, parentIn, save, unlike, type Values, writeTo } from "../../schema/bind/values.js";
import type { RenderedEntity } from "./entity.js";
import type { Interpolator } from "./interpolator.js";

const MAX_FORESEEN = 256;

/** The parts of an entity that show a predicted value. */
export class Override {
  /** These are on screen, in place of those covered and the parent that the timeline has given it. */
  private shown = NO_VALUES;
  private covered = NO_VALUES;
  private parent: RenderedEntity | undefined;
  /**
   * A reliable field must show each of the server's values. These it has shown ahead of the server. Once another comes,
   * the field is among the uncovered.
   */
  private readonly foreseen: [Part, unknown][] = [];
  private readonly uncovered = new Set<Part>();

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

  /** Notes that some parts of the entity's value are on screen already, as the override's. */
  begin(parts: Part[]): void {
    this.shown = save(parts, this.entity.value);
  }

  /** Has the entity's next handover start from the pose and the parent that were last shown. */
  keepPlace(): void {
    const { entity, shown } = this;
    const { scene, hierarchy } = this.interpolator;
    const { layout, drawn } = entity;
    const parent = parentIn(shown);
    if (parent !== undefined) hierarchy.setParent(entity, scene.find(parent));
    if (![...shown.keys()].some((part) => part.blends)) return;
    const value = entity.copyValue();
    layout.setPose(value, drawn);
    writeTo(value, shown);
    layout.readPose(layout.capture(value).row, 0, drawn);
  }

  /** Follows a draw. It shows values, which may be none, in place of those that it last had. */
  apply(wanted: Values): void {
    const { entity } = this;
    const { scene, hierarchy } = this.interpolator;
    const { value, type } = entity;
    if (entity.gone) {
      writeTo(value, this.shown);
      return;
    }
    this.maskChanges();
    const [before, values] = [entity.copyValue(), this.foresee(wanted)];
    writeTo(before, this.shown);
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

  private covering(values: Values): Values {
    return new Map([...values].filter(([part]) => !this.uncovered.has(part)));
  }

  /** Returns those of some values that are to be shown. */
  private foresee(wanted: Values): Values {
    const values = new Map(this.covering(wanted));
    const onScreen = (id: number): number => (this.interpolator.scene.find(id) ? id : 0);
    for (const [part, value] of values) {
      if (part.codec.size.refs > 0) values.set(part, part.codec.mapRefs(value, onScreen));
      if (!part.field.reliable || equal(value, this.shown.get(part))) continue;
      if (this.foreseen.push([part, value]) > MAX_FORESEEN) this.foreseen.shift();
    }
    return values;
  }

  /** Has the timeline's changes tell what was on screen, and drops those that the override has hidden. */
  private maskChanges(): void {
    const { entity, foreseen } = this;
    retain(this.interpolator.scene.viewOf(entity).changes, ({ entity: changed, before, after }) => {
      const { shown } = this;
      if (changed !== entity || shown.size === 0) return true;
      for (const part of unlike([...shown.keys()], before, after)) {
        const i = foreseen.findIndex(([of, value]) => of === part && equal(value, part.get(after)));
        if (i >= 0) foreseen.splice(i, 1);
        else if (part.field.reliable) this.uncovered.add(part);
      }
      this.shown = this.covering(shown);
      writeTo(before, shown);
      writeTo(after, this.shown);
      return unlike(entity.type.parts, before, after).some((part) => !part.blends);
    });
  }
}
