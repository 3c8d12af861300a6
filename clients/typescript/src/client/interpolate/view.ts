import { retain } from "../../common/util.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import type { Appearance } from "../replica/appearance.js";

/** What a cast needs of its entities. */
interface Player {
  readonly id: number;
  readonly source: Appearance;
  readonly value: Struct;
  readonly gone: boolean;
  readonly enteredIn: number;
}

interface Change<RenderedEntity> {
  entity: RenderedEntity;
  before: Struct;
  after: Struct;
}

/** The entities of one type that are on screen, and what the last update did to them. */
export class TypeView<RenderedEntity extends Player> {
  /** In order of appearance. */
  readonly all: RenderedEntity[] = [];
  readonly spawned: RenderedEntity[] = [];
  readonly moved: RenderedEntity[] = [];
  readonly despawned: RenderedEntity[] = [];
  changes: Change<RenderedEntity>[] = [];
  /** Those that have left the view and are still on screen, and the earliest of their departures. */
  private readonly leaving = new Set<RenderedEntity>();
  private oldestLeft = Infinity;

  constructor(readonly type: EntityType) {}

  /** Notes a change to an entity's fields that do not blend. */
  change(entity: RenderedEntity, apply: () => void): void {
    const before = this.type.codec.copy(entity.value, false);
    apply();
    this.changes.push({ entity, before, after: this.type.codec.copy(entity.value, false) });
  }

  clearEvents(): void {
    for (const list of [this.spawned, this.moved, this.despawned, this.changes]) list.length = 0;
  }

  /** Reduces what happened while the game was not looking to its net effect, which is bounded by what is in view. */
  coalesce(update: number): void {
    retain(this.spawned, (entity) => !entity.gone);
    retain(this.moved, (entity) => !entity.gone);
    retain(this.despawned, (entity) => entity.enteredIn !== update);
    const net = new Map<RenderedEntity, Change<RenderedEntity>>();
    for (const change of this.changes) {
      const { entity } = change;
      if (entity.enteredIn !== update) net.set(entity, { ...change, before: (net.get(entity) ?? change).before });
    }
    this.changes = [...net.values()];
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
   * Nothing tells which old entity a new one is the return of. So that the two are never on screen together, an entity
   * waits for all of its type that left the view before it was born.
   */
  mustWait(entity: RenderedEntity): boolean {
    return entity.id === 0 && this.oldestLeft < entity.source.born;
  }
}
