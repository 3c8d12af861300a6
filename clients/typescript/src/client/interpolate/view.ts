import { retain } from "../../common/util.js";
import { Backlog, type FieldChange } from "./backlog.js";
import type { RenderedEntity } from "./entity.js";

/** The entities of one type that are on screen, and what the last update did to them. */
export class TypeView {
  /** In order of appearance. */
  readonly all: RenderedEntity[] = [];
  readonly spawned: RenderedEntity[] = [];
  readonly moved: RenderedEntity[] = [];
  readonly despawned: RenderedEntity[] = [];
  readonly changes: FieldChange[] = [];
  /** These have the changes instead, while the page is hidden. */
  readonly backlogs = new Map<RenderedEntity, Backlog>();
  /** Those that a prediction has destroyed, which are in none of the lists above. */
  readonly hidden: RenderedEntity[] = [];
  /** Those that have left the view and are still on screen, and the earliest of their departures. */
  private readonly leaving = new Set<RenderedEntity>();
  private oldestLeft = Infinity;

  clearEvents(): void {
    for (const list of [this.spawned, this.moved, this.despawned, this.changes]) list.length = 0;
    this.backlogs.clear();
  }

  /**
   * Reduces what happened while the page was hidden to its net effect, which is bounded by what is in view, and to the
   * changes of reliable fields. It returns the bytes that those take.
   */
  coalesce(update: number): number {
    const { backlogs } = this;
    retain(this.spawned, (entity) => !entity.gone);
    retain(this.moved, (entity) => !entity.gone);
    retain(this.despawned, (entity) => entity.enteredIn !== update);
    for (const change of this.changes.splice(0)) {
      const { entity } = change;
      const backlog = backlogs.get(entity) ?? new Backlog(entity);
      backlogs.set(entity, backlog);
      backlog.add(change, entity.enteredIn === update);
    }
    let bytes = 0;
    for (const [entity, backlog] of backlogs) {
      if (entity.enteredIn === update && (entity.gone || entity.hidden)) backlogs.delete(entity);
      else bytes += backlog.bytes;
    }
    return bytes;
  }

  /** Follows a draw. It has the game see an entity despawn, unless it has already. */
  hide(entity: RenderedEntity): void {
    if (entity.hidden || entity.gone) return;
    entity.hidden = true;
    this.hidden.push(entity);
    if (!this.spawned.includes(entity)) this.despawned.push(entity);
  }

  /** Follows the calls of hide. Entities that are destroyed no longer spawn again, with the same id and value. */
  finishHiding(update: number, isDestroyed: (entity: RenderedEntity) => boolean): void {
    if (this.hidden.length === 0) return;
    const lists = [this.all, this.spawned, this.moved];
    for (const list of lists) retain(list, (entity) => !entity.hidden);
    retain(this.despawned, (entity) => !(entity.hidden && entity.gone));
    retain(this.changes, ({ entity }) => !entity.hidden);
    retain(this.hidden, (entity) => {
      if (entity.gone || entity.source.left || isDestroyed(entity)) return !entity.gone;
      entity.hidden = false;
      entity.enteredIn = entity.movedIn = update;
      for (const list of lists) list.push(entity);
      return false;
    });
  }

  addDeparture(entity: RenderedEntity): void {
    if (entity.source.destroyed) return;
    this.leaving.add(entity);
    this.oldestLeft = Math.min(this.oldestLeft, entity.source.left);
  }

  dropDeparted(): void {
    this.oldestLeft = Infinity;
    for (const entity of this.leaving) {
      if (entity.gone || !entity.source.left) this.leaving.delete(entity);
      else this.oldestLeft = Math.min(this.oldestLeft, entity.source.left);
    }
  }

  /**
   * An entity that comes back into view has a new NetID. So that it is never drawn twice, a new entity
   * waits for all of its type that left the view before it was born.
   */
  mustWait(entity: RenderedEntity): boolean {
    return entity.id === 0 && this.oldestLeft < entity.source.born;
  }
}
