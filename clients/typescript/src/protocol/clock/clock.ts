// Relates three kinds of time: the server's ticks, the frames in which it sends, and the client's milliseconds. It
// reads no clock itself. Start at Cadence; then sync.ts estimates the server's time, and slew.ts follows the estimate.

export class Cadence {
  constructor(
    readonly tickRate: number,
    readonly sendRate: number,
  ) {}

  /** The tick on which a frame is sent. */
  tick(frame: number): number {
    return this.tickRate === this.sendRate ? frame : Math.ceil((frame * this.tickRate) / this.sendRate);
  }

  /** The last frame sent by a time. */
  frame(time: number): number {
    return Math.floor((Math.floor(time) * this.sendRate) / this.tickRate);
  }

  ticks(ms: number): number {
    return (ms * this.tickRate) / 1000;
  }

  frames(ms: number): number {
    return Math.max(Math.round((ms * this.sendRate) / 1000), 1);
  }
}
