// Runs a set of entities ahead of the server, so that inputs show at once. The set moves as one: it is checked against
// one server tick, and if any member was wrong, all go back to that tick and replay. Start at Predictor.update.
// scope.ts has what a step may do, and edit.ts what becomes of its changes to entities outside the set.

import { greatest, same } from "../../common/util.js";
import { type Drawn, MAX_DRAWN } from "../../protocol/uplink/uplink.js";
import type { Misprediction } from "../../protocol/wire/control.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { distance } from "../../schema/pose/pose.js";
import { Transform } from "../../schema/pose/transform.js";
import { OWNER } from "../../schema/viewer.js";
import type { Controller } from "../interpolate/control.js";
import { writeSample } from "../interpolate/fields.js";
import { check, takeUnpredicted } from "./check.js";
import type { Member } from "./member.js";
import { StepWorld } from "./scope.js";
import { type PredictedSet, SPAWNS_PER_TICK } from "./set.js";

const CORRECTION_FADE_MS = 150;
/** For how long a guessed input counts as the cause of a correction. */
const GUESS_MEMORY_MS = 100;

/** Whatever a step keeps outside its entities, such as a physics engine. */
export interface Physics {
  /** Keeps the state as of the end of a tick. The last maxReplay ticks may be asked for. */
  save(tick: number): void;
  /** Goes back to the end of a tick. Early on, that can be one that was never saved. */
  restore(tick: number): void;
}

/** Why a tick is being run. A preview runs the tick under way with the input so far, only to draw towards it. */
type Pass = "first" | "replay" | "preview";

export class Predictor {
  readonly systems: ((tick: number, replay: boolean) => void)[] = [];
  readonly physics: Physics[] = [];
  corrections = 0;
  correctedDistance = 0;
  /** The cause of the last correction. */
  misprediction: Misprediction | undefined;
  readonly world: StepWorld;
  /** Whether the preview must run again. */
  stale = true;
  /** The last tick that was run, or 0 while prediction is off. */
  private tick = 0;
  private confirmedFrame = 0;
  private drawnAt = 0;
  /** The oldest tick that the physics can still restore. */
  private oldestSaved = 0;
  /** The tick that may spawn now, or 0, and how many of each type it has. */
  private spawning = 0;
  private readonly spawned = new Map<EntityType, number>();

  constructor(
    readonly set: PredictedSet,
    readonly controller: Controller,
    readonly settings: { maxReplay: number; onMisprediction: (wrong: Misprediction) => void },
  ) {
    this.world = new StepWorld(controller.interpolator, set);
  }

  /** Checks the set against a frame that has the true state of all its members, runs it up to a tick, and draws it. */
  update(frame: number, tick: number, time: number): void {
    this.tick ||= tick - 1;
    this.set.merge();
    if (frame > this.confirmedFrame && this.canPlace(frame)) this.reconcile(frame);
    if (tick - this.tick > this.settings.maxReplay) this.skipTo(tick - 1);
    while (this.tick < tick) this.run(++this.tick, "first");
    this.set.edits.askForReceipts(tick);
    this.draw(time);
  }

  /** Follows a move to another server, which counts frames afresh. With another schema, the members are admitted anew. */
  switchReplica(rebound: boolean): void {
    this.confirmedFrame = 0;
    this.set.requests.forget();
    this.set.edits.switchReplica();
    if (rebound) this.set.releaseAll();
  }

  /** Undoes the ticks after one, since the server has not got that far. */
  setBack(tick: number): void {
    if (tick >= this.tick) return;
    const { maxReplay } = this.settings;
    this.tick = this.drawnAt = tick;
    this.confirmedFrame = 0;
    this.stale = true;
    for (const member of this.set.members) {
      const { entity, origin } = member;
      if (!entity.source.born && Math.floor(origin / SPAWNS_PER_TICK) > tick) this.controller.remove(entity);
      member.setBack(tick, maxReplay + 1);
    }
    this.set.edits.undoAfter(tick);
    this.restore(tick);
  }

  stop(): void {
    this.set.releaseAll();
    this.tick = 0;
  }

  /** Returns the id of an entity that the running tick spawns, or 0 if that is left to the server. */
  spawn(type: EntityType, value: Struct): number {
    const rank = this.spawned.get(type) ?? 0;
    if (!this.spawning || rank === SPAWNS_PER_TICK || !this.set.types.has(type.name)) return 0;
    this.spawned.set(type, rank + 1);
    return this.set.spawn(type, this.spawning * SPAWNS_PER_TICK + rank, value).entity.id;
  }

  /** Returns the time at which the members were last drawn, or 0 if there are none. */
  get drawnTime(): number {
    return this.set.members.length > 0 ? this.drawnAt : 0;
  }

  /** Returns where the client's oldest moving entities are on screen, leaving out what its steps have spawned. */
  drawnPositions(): Drawn[] {
    const own = this.set.members.filter(
      ({ active, origin, entity }) => active && !origin && entity.header.viewer === OWNER,
    );
    const drawn = own
      .sort((a, b) => a.entity.id - b.entity.id)
      .flatMap(({ entity, sim }) => {
        const { pos } = entity.local();
        return same(pos, Transform.ofValue(entity.layout, sim).pos) ? [] : { netID: entity.source, pos };
      });
    return drawn.slice(0, MAX_DRAWN);
  }

  /** Until its parent is on screen, a member's position means nothing. */
  private canPlace(frame: number): boolean {
    return !this.set.members.some((member) => {
      const truth = member.entity.source.at(frame);
      return truth && member.active && this.controller.interpolator.hierarchy.awaitsParent(member.entity, truth);
    });
  }

  private reconcile(frame: number): void {
    const { scene, cadence, handovers, replica } = this.controller.interpolator;
    const tick = cadence.tick(frame);
    const guessed = replica.guessedFrame > Math.min(this.confirmedFrame, frame - cadence.frames(GUESS_MEMORY_MS));
    this.confirmedFrame = frame;
    const unspawned = this.set.removeUnspawned(frame, tick);
    let changed = this.set.updateMembers(frame);
    let firstWrong = this.set.edits.settle(frame) ?? unspawned;
    for (const member of this.set.members) {
      const { entity } = member;
      const truth = entity.source.at(frame);
      if (!truth) continue;
      const teleported = entity.confirm(frame, truth);
      const { stale, wrong } = check(scene, member, member.at(tick), truth, frame);
      if (takeUnpredicted(scene, member, truth)) this.recapture(member);
      if (!stale && !wrong) continue;
      changed = true;
      firstWrong ??= wrong;
      if (!teleported) continue;
      member.snaps = true;
      handovers.end(entity);
    }
    if (firstWrong) this.correct(frame, { ...firstWrong, tick, guessed });
    else if (changed) this.replay(frame, tick);
  }

  /** Shows a member's unpredicted fields at once, with no replay. */
  private recapture(member: Member): void {
    const now = member.at(this.tick);
    this.stale = true;
    if (!now) return;
    member.teleported = now.teleported;
    member.remember(this.tick, this.settings.maxReplay + 1);
  }

  /** Replays, and measures how far that moved the present. */
  private correct(frame: number, wrong: Misprediction): void {
    const before = this.set.members.map((member) => ({ member, was: member.at(this.tick) }));
    this.replay(frame, wrong.tick);
    const moves = before.map(({ member, was }) => {
      const is = member.at(this.tick);
      return was && is ? distance(member.entity.layout, member.poseOf(was), member.poseOf(is)) : 0;
    });
    this.corrections++;
    this.correctedDistance += greatest(moves);
    this.misprediction = wrong;
    this.settings.onMisprediction(wrong);
  }

  /** With more to replay than is allowed, the oldest inputs are skipped. */
  private replay(frame: number, tick: number): void {
    const start = Math.min(Math.max(tick, this.tick - this.settings.maxReplay), this.tick);
    for (const member of this.set.members) this.rewind(member, frame, tick, start);
    this.set.edits.undoAfter(start);
    this.restore(start);
    for (let t = start + 1; t <= this.tick; t++) this.run(t, "replay");
    this.stale = true;
    for (const member of this.set.members) {
      member.corrected = true;
      if (member.absent && !member.entity.source.born) this.controller.remove(member.entity); // not spawned this time
    }
  }

  private rewind(member: Member, frame: number, tick: number, start: number): void {
    const { source } = member.entity;
    const predicted = member.at(tick);
    const truth = source.at(frame);
    member.absent = !predicted && !truth;
    // What was predicted for that tick supplies the properties that never travel.
    if (predicted) member.goBackTo(predicted);
    member.past.length = 0;
    if (truth) {
      member.status = truth.header.asleep ? "asleep" : "awake";
      writeSample(this.controller.interpolator.scene, source, truth, member.sim);
    }
    if (!member.absent) member.remember(start, 0);
  }

  /** Leaves out ticks that are too many to be worth running. The next correction catches up. */
  private skipTo(tick: number): void {
    this.tick = tick;
    for (const member of this.set.members) member.remember(tick, 0);
    this.oldestSaved = tick;
    for (const physics of this.physics) physics.save(tick);
  }

  /** Takes the physics back to a tick. If it cannot have kept that, its present state stands in. */
  private restore(tick: number): void {
    const kept = tick >= this.oldestSaved;
    this.oldestSaved = Math.min(this.oldestSaved, tick);
    for (const physics of this.physics) {
      if (kept) physics.restore(tick);
      else physics.save(tick);
    }
  }

  private run(tick: number, pass: Pass): void {
    this.stale = true;
    this.spawning = pass === "preview" ? 0 : tick;
    this.spawned.clear();
    this.world.run(tick, pass === "preview", () => {
      for (const system of this.systems) system(tick, pass !== "first");
    });
    this.spawning = 0;
    if (pass === "preview") return;
    for (const member of this.set.members) if (!member.absent) member.remember(tick, this.settings.maxReplay + 1);
    this.oldestSaved = Math.max(this.oldestSaved, tick - this.settings.maxReplay);
    for (const physics of this.physics) physics.save(tick);
  }

  /** Runs the next tick on copies. */
  private preview(): void {
    const kept = this.set.members.map((member) => ({ member, sim: member.sim, status: member.status }));
    for (const { member, sim } of kept) member.sim = member.copyOf(sim);
    this.run(this.tick + 1, "preview");
    for (const { member, sim, status } of kept) {
      member.next = member.capture(this.tick + 1);
      member.sim = sim;
      member.status = status;
    }
    for (const physics of this.physics) physics.restore(this.tick);
    this.stale = false;
  }

  /** Draws towards a preview of the tick under way, so that an input shows in the frame in which it is given. */
  private draw(time: number): void {
    const changed = this.stale;
    if (changed) this.preview();
    const { cadence, handovers } = this.controller.interpolator;
    const fade = cadence.ticks(CORRECTION_FADE_MS);
    for (const member of this.set.members) {
      const now = member.at(this.tick);
      if (!now || !member.inView) continue;
      const carried = member.carryOn(now, this.drawnAt, time);
      if (carried) this.controller.setPose(member.entity, carried);
      this.controller.setDiscrete(member.entity, now);
      if (changed) {
        member.snaps ||= handovers.isPending(member.entity);
        member.smooth(this.drawnAt, fade);
      }
      this.controller.setPose(member.entity, member.poseAt(time));
    }
    this.drawnAt = time;
  }
}
