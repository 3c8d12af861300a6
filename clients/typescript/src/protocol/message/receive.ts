// A message waits until the entities that it names are on screen. A stream's messages leave in order, and the bytes
// that wait are bounded. Start at ReceiveQueue.drain.

import { retain } from "../../common/util.js";
import { FIRST_CHANNEL, UNRELIABLE } from "../link/stream.js";
import { type Message, readMessage } from "../wire/wire.js";

/** Far more than a server lets queue up, so only one that is broken reaches it. */
const MAX_BYTES = 256 << 20;
const MAX_TOPICS = 4096;

/** What a waiting message is taken to cost beyond its bytes. */
export const MESSAGE_OVERHEAD = 128;

export interface Received extends Message {
  stream: number;
  /** Ranks unreliable messages: the greater, the newer. */
  order: number;
  size: number;
}

export class ReceiveQueue {
  /** By stream, from the unreliable messages on. */
  private readonly queues: Received[][] = [];
  private readonly newest = new Map<string, number>();
  /** The greatest order that newest has dropped. It stands for every topic that is not there. */
  private forgotten = 0;
  private bytes = 0;

  /** Whether a reliable message is waiting. */
  get holdsReliable(): boolean {
    return this.queues.slice(FIRST_CHANNEL - UNRELIABLE).some((queue) => queue.length > 0);
  }

  add(stream: number, order: number, data: Uint8Array): void {
    const message = readMessage(data);
    const size = data.length + MESSAGE_OVERHEAD + 32 * (message.refs.length + message.needs.length);
    this.bytes += size;
    if (this.bytes > MAX_BYTES) throw new Error(`over ${MAX_BYTES} bytes of messages are waiting to be read`);
    this.queues[stream - UNRELIABLE] ??= [];
    this.queues[stream - UNRELIABLE].push({ ...message, stream, order, size });
  }

  /** Offers each message. One that is not taken holds up its stream; unreliable messages do not wait for each other. */
  drain(take: (message: Received) => boolean): void {
    if (this.bytes === 0) return;
    for (const queue of this.queues.filter(Boolean)) {
      let held = false;
      retain(queue, (message) => {
        held = (held && message.stream !== UNRELIABLE) || !take(message);
        if (!held) this.bytes -= message.size;
        return held;
      });
    }
  }

  /** Reports whether no newer message of the same type and first reference has been delivered, and records this one. */
  isNewest({ type, refs, order }: Received): boolean {
    const topic = `${type} ${refs[0]?.born ? refs[0].slot : ""}`;
    if (order < (this.newest.get(topic) ?? this.forgotten)) return false;
    if (this.newest.size === MAX_TOPICS && !this.newest.has(topic)) {
      this.forgotten = Math.max(...this.newest.values());
      this.newest.clear();
    }
    this.newest.set(topic, order);
    return true;
  }
}
