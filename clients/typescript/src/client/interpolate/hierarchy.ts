import { retain } from "../../common/util.js";
import { Transform } from "../../schema/pose/transform.js";
import type { Sample } from "../replica/appearance.js";
import { type Attachments, MAX_ANCESTORS, REATTACHMENT, type RenderedEntity, worldTransform } from "./entity.js";
import type { Planner } from "./motion.js";
import type { Scene } from "./scene.js";

/** Keeps entities attached to their parents. */
export class Hierarchy {
  private readonly children = new Set<RenderedEntity>();
  private readonly reparented: Attachments = new Map();

  constructor(
    private readonly scene: Scene,
    private readonly planner: Planner,
  ) {}

  /** Brings entities on screen, each after its parent. The rest wait for another draw. */
  enter(waiting: RenderedEntity[], frame: number): void {
    for (let pass = 0, before = 0; pass <= MAX_ANCESTORS && waiting.length !== before; pass++) {
      before = waiting.length;
      retain(waiting, (entity) => {
        if (this.attach(entity, entity.source.at(frame) as Sample)) this.scene.enter(entity);
        return entity.id === 0;
      });
    }
  }

  /** Gives an entity the parent that a sample names. It fails if that is not on screen. */
  attach(entity: RenderedEntity, { extras }: Sample): boolean {
    const parent = this.scene.find(this.scene.resolve(extras.refs[0] ?? 0, extras.refsFrame));
    return (parent !== undefined || !extras.refs[0]) && this.setParent(entity, parent);
  }

  /** Reports whether a sample names a parent that has yet to come on screen. */
  awaitsParent(entity: RenderedEntity, { extras: { refs, refsFrame } }: Sample): boolean {
    if (!entity.attachable || !refs[0] || this.scene.resolve(refs[0], refsFrame)) return false;
    return !this.scene.slots.find(refs[0] - 1, refsFrame)?.left;
  }

  /** Reports whether an entity may move on to a sample. If not, it keeps its trajectory and tries again. */
  reattach(entity: RenderedEntity, sample: Sample, time: number): boolean {
    const { parent } = entity;
    const jumps = entity.source.jumps(sample) - entity.jumps;
    if (entity.unshown || jumps === 0) return true;
    if (!this.attach(entity, sample)) {
      entity.stale = true;
      return false;
    }
    if (jumps % REATTACHMENT === 0 && entity.type.smoothing !== "snap") {
      this.reparented.set(entity, { parent, local: Transform.of(entity.layout, this.planner.poseAt(entity, time)) });
    }
    return true;
  }

  /** Gives a controlled entity another parent, and leaves it where it is drawn in the world. */
  reparent(entity: RenderedEntity, parent: RenderedEntity | undefined): void {
    const transform = worldTransform(entity);
    if (parent === entity.parent || !this.setParent(entity, parent) || entity.movedIn === 0) return;
    transform.within(worldTransform(parent)).write(entity.layout, entity.drawn);
    entity.layout.setPose(entity.value, entity.drawn);
  }

  /** Hides each change of parent as a correction: the entity starts from where it would have been in the world. */
  fadeReparented(time: number, fadeEnd: number): void {
    if (this.reparented.size === 0) return;
    const starts = [...this.reparented.keys()].map(
      (entity) => [entity, worldTransform(entity, this.reparented)] as const,
    );
    for (const [entity, world] of starts.sort(([a], [b]) => a.depth - b.depth)) {
      const due = entity.drawn.slice();
      world.within(worldTransform(entity.parent)).write(entity.layout, entity.drawn);
      entity.fade.begin(entity.layout, due, entity.drawn, time, fadeEnd);
      entity.layout.setPose(entity.value, entity.drawn);
      this.scene.wake(entity);
    }
    this.reparented.clear();
  }

  /** Marks as moved every descendant of an entity that has moved. */
  markChildrenMoved(): void {
    for (const child of this.children) {
      let at = child.parent;
      for (let depth = 1; at && at.movedIn !== this.scene.updates && depth < MAX_ANCESTORS; depth++) at = at.parent;
      if (child.gone || !child.parent) this.children.delete(child);
      else if (at?.movedIn === this.scene.updates) this.scene.markMoved(child);
    }
  }

  /** Fails for a cycle, as there can be while samples of other entities are missing. */
  private setParent(entity: RenderedEntity, parent: RenderedEntity | undefined): boolean {
    const was = entity.parent;
    entity.parent = parent;
    if (entity.depth > MAX_ANCESTORS) entity.parent = was;
    if (entity.parent) this.children.add(entity);
    return entity.parent === parent;
  }
}
