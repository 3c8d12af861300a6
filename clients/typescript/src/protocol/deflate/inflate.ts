// Raw deflate (RFC 1951). DecompressionStream would do, but a packet cannot wait for a promise. The output is checked
// against its limit as it grows, so a small input cannot take much memory. Start at inflate.

import { Reader, Writer } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import { listBy } from "../../common/util.js";

const END_OF_BLOCK = 256;
const LONGEST_CODE = 15;
const LENGTH_CODE_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/** A canonical Huffman code: its symbols, grouped by the length of their codes. */
type Code = number[][];

function codeOf(lengths: number[]): Code {
  const code: Code = listBy(LONGEST_CODE + 1, () => []);
  for (const [symbol, length] of lengths.entries()) code[length].push(symbol);
  return code;
}

function readSymbol(from: Reader, code: Code): number {
  // The rank counts from the first code of each length, so passing a length takes away those that it has.
  for (let length = 1, rank = 0; length <= LONGEST_CODE; length++) {
    rank = 2 * rank + from.bits(1);
    if (rank < code[length].length) return code[length][rank];
    rank -= code[length].length;
  }
  return malformed("compressed data has an unused code");
}

const repeat = (length: number, times: number): number[] => new Array(times).fill(length);

const FIXED_CODES = [
  codeOf([...repeat(8, 144), ...repeat(9, 112), ...repeat(7, 24), ...repeat(8, 8)]),
  codeOf(repeat(5, 30)),
];

function readCodes(from: Reader): Code[] {
  const [literals, distances, listed] = [from.bits(5) + 257, from.bits(5) + 1, from.bits(4) + 4];
  const inner = repeat(0, LENGTH_CODE_ORDER.length);
  for (const symbol of LENGTH_CODE_ORDER.slice(0, listed)) inner[symbol] = from.bits(3);
  const code = codeOf(inner);
  const lengths: number[] = [];
  while (lengths.length < literals + distances) {
    const symbol = readSymbol(from, code);
    if (symbol < 16) lengths.push(symbol);
    else if (symbol === 16) lengths.push(...repeat(lengths.at(-1) ?? malformed("nothing to repeat"), 3 + from.bits(2)));
    else lengths.push(...repeat(0, symbol === 17 ? 3 + from.bits(3) : 11 + from.bits(7)));
  }
  if (lengths.length > literals + distances) malformed("compressed data has too many codes");
  return [codeOf(lengths.slice(0, literals)), codeOf(lengths.slice(literals))];
}

/** Lengths and distances both double in range after every few symbols. */
function readAmount(from: Reader, symbol: number, perOctave: number): number {
  const extra = Math.floor(symbol / perOctave) - 1;
  return extra < 1 ? symbol : ((perOctave + (symbol % perOctave)) << extra) + from.bits(extra);
}

/** What one symbol or stored block adds is too little to need a check beforehand. */
function checkSize(out: Writer, limit: number): void {
  if (out.length > limit) malformed(`compressed data inflates past the limit of ${limit} bytes`);
}

function readBlock(from: Reader, [literals, distances]: Code[], out: Writer, limit: number): void {
  for (let symbol = readSymbol(from, literals); symbol !== END_OF_BLOCK; symbol = readSymbol(from, literals)) {
    checkSize(out, limit);
    if (symbol < END_OF_BLOCK) {
      out.bits(symbol, 8);
      continue;
    }
    const length = symbol === 285 ? 258 : 3 + readAmount(from, symbol - 257, 4);
    const distance = 1 + readAmount(from, readSymbol(from, distances), 2);
    if (symbol > 285 || distance > Math.min(out.length, 32768)) malformed("compressed data copies what is not there");
    out.repeat(distance, length);
  }
}

function readStored(from: Reader, out: Writer): void {
  from.align();
  const length = from.bits(16);
  if (from.bits(16) !== 0xffff - length) malformed("a stored block has two lengths");
  out.raw(from.take(length));
}

/** Inflates data, and throws as soon as the result passes the limit. */
export function inflate(data: Uint8Array, limit: number): Uint8Array {
  const from = new Reader(data);
  const out = new Writer();
  for (let last = 0; !last; ) {
    last = from.bits(1);
    const kind = from.bits(2);
    if (kind === 0) readStored(from, out);
    else if (kind === 3) malformed("compressed data has an unknown kind of block");
    else readBlock(from, kind === 1 ? FIXED_CODES : readCodes(from), out, limit);
    checkSize(out, limit);
  }
  return out.finish();
}
