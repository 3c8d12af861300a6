import { clamp } from "../common/util.js";
import { Slew } from "../protocol/clock/clock.js";
import { Recorder } from "./input/recorder.js";
import { InputSampler } from "./input.js";
import type { Controller } from "./interpolate/control.js";
import { Predictor } from "./predict/predictor.js";
import { PredictedSet } from "./predict/set.js";
import type { Context, Session } from "./session.js";

/** An input further back than this when its tick is reached, as after a freeze, is not worth sending. */
const STALE_INPUT_MS = 250;
/** With no whole frame for this long, prediction makes do with the newest. */
const COMPLETE_FRAME_TIMEOUT_MS = 500;
const LONGEST_FRAME_MS = 100;

/**
 * The client's half of each tick: it fixes the inputs, sends them, and predicts their result. Its clock runs ahead of
 * the server's, so that they arrive just in time.
 */
export class InputLoop {
  readonly inputs: InputSampler[];
  readonly predictor: Predictor;
  predicting = true;
  readonly recorder = new Recorder();
  private readonly clock: Slew;
  /** How many ticks of input go in one packet. */
  private readonly batch: number;
  private inputTick = 0;
  private sentTick = 0;
  private frameTime = 0;

  constructor(
    private readonly context: Context,
    controller: Controller,
  ) {
    const { schema } = context.welcome;
    const { inputRate, maxReplay, snapDistance } = context.settings;
    this.clock = new Slew(context.cadence);
    this.batch = inputRate ? Math.ceil(schema.tickRate / inputRate) : 1;
    this.predictor = new Predictor(new PredictedSet(controller, this.recorder), controller, {
      maxReplay,
      snapDistance,
    });
    this.inputs = (schema.inputs ?? []).map((type, index) => new InputSampler(index, type, schema, this.predictor));
  }

  /** Ahead is the next server's session, during a crossing. The present is in ticks; now and elapsed are in ms. */
  run(session: Session, ahead: Session | undefined, now: number, elapsed: number, present: number): void {
    const { predictor } = this;
    const { replica, sync } = session;
    const { cadence } = this.context;
    const { roundTrip, inputMargin } = replica.status;
    this.frameTime += (clamp(elapsed, 0, LONGEST_FRAME_MS) - this.frameTime) / 8;
    if (roundTrip === 0) return;
    // The round trip is known to an eighth, and an input waits for the frame after its tick.
    const lead = cadence.ticks((5 * roundTrip) / 8 + this.frameTime + inputMargin) + sync.jitter + this.batch - 1;
    const time = this.clock.advance(now, present + lead);
    this.sendInputs(session, ahead, Math.floor(time));
    const overdue = replica.newestFrame - replica.completeFrame > cadence.frames(COMPLETE_FRAME_TIMEOUT_MS);
    const frame = overdue ? replica.newestFrame : replica.completeFrame;
    // During a crossing the old server may have only a mirror of the player, so nothing is checked against it.
    if (this.predicting && predictor.systems.length > 0) predictor.update(ahead ? 0 : frame, this.inputTick, time);
    else predictor.stop();
  }

  private sendInputs(session: Session, ahead: Session | undefined, tick: number): void {
    const { recorder } = this;
    const { replica } = session;
    const stale = this.context.cadence.ticks(STALE_INPUT_MS);
    for (let n = Math.max(this.inputTick + 1, tick - this.context.settings.maxReplay - 1); n <= tick; n++) {
      for (const input of this.inputs) input.sample(n, recorder, tick - n <= stale);
    }
    if (tick > this.inputTick) for (const input of this.inputs) input.renewed = false;
    this.inputTick = Math.max(this.inputTick, tick);
    recorder.confirm(replica.status.pressesRun, replica.newestFrame);
    if (this.inputTick - this.sentTick < this.batch) return;
    for (const to of ahead && !ahead.ended ? [session, ahead] : [session]) {
      recorder.send(to.uplink, this.batch, (netID) => to.replica.translate(netID));
    }
    this.sentTick = this.inputTick;
  }
}
