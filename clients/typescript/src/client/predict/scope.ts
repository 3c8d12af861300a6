import type { EntityType } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { Transform } from "../../schema/pose/transform.js";
import { STRANGER } from "../../schema/viewer.js";
import { MAX_ANCESTORS, type RenderedEntity } from "../interpolate/entity.js";
import type { Interpolator } from "../interpolate/interpolator.js";
import type { PredictedSet } from "./set.js";
import { Touch } from "./touch.js";

type Found = RenderedEntity | undefined;

const publicLayout = ({ type }: RenderedEntity) => type.layouts[STRANGER];

/** What a step may do to any entity on screen, as the server's own methods do it. */
export class StepWorld {
  private running = 0;
  private readonly touches = new Map<RenderedEntity, Touch>();
  /** The ids of what the running tick has destroyed. */
  private readonly ended = new Set<number>();

  constructor(
    private readonly interpolator: Interpolator,
    private readonly set: PredictedSet,
  ) {}

  /** Runs the steps of a tick. What they change outside the set is kept, unless it is a preview. */
  run(tick: number, preview: boolean, steps: () => void): void {
    this.running = tick;
    this.touches.clear();
    this.ended.clear();
    steps();
    if (this.ended.size > 0) this.clearRefsToEnded();
    for (const [entity, touch] of this.touches) {
      const edit = !preview && touch.end(tick);
      if (edit) this.set.edits.add(entity, edit);
    }
  }

  /** Returns an entity's value in the tick being run, for reading, if it is there then. */
  peek(entity: Found): Struct | undefined {
    if (!entity || entity.gone) return undefined;
    const member = this.set.memberOf(entity);
    if (member) return member.active ? member.sim : undefined;
    const { left, destroyed } = entity.source;
    // The server may be known to have destroyed one that is still on the timeline.
    if (left && (entity.controlled || (destroyed && this.interpolator.cadence.tick(left) < this.running)))
      return undefined;
    const touch = this.touch(entity);
    return touch.destroyed ? undefined : touch.value;
  }

  /** Is peek for changing, and wakes the entity. */
  get(entity: Found): Struct | undefined {
    const value = this.peek(entity);
    if (!entity || !value) return undefined;
    const member = this.set.memberOf(entity);
    if (member) member.status = "awake";
    else this.touch(entity).deepen();
    return value;
  }

  /** Sorts a type's entities in the server's order. What that has yet to place goes last, by appearance. */
  sort(type: EntityType, entities: RenderedEntity[]): RenderedEntity[] {
    const { order } = this.interpolator.replica;
    if (entities.length > 1) this.set.requests.askOrder(type);
    const rank = ({ source }: RenderedEntity): number => (source.born ? order.rank(source.slot) : undefined) ?? 2 ** 30;
    return entities.sort((a, b) => rank(a) - rank(b) || a.id - b.id);
  }

  /** Marks a member's move in the tick being run as a jump. */
  teleport(entity: Found): void {
    const member = this.set.memberOf(entity);
    if (member?.active) member.teleported = true;
  }

  sleep(entity: Found): void {
    const member = this.set.memberOf(entity);
    if (member?.active) member.status = "asleep";
  }

  /** Ends an entity, and leaves its children where they are in the world. */
  destroy(entity: Found): void {
    if (!entity || !this.peek(entity)) return;
    for (const child of this.withPredicted(this.interpolator.hierarchy.children)) {
      if (this.parentOf(child) === entity) this.moveUnder(child, undefined);
    }
    const member = this.set.memberOf(entity);
    if (member) member.status = "destroyed";
    else this.touch(entity).destroyed = true;
    this.ended.add(entity.id);
  }

  /** Returns where an entity is in the world, or the identity if it is not there. */
  place(entity: Found): Transform {
    let place = new Transform();
    for (let at = entity, depth = 0; at && depth <= MAX_ANCESTORS; at = this.parentOf(at), depth++) {
      const value = this.peek(at);
      if (value) place = Transform.ofValue(publicLayout(at), value).multiply(place);
    }
    return place;
  }

  /** Gives an entity a parent, and leaves it where it is. Otherwise it returns why not. */
  attach(child: Found, parent: Found): string | undefined {
    if (!child || !this.peek(child)) return "the child does not exist";
    if (!child.attachable)
      return `${child.type.name} cannot have a parent; give it an Entity field tagged net:"parent"`;
    if (!parent || !this.peek(parent)) return "the parent does not exist";
    if (!publicLayout(parent).position) return "the parent has no position";
    for (let above: Found = parent, depth = 1; above; above = this.parentOf(above), depth++) {
      if (above === child) return "the entity would be its own ancestor, in a cycle";
      if (depth > MAX_ANCESTORS) return `an entity would have over ${MAX_ANCESTORS} ancestors`;
    }
    this.moveUnder(child, parent);
    return undefined;
  }

  moveUnder(child: Found, parent: Found): void {
    if (!child || this.parentOf(child) === parent) return;
    const value = this.peek(child) as Struct;
    const layout = publicLayout(child);
    this.place(child).within(this.place(parent)).writeValue(layout, value);
    layout.parent?.set(value, parent?.id ?? 0);
  }

  /** Adds to some entities all those that steps may have changed. */
  private withPredicted(entities: Iterable<RenderedEntity>): RenderedEntity[] {
    const { members, edits } = this.set;
    return [...entities, ...edits.logs.keys(), ...this.touches.keys(), ...members.map((member) => member.entity)];
  }

  /** The server sends a reference to what it has destroyed as zero. */
  private clearRefsToEnded(): void {
    for (const entity of this.withPredicted(this.interpolator.scene.referring)) {
      const { layout } = entity;
      const value = layout.maxRefs > 0 && this.peek(entity);
      const refs = value ? layout.capture(value).refs : [];
      if (!value || !refs.some((id) => this.ended.has(id))) continue;
      if (!this.set.memberOf(entity)) this.touch(entity).deepen();
      layout.setRefs(
        value,
        refs.map((id) => (this.ended.has(id) ? 0 : id)),
      );
    }
  }

  private parentOf(entity: RenderedEntity): Found {
    const { parent } = publicLayout(entity);
    const value = parent && this.peek(entity);
    return value && this.interpolator.scene.find(parent.get(value) as number);
  }

  private touch(entity: RenderedEntity): Touch {
    const touch = this.touches.get(entity) ?? new Touch(entity, this.set.edits.logs.get(entity)?.sum());
    this.touches.set(entity, touch);
    return touch;
  }
}
