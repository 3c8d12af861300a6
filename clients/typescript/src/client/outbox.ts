import type { Struct } from "../schema/codec.js";
import type { InputSampler } from "./input.js";

/** Sends a client's inputs of one type. */
export class Outbox<T> {
  /** @internal */
  readonly line: InputSampler;

  /** @internal */
  constructor(line: InputSampler) {
    this.line = line;
  }

  /**
   * Gives the player's input as it is now; a field that is left out is zero. It holds until the next call, and a press
   * counts for one tick. Call it before update, so that it goes with the picture that the player saw.
   */
  set(value: Partial<T>): void {
    this.line.set(value as Struct);
  }
}
