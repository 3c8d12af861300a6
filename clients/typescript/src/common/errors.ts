/** The reason that one end gave for ending a connection on purpose. */
export class DisconnectError extends Error {
  override name = "DisconnectError";

  constructor(readonly reason: string) {
    super(`disconnected: ${reason}`);
  }
}

/** A join route's refusal. The status is 403 from Authenticate, 409 for another version, 503 when full or stopping. */
export class RefusedError extends Error {
  override name = "RefusedError";

  constructor(
    readonly status: number,
    readonly reason: string,
  ) {
    super(`the server refused: ${reason}`);
  }
}

/** Rejects bytes that no server of this version writes. */
export function malformed(what: string): never {
  throw new Error(`the server sent a packet that cannot be decoded: ${what}`);
}

export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));
