import { retain } from "../../common/util.js";
import type { Mismatch } from "../../schema/bind/compare.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { OWNER } from "../../schema/viewer.js";
import type { Recorder } from "../input/recorder.js";
import type { Controller } from "../interpolate/control.js";
import type { RenderedEntity } from "../interpolate/entity.js";
import type { Sample } from "../replica/appearance.js";
import type { Edits } from "./edit.js";
import { type JumpLimits, Member } from "./member.js";
import type { Choose, ControlRequests } from "./request.js";

/** A predicted spawn's key is its tick times this, plus its rank among the tick's spawns of its type. */
export const SPAWNS_PER_TICK = 64;

/** Gives the game an entity that has been delegated to the client, as of a sample. */
export type Delegate = (entity: RenderedEntity, sample: Sample) => void;

/** Keeps track of which entities are predicted. */
export class PredictedSet {
  readonly members: Member[] = [];
  /** The names of the types that are predicted. */
  readonly types = new Map<string, Choose | undefined>();

  constructor(
    private readonly controller: Controller,
    private readonly recorder: Recorder,
    private readonly delegate: Delegate,
    private readonly limits: JumpLimits,
    readonly requests: ControlRequests,
    /** What steps have done to the entities outside it. */
    readonly edits: Edits,
  ) {}

  memberOf(entity: RenderedEntity | undefined): Member | undefined {
    return entity?.controlled ? this.members.find((member) => member.entity === entity) : undefined;
  }

  /** Returns the member that stands for a predicted spawn, which a replay finds there already. */
  spawn(type: EntityType, origin: number, value: Struct): Member {
    let member = this.spawnedAs(type, origin).find(({ absent }) => absent);
    if (!member) {
      member = new Member(this.controller.spawnPredicted(type), this.limits);
      member.origin = origin;
      Object.assign(member.entity.value, member.copyOf(value));
      this.members.push(member);
    }
    member.absent = false;
    member.status = "awake";
    member.sim = member.copyOf(value);
    return member;
  }

  /** Gives each predicted spawn the server's entity as soon as that is heard of, before it could be shown twice. */
  merge(): void {
    for (const arrived of this.controller.interpolator.scene.awake) {
      if (!arrived.source.origin || arrived.id !== 0 || arrived.gone) continue;
      const predicted = this.spawnedAs(arrived.type, arrived.source.origin).find(({ entity }) => !entity.source.born);
      if (predicted) this.controller.merge(predicted.entity, arrived);
    }
  }

  /** Removes the predicted spawns of ticks that the server has run without them, and names the first. */
  removeUnspawned(frame: number, tick: number): Mismatch | undefined {
    let wrong: Mismatch | undefined;
    for (const { entity, origin, status } of this.members) {
      const made = Math.floor(origin / SPAWNS_PER_TICK);
      if (entity.source.born || entity.source.left || made > tick || this.recorder.awaits(made, frame)) continue;
      this.controller.remove(entity);
      if (status !== "destroyed") wrong ??= { field: entity.type.name, predicted: "spawned", actual: "absent" };
    }
    return wrong;
  }

  /** Brings the membership up to a frame, and reports whether that calls for a replay. */
  updateMembers(frame: number): boolean {
    this.requests.choose(this.types, frame);
    retain(this.members, ({ entity }) => !entity.gone && !entity.source.left);
    const inView = this.members.length;
    retain(this.members, (member) => this.keeps(member, frame));
    const before = this.members.length;
    const { scene } = this.controller.interpolator;
    for (const entity of scene.awake) this.admit(entity, frame);
    for (const name of this.types.keys()) for (const entity of scene.viewFor(name).all) this.admit(entity, frame);
    // The later changes to one that has been let go become edits.
    return this.members.length > before || before < inView;
  }

  /** Hands every member back to the timeline. */
  releaseAll(): void {
    for (const { entity } of this.members.splice(0)) {
      if (!entity.source.born) this.controller.remove(entity);
      else if (!entity.source.left) this.controller.releaseControl(entity);
    }
    this.requests.release(Infinity);
    for (const entity of this.edits.logs.keys()) this.edits.forget(entity);
  }

  /** Ends a frame: it shows the edits, and hides what has been destroyed. */
  showChanges(): void {
    const { scene } = this.controller.interpolator;
    const destroyed = new Set(this.edits.show());
    for (const { entity, status } of this.members) if (status === "destroyed") destroyed.add(entity);
    for (const entity of destroyed) scene.viewOf(entity).hide(entity);
    for (const view of scene.views.values()) view.finishHiding(scene.updates, (entity) => destroyed.has(entity));
  }

  private spawnedAs(type: EntityType, origin: number): Member[] {
    return this.members.filter((m) => m.entity.type === type && m.origin === origin && !m.entity.source.left);
  }

  private admit(entity: RenderedEntity, frame: number): void {
    if (entity.controlled || entity.gone || entity.source.left || !this.types.has(entity.type.name)) return;
    const sample = entity.source.at(frame);
    if (!sample || !this.wants(entity, sample, frame) || !this.controller.canTakeControl(entity, sample)) return;
    this.edits.beforeControl(entity, sample);
    this.controller.takeControl(entity, sample);
    this.members.push(new Member(entity, this.limits));
  }

  private wants(entity: RenderedEntity, { header: { viewer, delegated } }: Sample, frame: number): boolean {
    if (delegated || !entity.type.isPredictedBy(viewer)) return false;
    return viewer === OWNER || this.requests.chosen.get(entity) === frame;
  }

  private keeps(member: Member, frame: number): boolean {
    const { entity } = member;
    const truth = entity.source.at(frame);
    if (!truth) return true;
    member.origin = 0;
    if (this.wants(entity, truth, frame) && truth.header.viewer === entity.header.viewer) return true;
    if (truth.header.delegated) this.delegate(entity, truth);
    else this.release(entity, truth);
    return false;
  }

  private release(entity: RenderedEntity, truth: Sample): void {
    if (entity.changesParent(truth)) entity.confirm(truth.frame, truth);
    this.controller.releaseControl(entity);
    this.edits.standIn(entity, truth);
  }
}
