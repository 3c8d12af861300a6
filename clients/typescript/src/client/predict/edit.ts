// An entity outside the set stays on the timeline, and what steps change in it is shown on top. Each edit lasts until a
// receipt tells what the server made of that tick. The server's values then stand in, until the timeline has them too.

import { retain } from "../../common/util.js";
import { Control } from "../../protocol/wire/control.js";
import { compare, type Mismatch } from "../../schema/bind/compare.js";
import { merge, NO_VALUES, parentIn, save, type Values, writeTo } from "../../schema/bind/values.js";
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
    const log = this.logs.get(entity) ?? new EditLog(new Override(entity, this.interpolator));
    const { pending } = log;
    this.logs.set(entity, log);
    // No replay can come between the oldest two.
    if (pending.push(edit) > this.maxReplay + 1) pending.splice(0, 2, combine(pending[0], pending[1]));
  }

  undoAfter(tick: number): void {
    for (const { pending } of this.logs.values()) retain(pending, (edit) => edit.tick <= tick);
  }

  /** Is for an entity that becomes a member, or when prediction stops. */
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
    const [fresh, again]: RenderedEntity[][] = [[], []];
    const timeout = this.interpolator.cadence.ticks(RECEIPT_TIMEOUT_MS);
    for (const [entity, log] of this.logs) {
      const last = log.pending.at(-1);
      if (!last || entity.source.left) continue;
      if (last.tick > log.asked || tick - log.asked > timeout) {
        fresh.push(entity);
        log.asked = tick;
      } else if (log.answered >= log.asked && log.receipts.length === 0) {
        again.push(entity); // it came before a late press had run
        log.answered = 0;
      }
    }
    this.requests.sendFor(Control.askReceipt, fresh, tick);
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
      if (time >= log.settledTick) log.settled = NO_VALUES;
      const sum = log.sum();
      log.override.apply(sum.values);
      if (sum.destroyed) destroyed.push(entity);
      if (entity.gone || log.pending.length + log.settled.size === 0) this.logs.delete(entity);
    }
    hierarchy.markChildrenMoved();
    return destroyed;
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
    const settled = save(
      parts.filter((part) => edited.has(part) && part.isUpdatedFor(truth.header.viewer)),
      actual,
    );
    // Under another parent than was predicted, the timeline can go on moving it.
    log.settled = parentIn(settled) === parentIn(edited) ? settled : NO_VALUES;
    log.settledTick = truth.tick;
    if (ran.destroyed) return compareStatus(entity, "destroyed", false);
    writeTo(predicted, ran.values);
    const changed = checkedParts(parts, truth).filter((part) => ran.values.has(part));
    return compare(name, changed, predicted, actual);
  }
}
