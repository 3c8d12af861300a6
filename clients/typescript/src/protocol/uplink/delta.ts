// Codes a run of inputs as differences, each from the one before. It makes the same choices as Go, for the same bytes.

import { Writer } from "../../common/bitpack.js";
import { bitLength, listBy, total } from "../../common/util.js";

const MAX_SPAN_BITS = 30;
/** The orders of the codes for the count of spans, and for a span's gap and width. */
const COUNT_ORDER = 1;
const PLACE_ORDER = 3;

/** Adjacent bits of a record, taken as one number. */
interface Span {
  start: number;
  width: number;
  differences: number[];
  order: number;
  /** About how many bits it takes in all. */
  cost: number;
}

/** A record reads as zeros past its end. */
const bitAt = (record: Uint8Array, bit: number): number => ((record[bit >> 3] ?? 0) >> (bit & 7)) & 1;

function writeGolomb(to: Writer, value: number, order: number): void {
  const shifted = value + (1 << order);
  const n = bitLength(shifted) - 1;
  to.bits(0, n - order).bits(1, 1);
  to.bits(shifted - (1 << n), n);
}

/** Returns a span with its best order. */
function bestSpan(records: Uint8Array[], start: number, end: number): Span {
  const width = end - start;
  const values = records.map((record) => {
    let value = 0;
    for (let i = 0; i < width; i++) value |= bitAt(record, start + i) << i;
    return value;
  });
  const differences = values.slice(1).map((value, i) => {
    const wrapped = ((value - values[i]) << (32 - width)) >> (32 - width);
    return (wrapped << 1) ^ (wrapped >> 31);
  });
  const costs = listBy(width, (order) => total(differences.map((d) => 2 * bitLength(d + (1 << order)) - 1 - order)));
  const least = Math.min(...costs);
  const cost = least + 2 * (PLACE_ORDER + 1) + bitLength(width - 1);
  return { start, width, differences, order: costs.indexOf(least), cost };
}

/** Covers the bits that vary. Constant bits may lie within a number, so it joins spans where that pays. */
function findSpans(records: Uint8Array[]): Span[] {
  const varying = new Uint8Array(Math.max(...records.map((record) => record.length)));
  for (const record of records) {
    for (let i = 0; i < varying.length; i++) varying[i] |= (record[i] ?? 0) ^ (records[0][i] ?? 0);
  }
  const spans: Span[] = [];
  for (let start = 0; start < 8 * varying.length; start++) {
    if (!bitAt(varying, start)) continue;
    let end = start + 1;
    while (bitAt(varying, end) && end - start < MAX_SPAN_BITS) end++;
    const span = bestSpan(records, start, end);
    const last = spans.at(-1);
    const joined = last && end - last.start <= MAX_SPAN_BITS && bestSpan(records, last.start, end);
    if (joined && joined.cost <= last.cost + span.cost) spans[spans.length - 1] = joined;
    else spans.push(span);
    start = end - 1;
  }
  return spans;
}

/** Returns the differences of all records but the first. */
export function writeDeltas(records: Uint8Array[]): Uint8Array {
  const to = new Writer();
  const spans = findSpans(records);
  writeGolomb(to, spans.length, COUNT_ORDER);
  let end = 0;
  for (const { start, width, order } of spans) {
    writeGolomb(to, start - end, PLACE_ORDER);
    writeGolomb(to, width - 1, PLACE_ORDER);
    to.bits(order, bitLength(width - 1));
    end = start + width;
  }
  for (let i = 0; i < records.length - 1; i++) {
    for (const { differences, order } of spans) writeGolomb(to, differences[i], order);
  }
  return to.finish();
}
