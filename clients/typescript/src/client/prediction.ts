import { clamp } from "../common/util.js";
import { Slew } from "../protocol/clock/slew.js";
import { Control, writeMisprediction } from "../protocol/wire/control.js";
import { absentFrom } from "../schema/version.js";
import { Recorder, runLength } from "./input/recorder.js";
import { InputSampler, type Picture } from "./input.js";
import type { Controller } from "./interpolate/control.js";
import { renderedOf } from "./interpolate/entity.js";
import { Edits } from "./predict/edit.js";
import { Predictor } from "./predict/predictor.js";
import { ControlRequests } from "./predict/request.js";
import { type Delegate, PredictedSet } from "./predict/set.js";
import type { Context, Session } from "./session.js";

/** An input further back than this when its tick is reached, as after a freeze, is not worth sending. */
const STALE_INPUT_MS = 250;
/** With no whole frame for this long, prediction makes do with the newest. */
const COMPLETE_FRAME_TIMEOUT_MS = 500;
/**
 * An input clock that is further ahead than this, as after a stall of the server, is set back. Waiting for the server
 * would leave the player without control for too long.
 */
const FAR_AHEAD_MS = 400;
/** The least time between two reports of a misprediction. */
const REPORT_GAP_MS = 500;

/** The server's time, and that which this update will draw, in ticks. */
type Times = { present: number; renderTime: number };

/**
 * The client's half of each tick: it fixes the inputs, sends them, and predicts their result. Its clock runs ahead of
 * the server's, so that they arrive just in time.
 */
export class InputLoop {
  readonly inputs: InputSampler[];
  readonly predictor: Predictor;
  predicting = true;
  readonly recorder = new Recorder();
  readonly clock: Slew;
  /** The last tick that was sampled. */
  inputTick = 0;
  /** The usual time between updates, in ms. */
  frameTime = 0;
  /** How many ticks of input go in one packet. */
  private readonly batch: number;
  private sentTick = 0;
  /** How many corrections the server has been told of, and when. */
  private reported = { corrections: 0, at: -Infinity };

  constructor(
    private readonly context: Context,
    private readonly controller: Controller,
    delegate: Delegate,
    sendControl: (message: Uint8Array) => void,
  ) {
    const { schema } = context.welcome;
    const { inputRate, maxReplay, snapDistance } = context.settings;
    this.clock = new Slew(context.cadence);
    this.batch = inputRate ? Math.ceil(schema.tickRate / inputRate) : 1;
    const limits = { snapDistance, frameSeconds: context.cadence.tick(1) / schema.tickRate };
    const requests = new ControlRequests(controller.interpolator, sendControl);
    const edits = new Edits(controller.interpolator, this.recorder, requests, maxReplay);
    const set = new PredictedSet(controller, this.recorder, delegate, limits, requests, edits);
    this.predictor = new Predictor(set, controller, context.settings);
    const served = schema.inputs ?? [];
    this.inputs = [...served, ...absentFrom(served, context.own.inputs)].map(
      (type, i) =>
        new InputSampler(served.indexOf(type), type, i < served.length ? schema : context.own, this.predictor, () =>
          this.picture(),
        ),
    );
  }

  /** Ahead is the next server's session, during a crossing. Now and elapsed are in ms. */
  run(
    session: Session,
    ahead: Session | undefined,
    now: number,
    elapsed: number,
    { present, renderTime }: Times,
  ): void {
    const { predictor } = this;
    const { replica, sync } = session;
    const { cadence } = this.context;
    const { roundTrip, inputMargin } = replica.status;
    // One hitch says little of the frames to come.
    this.frameTime += (clamp(elapsed, 0, Math.min(2 * this.frameTime + 100, 1000)) - this.frameTime) / 8;
    // The round trip is known to an eighth, and an input waits for the frame after its tick.
    const lead = sync.ticks((5 * roundTrip) / 8 + this.frameTime + inputMargin) + sync.jitter + this.batch - 1;
    const { interpolator } = this.controller;
    interpolator.handovers.lead = Math.max(present + lead - renderTime, 0);
    if (roundTrip === 0) return;
    const time = this.advanceClock(session, now, present + lead);
    this.sampleInputs(Math.floor(time));
    this.sendInputs(session, ahead);
    const overdue = replica.newestFrame - replica.completeFrame > cadence.frames(COMPLETE_FRAME_TIMEOUT_MS);
    const frame = overdue ? replica.newestFrame : replica.completeFrame;
    // During a crossing the old server may have only a mirror of the player, so nothing is checked against it.
    if (this.predicting && predictor.systems.length > 0) predictor.update(ahead ? 0 : frame, this.inputTick, time);
    else predictor.stop();
    this.report(now);
  }

  private picture(): Picture {
    const { time, handovers, replica } = this.controller.interpolator;
    const lead = this.predictor.drawnTime - time;
    if (lead > 0) return { view: time, lead };
    const movesAny = [...replica.delegated].some((source) => renderedOf(source)?.controlled);
    return { view: time, lead: movesAny ? handovers.lead : 0 };
  }

  /** Tells the server of the last misprediction, for its stats and inspector. */
  private report(now: number): void {
    const { misprediction, corrections, set } = this.predictor;
    if (!misprediction || corrections === this.reported.corrections || now - this.reported.at < REPORT_GAP_MS) return;
    this.reported = { corrections, at: now };
    set.requests.send(Control.mispredicted, writeMisprediction(misprediction, corrections));
  }

  private advanceClock({ sync }: Session, now: number, target: number): number {
    const time = this.clock.advance(now, target, sync.speed);
    if (time - target < Math.max(sync.ticks(FAR_AHEAD_MS), 2)) return time;
    const tick = Math.max(Math.floor(target), 0);
    this.clock.set(now, target);
    this.inputTick = this.sentTick = tick;
    this.recorder.setBack(tick);
    for (const input of this.inputs) input.sampled = tick;
    this.predictor.setBack(tick);
    return target;
  }

  private sampleInputs(tick: number): void {
    const { recorder } = this;
    const stale = this.context.cadence.ticks(Math.max(STALE_INPUT_MS, 2 * this.frameTime));
    for (let n = Math.max(this.inputTick + 1, tick - this.context.settings.maxReplay - 1); n <= tick; n++) {
      for (const input of this.inputs) input.sample(n, recorder, tick - n <= stale);
    }
    if (tick > this.inputTick) for (const input of this.inputs) input.renewed = false;
    this.inputTick = Math.max(this.inputTick, tick);
  }

  private sendInputs(session: Session, ahead: Session | undefined): void {
    const { recorder } = this;
    const { replica } = session;
    recorder.confirm(replica.status.pressesRun, replica.newestFrame);
    const fresh = this.inputTick - this.sentTick;
    if (fresh < this.batch) return;
    for (const to of ahead && !ahead.ended ? [session, ahead] : [session]) {
      recorder.send(to.uplink, runLength(this.batch, fresh), (netID) => to.replica.translate(netID));
    }
    this.sentTick = this.inputTick;
  }
}
