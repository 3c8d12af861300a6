// An entity outside the set stays on the timeline, and what steps change in it is shown on top. Each edit lasts until a
// receipt tells what the server made of that tick. The server's values then stand in, until the timeline has them too.

import { retain } from "../../common/util.js";
import { Control, EDIT_DESTROYS, MAX_CONTROL_ITEMS } from "../../protocol/wire/control.js";
import { compare, type Mismatch } from "../../schema/bind/compare.js";
import type { Part } from "../../schema/bind/part.js";
import { equal, merge, NO_VALUES, parentIn, save, type Values, writeTo } from "../../schema/bind/values.js";
import { OWNER, STRANGER, TEAMMATE } from "../../schema/viewer.js";
import type { Recorder } from "../input/recorder.js";
import { type RenderedEntity, renderedOf } from "../interpolate/entity.js";
import type { Interpolator } from "../interpolate/interpolator.js";
import { Override } from "../interpolate/override.js";
import type { Sample } from "../replica/appearance.js";
import type { Receipt } from "../replica/replica.js";
import { checkedParts, compareStatus, valueAt } from "./check.js";
import type { ControlRequests } from "./request.js";

/** When a receipt is asked for again. */
const RECEIPT_TIMEOUT_MS = 1000;

/** What one tick did to an entity. */
export type Edit = { tick: number; values: Values; destroyed: boolean };

const NO_EDIT: Edit = { tick: 0, values: NO_VALUES, destroyed: false };

const combine = (earlier: Edit, later: Edit): Edit => ({
  tick: later.tick,
  values: merge(earlier.values, later.values),
  destroyed: earlier.destroyed || later.destroyed,
});

/** All that is shown on top of one entity. */
class EditLog {
  /** The server's values as of a tick, and the edits since, in order. */
  settled = NO_VALUES;
  settledTick = 0;
  readonly pending: Edit[] = [];
  /** The tick in which a receipt was last asked for, and that of the latest to come. */
  asked = 0;
  answered = 0;
  readonly receipts: Receipt[] = [];

  constructor(readonly override: Override) {}

  sum(): Edit {
    return this.pending.reduce(combine, { ...NO_EDIT, values: this.settled });
  }

  /** Numbers what has been edited since the last request, for lag compensation. */
  unasked(parts: Part[]): number[] {
    const sum = this.pending.filter(({ tick }) => tick > this.asked).reduce(combine, NO_EDIT);
    if (sum.destroyed) return [EDIT_DESTROYS];
    const numbered = parts.filter((part) => [STRANGER, OWNER, TEAMMATE].some((viewer) => part.isReceivedBy(viewer)));
    return numbered.flatMap((part, i) => (sum.values.has(part) ? [i + 1] : []));
  }
}

export class Edits {
  readonly logs = new Map<RenderedEntity, EditLog>();

  constructor(
    private readonly interpolator: Interpolator,
    private readonly recorder: Recorder,
    private readonly requests: ControlRequests,
    private readonly maxReplay: number,
  ) {}

  add(entity: RenderedEntity, edit: Edit): void {
    const { pending } = this.open(entity);
    // No replay can come between the oldest two.
    if (pending.push(edit) > this.maxReplay + 1) pending.splice(0, 2, combine(pending[0], pending[1]));
  }

  undoAfter(tick: number): void {
    for (const { pending } of this.logs.values()) retain(pending, (edit) => edit.tick <= tick);
  }

  /** Precedes a change of hands as of a sample, which then starts from where the edits show the entity. */
  beforeControl(entity: RenderedEntity, sample: Sample): void {
    const log = this.logs.get(entity);
    if (!log) return;
    log.override.keepPlace();
    log.settled = NO_VALUES;
    if (!sample.header.delegated) log.pending.length = 0; // a member's steps run again
  }

  /** Is for a member that goes back to the timeline, which is behind a sample. That stands in until it gets there. */
  standIn(entity: RenderedEntity, sample: Sample): void {
    const log = this.open(entity);
    const parts = entity.type.parts.filter(
      ({ blends, atSpawn, field }) => !blends && !atSpawn && field.role !== "parent" && !field.reliable,
    );
    log.settled = save(parts, valueAt(this.interpolator.scene, entity, sample));
    log.settledTick = sample.tick;
    log.override.begin(parts);
  }

  /** Is for when prediction stops. */
  forget(entity: RenderedEntity): void {
    const log = this.logs.get(entity);
    if (!log) return;
    log.pending.length = 0;
    log.settled = NO_VALUES;
  }

  /** Has every receipt asked for again, of another server. */
  switchReplica(): void {
    for (const log of this.logs.values()) log.asked = log.receipts.length = 0;
  }

  askForReceipts(tick: number): void {
    const fresh = new Map<string, { parts: number[]; entities: RenderedEntity[] }>();
    const again: RenderedEntity[] = [];
    const timeout = this.interpolator.cadence.ticks(RECEIPT_TIMEOUT_MS);
    for (const [entity, log] of this.logs) {
      const last = log.pending.at(-1);
      if (!last || entity.source.left) continue;
      if (last.tick > log.asked || tick - log.asked > timeout) {
        const parts = log.unasked(entity.type.parts);
        const batch = fresh.get(String(parts)) ?? { parts, entities: [] };
        fresh.set(String(parts), batch);
        batch.entities.push(entity);
        log.asked = tick;
      } else if (log.answered >= log.asked && log.receipts.length === 0) {
        again.push(entity); // it came before a late press had run
        log.answered = 0;
      }
    }
    for (const { parts, entities } of fresh.values()) {
      do this.requests.sendFor(Control.askReceipt, entities, tick, parts.splice(0, MAX_CONTROL_ITEMS));
      while (parts.length > 0);
    }
    this.requests.sendFor(Control.askReceipt, again);
  }

  /** Goes by the receipts up to a frame, and returns the first edit that was wrong. */
  settle(frame: number): Mismatch | undefined {
    const { replica, cadence } = this.interpolator;
    for (const receipt of replica.receipts.splice(0)) {
      const log = this.logs.get(renderedOf(receipt.source) as RenderedEntity);
      if (!log) continue;
      log.receipts.push(receipt);
      log.answered = cadence.tick(receipt.frame);
    }
    let wrong: Mismatch | undefined;
    for (const [entity, log] of this.logs) {
      const { receipts } = log;
      const truth = entity.source.at(frame);
      if (!truth || entity.source.left) continue;
      let last: Receipt | undefined;
      while (receipts[0]?.frame <= frame && receipts[0].changed <= truth.frame) last = receipts.shift();
      const mismatch = last && this.settleLog(entity, log, truth, Math.max(last.frame, truth.frame));
      wrong ??= mismatch;
    }
    return wrong;
  }

  /** Starts a frame: until show, every value is the timeline's own. */
  lift(): void {
    for (const { override } of this.logs.values()) override.lift();
  }

  /** Ends a frame. It returns the entities that steps have destroyed. */
  show(): RenderedEntity[] {
    const { handovers, hierarchy, time } = this.interpolator;
    const destroyed: RenderedEntity[] = [];
    if (this.logs.size === 0) return destroyed;
    for (const [entity, log] of this.logs) {
      // On screen it has changed parents already.
      if (parentIn(log.sum().values) !== undefined && !entity.controlled) handovers.end(entity);
      if (time >= log.settledTick) {
        // A move that has been on screen is not faded in again.
        if ([...log.settled.keys()].some((part) => part.blends)) this.interpolator.endFade(entity);
        log.settled = NO_VALUES;
      }
      const sum = log.sum();
      log.override.apply(sum.values);
      if (sum.destroyed) destroyed.push(entity);
      if (entity.gone || log.pending.length + log.settled.size === 0) this.logs.delete(entity);
    }
    hierarchy.markChildrenMoved();
    return destroyed;
  }

  private open(entity: RenderedEntity): EditLog {
    const log = this.logs.get(entity) ?? new EditLog(new Override(entity, this.interpolator));
    this.logs.set(entity, log);
    return log;
  }

  /** Takes a sample that is the truth as of a frame. */
  private settleLog(entity: RenderedEntity, log: EditLog, truth: Sample, frame: number): Mismatch | undefined {
    const { scene, cadence } = this.interpolator;
    const { pending } = log;
    let ran = NO_EDIT;
    while (pending[0]?.tick <= cadence.tick(frame) && !this.recorder.awaits(pending[0].tick, frame)) {
      ran = combine(ran, pending.shift() as Edit);
    }
    if (ran === NO_EDIT) return undefined;
    const { name, parts, codec } = entity.type;
    const [predicted, actual] = [codec.zero(), valueAt(scene, entity, truth)];
    const edited = merge(log.settled, ran.values);
    // The values before it may be still to come.
    const early = (part: Part) => part.field.reliable && !equal(edited.get(part), part.get(actual));
    const settled = save(
      parts.filter((part) => edited.has(part) && part.isUpdatedFor(truth.header.viewer) && !early(part)),
      actual,
    );
    // Under another parent than was predicted, the timeline can go on moving it. The game moves what is delegated.
    log.settled = parentIn(settled) === parentIn(edited) && !entity.controlled ? settled : NO_VALUES;
    log.settledTick = truth.tick;
    if (ran.destroyed) return compareStatus(entity, "destroyed", false);
    writeTo(predicted, ran.values);
    const changed = checkedParts(parts, truth).filter((part) => ran.values.has(part));
    return compare(name, changed, predicted, actual);
  }
}
