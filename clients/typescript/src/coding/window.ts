import { MAX_BASIS } from "../schema/kind.js";

/** The samples that a delta builds on, newest first, and the part of them that shows the present motion. */
export class Window {
  /** Sample i has its row at starts[i] in rows. */
  rows: Int32Array = new Int32Array(0);
  readonly starts = new Int32Array(MAX_BASIS);
  /** Ticks before the newest sample. */
  readonly ages = new Float64Array(MAX_BASIS);
  /** How many samples there are; after narrow, how many count. */
  count = 0;
  /** Sparse samples came at odd times, when the picture had gone wrong. Others form a steady stream. */
  sparse = false;
  /** Whether all gaps are equal. */
  even = true;
  rested = false;

  lane(sample: number, lane: number): number {
    return this.rows[this.starts[sample] + lane];
  }

  /** Ends the window at a rest, a teleport or a change of pace. */
  narrow(statusLane: number, onCourse: boolean): void {
    const newest = this.lane(0, statusLane);
    let shortest = Infinity;
    let longest = 0;
    let count = 1;
    this.rested = (newest & 1) === 1;
    this.sparse = onCourse;
    this.even = true;
    for (let status = newest; count < this.count && !(status & 1); count++) {
      status = this.lane(count, statusLane);
      if (status >> 1 !== newest >> 1) break;
      const gap = this.ages[count] - this.ages[count - 1];
      if (gap < shortest) shortest = gap;
      if (gap > longest) longest = gap;
      if (longest > 3 * shortest && !this.sparse) {
        if (count > 2) break;
        this.sparse = true;
      }
      this.even = shortest === longest;
    }
    this.count = count;
  }
}
