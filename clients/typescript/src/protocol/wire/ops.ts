import { type Packet, Prob } from "./header.js";

/** What a packet holds for one slot. */
export enum Op {
  absent,
  delta,
  onCourse,
  whole,
  left,
  destroyed,
  end,
  deltaWithRefs,
  onCourseWithRefs,
}

/** The ops from likely to unlikely, for a slot that is unexpected, expected or arriving. */
const OP_ORDERS: Op[][] = [
  [Op.onCourse, Op.delta, Op.left, Op.whole, Op.destroyed, Op.onCourseWithRefs, Op.deltaWithRefs, Op.end, Op.absent],
  [Op.absent, Op.onCourse, Op.left, Op.whole, Op.destroyed, Op.deltaWithRefs, Op.onCourseWithRefs, Op.end, Op.delta],
  [Op.whole, Op.left, Op.destroyed, Op.absent, Op.delta, Op.onCourse, Op.deltaWithRefs, Op.onCourseWithRefs, Op.end],
];
/** The last op of an order needs no flag. */
const OP_FLAGS = 8;
export const ARRIVING = 2;

export function readOp({ from, probs }: Packet, situation: number): Op {
  let rank = 0;
  while (rank < OP_FLAGS && !from.flag(probs, Prob.ops + OP_FLAGS * situation + rank)) rank++;
  return OP_ORDERS[situation][rank];
}
