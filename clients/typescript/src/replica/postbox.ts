import { type Letter, readLetter } from "../link/letter.js";
import { FIRST_CHANNEL, LOOSE } from "../link/streams.js";
import { retain } from "../util.js";

/** Far more than a server lets queue up, so only one that is broken reaches it. */
const MAX_BYTES = 256 << 20;
const MAX_TOPICS = 4096;

/** What a waiting letter is taken to cost beyond its bytes. */
export const LETTER_OVERHEAD = 128;

export interface Arrived extends Letter {
  stream: number;
  /** Ranks loose letters: the greater, the newer. */
  order: number;
  size: number;
}

/** Holds the letters that have arrived until they can be opened, each stream in its own order. */
export class Postbox {
  /** By stream, from the loose letters on. */
  private readonly queues: Arrived[][] = [];
  private readonly newest = new Map<string, number>();
  private bytes = 0;

  /** Whether a reliable message is waiting. */
  get holdsMessages(): boolean {
    return this.queues.slice(FIRST_CHANNEL - LOOSE).some((queue) => queue.length > 0);
  }

  add(stream: number, order: number, data: Uint8Array): void {
    const letter = readLetter(data);
    const size = data.length + LETTER_OVERHEAD + 32 * (letter.refs.length + letter.needs.length);
    this.bytes += size;
    if (this.bytes > MAX_BYTES) throw new Error(`over ${MAX_BYTES} bytes of messages are waiting to be read`);
    this.queues[stream - LOOSE] ??= [];
    this.queues[stream - LOOSE].push({ ...letter, stream, order, size });
  }

  /** Offers each letter. One that is not taken holds up its stream; loose letters do not wait for each other. */
  open(take: (letter: Arrived) => boolean): void {
    if (this.bytes === 0) return;
    for (const queue of this.queues.filter(Boolean)) {
      let held = false;
      retain(queue, (letter) => {
        held = (held && letter.stream !== LOOSE) || !take(letter);
        if (!held) this.bytes -= letter.size;
        return held;
      });
    }
  }

  /** Reports whether no newer letter of the same type and first reference has been opened, and notes this one. */
  isNewest({ type, refs, order }: Arrived): boolean {
    const topic = `${type} ${refs[0]?.born ? refs[0].slot : ""}`;
    if (order < (this.newest.get(topic) ?? 0)) return false;
    if (this.newest.size === MAX_TOPICS) this.newest.clear();
    this.newest.set(topic, order);
    return true;
  }
}
