import { clamp } from "../common/util.js";
import { Slew } from "../protocol/clock/clock.js";
import type { Schema } from "../schema/schema.js";
import type { Settings } from "./config.js";
import { Recorder } from "./input/recorder.js";
import { InputSampler } from "./input.js";
import type { Driver } from "./interpolate/drive.js";
import { Predictor } from "./predict/predictor.js";
import { PredictedSet } from "./predict/set.js";
import type { Leg } from "./session.js";

/** An input further back than this when its tick is reached, as after a freeze, is not worth sending. */
const STALE_INPUT_MS = 250;
/** With no whole frame for this long, prediction makes do with the newest. */
const WHOLE_FRAME_PATIENCE_MS = 500;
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
    schema: Schema,
    private readonly driver: Driver,
    private readonly settings: Settings,
  ) {
    const { recorder } = this;
    const { interpolator } = driver;
    this.clock = new Slew(interpolator.cadence);
    this.batch = settings.inputRate ? Math.ceil(schema.tickRate / settings.inputRate) : 1;
    this.predictor = new Predictor(new PredictedSet(driver, recorder), driver, settings);
    const changed = (): void => {
      this.predictor.stale = true;
    };
    const context = { schema, interpolator, recorder, maxReplay: settings.maxReplay, changed };
    this.inputs = (schema.inputs ?? []).map((type, index) => new InputSampler(index, type, context));
  }

  /**
   * During a crossing there is also a leg ahead. The present is in ticks; now, and the time since the last update, are
   * in milliseconds.
   */
  run(leg: Leg, ahead: Leg | undefined, now: number, elapsed: number, present: number): void {
    const { predictor } = this;
    const { replica, sync } = leg;
    const { cadence } = this.driver.interpolator;
    const { roundTrip, inputMargin } = replica.status;
    this.frameTime += (clamp(elapsed, 0, LONGEST_FRAME_MS) - this.frameTime) / 8;
    if (roundTrip === 0) return;
    // The round trip is known to an eighth, and an input waits for the frame after its tick.
    const lead = cadence.ticks((5 * roundTrip) / 8 + this.frameTime + inputMargin) + sync.jitter + this.batch - 1;
    const time = this.clock.advance(now, present + lead);
    this.sendInputs(leg, ahead, Math.floor(time));
    if (!this.predicting || predictor.systems.length === 0) {
      predictor.stop();
      return;
    }
    const impatient = replica.newestFrame - replica.wholeFrame > cadence.frames(WHOLE_FRAME_PATIENCE_MS);
    const frame = impatient ? replica.newestFrame : replica.wholeFrame;
    // A server that the player may have left has only a mirror of the truth.
    predictor.play(ahead ? 0 : frame, this.inputTick, time);
  }

  private sendInputs(leg: Leg, ahead: Leg | undefined, tick: number): void {
    const { recorder } = this;
    const { replica } = leg;
    const stale = this.driver.interpolator.cadence.ticks(STALE_INPUT_MS);
    for (let n = Math.max(this.inputTick + 1, tick - this.settings.maxReplay - 1); n <= tick; n++) {
      for (const line of this.inputs) line.sample(n, tick - n <= stale);
    }
    this.inputTick = Math.max(this.inputTick, tick);
    recorder.confirm(replica.status.pressesRun, replica.newestFrame);
    if (this.inputTick - this.sentTick < this.batch) return;
    recorder.send(leg, this.batch);
    if (ahead && !ahead.ended) recorder.send(ahead, this.batch);
    this.sentTick = this.inputTick;
  }
}
