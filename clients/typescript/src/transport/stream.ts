import { Writer } from "../common/bitpack.js";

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
