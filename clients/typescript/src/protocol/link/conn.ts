/**
 * Carries datagrams between a client and its server. They may be lost, repeated or reordered, but not damaged, and
 * none may arrive after a thousand later ones.
 */
export interface Conn {
  /** Names what is in use, such as "websocket". */
  readonly transport?: string;
  /** Returns at once. It may drop the payload, and may keep it. */
  send(payload: Uint8Array): void;
  /** Is called once, before anything is sent. */
  listen(onPacket: (payload: Uint8Array) => void, onEnd: (error: Error) => void): void;
  /** Ends the connection, after what was sent. */
  close(): void;
}
