import { Writer } from "../common/bitpack.js";
import type { Conn } from "../protocol/link/conn.js";

/** The most payloads that wait for a listener. */
const MAX_WAITING = 256;

/** A connection to a host, which is opened first and is then given a token. */
export abstract class HostConn implements Conn {
  abstract readonly transport: string;
  /** Settles once the token can be presented. */
  abstract readonly opened: Promise<unknown>;
  private readonly waiting: Uint8Array[] = [];
  private error: Error | undefined;
  private onPacket: ((payload: Uint8Array) => void) | undefined;
  private onEnd: ((error: Error) => void) | undefined;

  /** Returns the server's answer: nothing, or why it refuses. */
  abstract authenticate(token: string): Promise<string>;
  abstract send(payload: Uint8Array): void;
  abstract close(): void;

  listen(onPacket: (payload: Uint8Array) => void, onEnd: (error: Error) => void): void {
    this.onPacket = onPacket;
    this.onEnd = onEnd;
    for (const payload of this.waiting.splice(0)) onPacket(payload);
    if (this.error) onEnd(this.error);
  }

  protected receive(payload: Uint8Array): void {
    if (this.onPacket) this.onPacket(payload);
    else if (this.waiting.push(payload) > MAX_WAITING) this.waiting.shift();
  }

  protected end(error: Error): void {
    if (this.error) return;
    this.error = error;
    this.close();
    this.onEnd?.(error);
  }
}

/** Passes on each chunk of a stream, until it ends or take returns true. */
export async function drain(stream: ReadableStream<Uint8Array>, take: (chunk: Uint8Array) => unknown): Promise<void> {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    if (take(next.value)) return reader.cancel();
  }
}

/** Reads a stream to its end, or to the first chunk that passes a limit. */
export async function readUpTo(stream: ReadableStream<Uint8Array> | null, limit: number): Promise<Uint8Array> {
  const bytes = new Writer();
  if (stream) await drain(stream, (chunk) => bytes.raw(chunk).length > limit);
  return bytes.finish();
}
