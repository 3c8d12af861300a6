import { retain } from "../../common/util.js";
import { Transform } from "../../schema/pose/transform.js";
import { lengthOf, subtract, type Vector } from "../../schema/pose/vector.js";
import type { Appearance, Sample } from "../replica/appearance.js";
import { MAX_ANCESTORS, type RenderedEntity } from "./entity.js";
import type { Planner } from "./motion.js";
import type { Scene } from "./scene.js";

/** Keeps entities attached to their parents. */
export class Hierarchy {
  /** The entities that have a parent, and some that had one. */
  readonly children = new Set<RenderedEntity>();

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

  /**
   * Reports whether a sample is about where its entity was going in the world, or where its parent has carried it.
   * Otherwise the server has put it somewhere.
   */
  followsOn(source: Appearance, sample: Sample): boolean {
    const index = source.search(sample.frame);
    const speed = (of: Appearance | undefined, to: number): number => {
      const [before, after] = [source.samples[to - 1].frame, source.samples[to].frame];
      return lengthOf(subtract(this.sampledPosition(of, after), this.sampledPosition(of, before))) / (after - before);
    };
    return index >= 2 && speed(source, index) <= 2 * (speed(source, index - 1) + speed(this.parentIn(sample), index));
  }

  /** Returns where the samples put an entity in the world in a frame, or the origin for none. */
  sampledPosition(source: Appearance | undefined, frame: number): Vector {
    const { planner } = this;
    let transform = new Transform();
    for (let at = source, depth = 0; at?.samples.length && depth <= MAX_ANCESTORS; depth++) {
      const index = Math.max(at.search(frame), 0);
      const sample = at.samples[index];
      const pose = planner.sampledPose(at, index, planner.cadence.tick(frame));
      transform = Transform.of(sample.header.layout, pose).multiply(transform);
      at = this.parentIn(sample);
    }
    return transform.pos;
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
  setParent(entity: RenderedEntity, parent: RenderedEntity | undefined): boolean {
    const was = entity.parent;
    entity.parent = parent;
    if (entity.depth > MAX_ANCESTORS) entity.parent = was;
    if (entity.parent) this.children.add(entity);
    return entity.parent === parent;
  }

  private parentIn({ header, extras: { refs, refsFrame } }: Sample): Appearance | undefined {
    return header.layout.attachable && refs[0] ? this.scene.slots.find(refs[0] - 1, refsFrame) : undefined;
  }
}
