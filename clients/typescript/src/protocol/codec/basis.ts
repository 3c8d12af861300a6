import { MAX_BASIS } from "../../schema/bind/type.js";

/** The most ticks that a basis counts between two samples. */
export const MAX_GAP = 2 ** 30;

/** A kind of basis, with weights of its own. Sparse samples were sent only when extrapolation had failed. */
export enum Class {
  afterJump,
  single,
  sparsePair,
  sparse,
  pair,
  short,
  long,
  full,
}

function classOf(samples: number, onCourse: boolean): Class {
  if (samples === 1) return Class.single;
  if (onCourse) return samples === 2 ? Class.sparsePair : Class.sparse;
  if (samples === 2) return Class.pair;
  if (samples <= 4) return Class.short;
  return samples < MAX_BASIS ? Class.long : Class.full;
}

/** What both ends know of an entity: its acknowledged samples, newest first. */
export class Basis {
  /** Sample n's row begins at lanes[at[n]]. */
  lanes: Int32Array = new Int32Array(0);
  readonly at = new Int32Array(MAX_BASIS);
  /** The ticks from each sample to the one after it. After the newest comes the record. */
  readonly gaps = new Int32Array(MAX_BASIS);
  /** The ticks from the frame before the record's. */
  frameGap = 0;
  count = 0;
  class = Class.single;
  private readonly scratch: Int32Array;

  /** The width is that of the widest row. */
  constructor(width: number) {
    this.scratch = new Int32Array(MAX_BASIS * width);
  }

  /** Keeps the samples that tell how the entity is moving now: those since it last rested or teleported. */
  settle(row: Int32Array, statusLane: number, onCourse: boolean): void {
    const { lanes, at, gaps } = this;
    const newest = lanes[at[0] + statusLane];
    const jumped = row[statusLane] >> 1 !== newest >> 1;
    let count = 1;
    if (!jumped && !(newest & 1)) while (count < this.count && lanes[at[count] + statusLane] === newest) count++;
    if (row[statusLane] & 1) gaps[0] -= this.frameGap; // it did not move in the last frame
    this.count = count;
    this.class = jumped ? Class.afterJump : classOf(count, onCourse);
  }

  /** Copies the rows, so that they can be changed. */
  moveToScratch(width: number): void {
    const { lanes, at, scratch } = this;
    if (lanes === scratch) return;
    for (let n = 0; n < this.count; n++) {
      for (let i = 0; i < width; i++) scratch[n * width + i] = lanes[at[n] + i];
      at[n] = n * width;
    }
    this.lanes = scratch;
  }
}
