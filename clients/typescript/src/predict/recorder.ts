import type { Input, Uplink } from "../link/uplink.js";

/** How many packets carry each input. */
const REPEATS = 6;
const MAX_RUN = 64;
const MAX_PRESSES = 64;
const PRESSES_PER_PACKET = 16;

/** Keeps the packed inputs that have yet to be repeated. */
export class Recorder {
  /** By type: those of consecutive ticks, newest first. */
  private readonly recent = new Map<number, Input[]>();
  private readonly presses: { number: number; kind: number; input: Input }[] = [];
  /** The latest presses that have run, each with a frame by which it had. */
  private readonly ran: { tick: number; frame: number }[] = [];
  private count = 0;

  get canPress(): boolean {
    return this.presses.length < MAX_PRESSES;
  }

  record(kind: number, input: Input, pressed: boolean): void {
    const run = this.recent.get(kind) ?? [];
    this.recent.set(kind, run[0]?.tick === input.tick - 1 ? [input, ...run.slice(0, MAX_RUN - 1)] : [input]);
    if (pressed) this.presses.push({ number: ++this.count, kind, input });
  }

  /** Takes the count, modulo 256, of the presses that the server had run by a frame. */
  confirm(run: number, frame: number): void {
    for (; this.presses.length > 0 && (run - this.presses[0].number) << 24 >= 0; this.presses.shift()) {
      if (this.ran.push({ tick: this.presses[0].input.tick, frame }) > MAX_PRESSES) this.ran.shift();
    }
  }

  /** Reports whether the press of a tick may not have run by a frame. */
  awaits(tick: number, frame: number): boolean {
    return this.presses.some((p) => p.input.tick === tick) || this.ran.some((p) => p.tick === tick && p.frame > frame);
  }

  /** Adds the presses that have not run, and the latest inputs, of which some are fresh. */
  send(to: Uplink, fresh: number): void {
    for (const { number, kind, input } of this.presses.slice(0, PRESSES_PER_PACKET)) to.press(number, kind, input);
    for (const [kind, run] of this.recent) to.inputs(kind, run.slice(0, REPEATS * fresh));
  }
}
