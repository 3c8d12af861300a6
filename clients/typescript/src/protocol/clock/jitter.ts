import { clamp, retain } from "../../common/util.js";
import type { Cadence } from "./clock.js";

const PEAK_MEMORY_MS = 12_000;
/** Late packets that are closer together than this are one peak. */
const PEAK_WIDTH_MS = 300;
const MAX_JITTER_MS = 500;
/** The estimate falls by this much of the time that passes, so that the picture speeds up too little to notice. */
const JITTER_FALL = 0.05;

/**
 * Estimates how late packets come, in ticks at full speed. Bunches are too rare for a percentile to show, so it goes
 * by the highest peak of late, as far as the second highest bears that out: one hitch buys no delay.
 */
export class Jitter {
  most = 0;
  median = 0;
  private readonly peaks: { at: number; late: number }[] = [];
  private last = 0;

  constructor(private readonly cadence: Cadence) {}

  add(at: number, late: number): void {
    const { peaks, cadence } = this;
    retain(peaks, (peak) => at - peak.at <= PEAK_MEMORY_MS);
    const latest = peaks.at(-1);
    if (!latest || at - latest.at > PEAK_WIDTH_MS) peaks.push({ at, late });
    else if (late > latest.late) peaks[peaks.length - 1] = { at, late };

    let highest = 0;
    let second = 0;
    for (const peak of peaks) {
      second = Math.max(second, Math.min(highest, peak.late));
      highest = Math.max(highest, peak.late);
    }
    const fallen = this.most - JITTER_FALL * cadence.ticks(Math.max(at - this.last, 0));
    this.most = Math.max(Math.min(highest, 1.5 * second, cadence.ticks(MAX_JITTER_MS)), fallen);
    this.last = at;

    // Small steps towards each sample settle on the median.
    const step = this.most / 64;
    this.median = clamp(this.median + clamp(late - this.median, -step, step), 0, this.most);
  }
}
