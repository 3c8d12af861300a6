import { same } from "../../common/util.js";
import { type Message, type NetID, NO_NET_ID } from "../../protocol/wire/wire.js";
import type { Struct } from "../../schema/codec.js";
import type { Extras } from "../replica/appearance.js";
import type { Slots } from "../replica/slots.js";
import { type RenderedEntity, renderedOf } from "./entity.js";
import { TypeView } from "./view.js";

/** A live screen never counts this far. */
const UNUSED_IDS = 2 ** 50;

/** The entities on screen, found by the game's ids and by the server's NetIDs. */
export class Scene {
  /** Counts the updates that the game has seen. */
  updates = 1;
  /** Whether any entity has come or gone since this was cleared. */
  changed = false;
  /** The entities that have new samples or are moving, those not yet on screen included. A draw visits only these. */
  readonly awake: RenderedEntity[] = [];
  /** The entities that hold references, which can change when any other comes or goes. */
  readonly referring = new Set<RenderedEntity>();
  private readonly byId = new Map<number, RenderedEntity>();
  private lastId = 0;
  /** Set for a playback, which has all its samples and no messages. */
  recorded = false;

  /** By the name of their type, which is the same on every server. */
  readonly views = new Map<string, TypeView>();

  constructor(public slots: Slots) {}

  playRecorded(): void {
    this.recorded = true;
    this.lastId = UNUSED_IDS;
  }

  viewOf(entity: RenderedEntity): TypeView {
    return this.viewFor(entity.type.name);
  }

  viewFor(name: string): TypeView {
    return this.views.get(name) ?? (this.views.set(name, new TypeView()).get(name) as TypeView);
  }

  clearEvents(): void {
    this.updates++;
    for (const view of this.views.values()) view.clearEvents();
  }

  find(id: number): RenderedEntity | undefined {
    return this.byId.get(id);
  }

  wake(entity: RenderedEntity): void {
    if (!entity.awake) this.awake.push(entity);
    entity.awake = true;
  }

  enter(entity: RenderedEntity): void {
    const { source } = entity;
    if (!this.recorded || !source.shownAs || this.byId.has(source.shownAs)) source.shownAs = ++this.lastId;
    entity.id = source.shownAs;
    entity.entry[0] = entity.id;
    entity.enteredIn = this.updates;
    this.byId.set(entity.id, entity);
    this.viewOf(entity).all.push(entity);
    this.viewOf(entity).spawned.push(entity);
    if (entity.type.codec.size.refs > 0) this.referring.add(entity);
    this.changed = true;
  }

  /** An entity that came and went between two draws is never shown. */
  exit(entity: RenderedEntity): void {
    entity.gone = true;
    entity.source.rendered = undefined;
    entity.source.retired = true;
    if (!this.byId.delete(entity.id)) return;
    this.viewOf(entity).despawned.push(entity);
    this.referring.delete(entity);
    this.changed = true;
  }

  markMoved(entity: RenderedEntity): void {
    if (entity.movedIn !== this.updates) this.viewOf(entity).moved.push(entity);
    entity.movedIn = this.updates;
  }

  markChanged(entity: RenderedEntity, before: Struct): void {
    this.viewOf(entity).changes.push({ entity, before, after: entity.copyValue() });
  }

  /** Returns the id of the entity on screen that had a slot in a frame, or 0. A reference is the slot plus one. */
  resolve(ref: number, frame: number): number {
    const source = ref ? this.slots.find(ref - 1, frame) : undefined;
    return source && (!source.left || source.left > frame) ? (renderedOf(source)?.id ?? 0) : 0;
  }

  refsOf({ refs, refsFrame }: Extras): number[] {
    return refs.map((ref) => this.resolve(ref, refsFrame));
  }

  /** Empties the references whose targets have gone. */
  onScreen(refs: readonly number[]): number[] {
    return refs.map((id) => (this.byId.has(id) ? id : 0));
  }

  netIDOf(id: number): NetID {
    return this.find(id)?.source ?? NO_NET_ID;
  }

  /** Returns an appearance's entity once it is on screen as of a frame, "over" once it has ended, or else nothing. */
  reached(netID: NetID, frame: number): RenderedEntity | "over" | undefined {
    const source = this.slots.exact(netID);
    const reused = (this.slots.find(netID.slot, Infinity)?.born ?? 0) > netID.born;
    if (!source) return !netID.born || reused ? "over" : undefined;
    const entity = renderedOf(source);
    if (!entity) return source.left ? "over" : undefined;
    return entity.id && Math.max(entity.shownFrame, entity.controlled ? entity.confirmed : 0) >= frame
      ? entity
      : undefined;
  }

  /** Returns the ids of some appearances, with 0 for each that is not on screen. */
  shownIDs(refs: NetID[]): number[] {
    return refs.map((netID) => this.reached(netID, 0)).map((e) => (!e || e === "over" ? 0 : e.id));
  }

  /** Returns the ids of a message's references, once all that it names has been reached. */
  awaitRefs({ needs, refs, frame }: Message): number[] | undefined {
    for (const netID of needs) {
      const entity = this.reached(netID, frame);
      if (!entity || (entity !== "over" && fieldsLag(entity, frame))) return undefined;
    }
    const entities = refs.map((netID) => this.reached(netID, 0));
    return entities.every((e) => e !== undefined) ? entities.map((e) => (e === "over" ? 0 : e.id)) : undefined;
  }
}

/** Reports whether a change of reliable fields up to a frame, which the entity has reached, is still to come. */
function fieldsLag(entity: RenderedEntity, frame: number): boolean {
  const { source, reliable } = entity;
  const sample = source.at(Math.max(entity.shownFrame, entity.confirmed));
  if (!sample || reliable.length === 0 || entity.fieldsClosed) return false;
  return Math.max(entity.fieldsFrame, entity.reliableSince) < frame && !same(reliable, source.reliableLanes(sample));
}
