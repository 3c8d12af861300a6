// A connection can fail while its session lives on, so RedialConn dials again for as long as the server keeps the
// session. It counts time in timer calls, so a frozen page loses none of that grace. Start at redialIfDue.

import { RefusedError } from "../../common/errors.js";
import type { Conn } from "../../protocol/link/conn.js";

const POLL_MS = 500;
/**
 * A server sends something every second. After this much silence the path is taken to have changed, well before a
 * transport would time out.
 */
const SILENCE_MS = 3000;
/** A dial can vanish into an outage or a server that has hung, so after this long another starts beside it. */
const HUNG_AFTER_MS = 1500;
const MAX_ATTEMPTS = 3;
/** A server keeps a session while it considers a resume, so one under way gets as long as a join does. */
const JOIN_TIMEOUT_MS = 30_000;

export class RedialConn implements Conn {
  /** Whether to replace a connection that fails. */
  resumes: boolean;
  /** Why the connection failed. */
  broken: Error | undefined;
  private onPacket!: (payload: Uint8Array) => void;
  private onEnd!: (error: Error) => void;
  private timer: ReturnType<typeof setInterval> | undefined;
  private readonly attempts = new Set<AbortController>();
  private waitMs = 0;
  /** Since the last packet, or since the connection failed. */
  private silentMs = 0;

  constructor(
    public conn: Conn | undefined,
    private readonly graceMs: number,
    private readonly dial: (signal: AbortSignal) => Promise<Conn>,
  ) {
    this.resumes = Boolean(conn);
  }

  get transport(): string | undefined {
    return this.conn?.transport;
  }

  listen(onPacket: (payload: Uint8Array) => void, onEnd: (error: Error) => void): void {
    this.onPacket = onPacket;
    this.onEnd = onEnd;
    this.timer = setInterval(() => {
      this.silentMs += POLL_MS;
      this.waitMs -= POLL_MS;
      if (!this.broken || this.silentMs <= this.graceMs) void this.redialIfDue();
      else if (this.attempts.size === 0 || this.silentMs > JOIN_TIMEOUT_MS) onEnd(this.broken);
    }, POLL_MS);
    if (this.conn) this.use(this.conn);
    else void this.redialIfDue();
  }

  send(payload: Uint8Array): void {
    if (!this.broken) this.conn?.send(payload);
  }

  close(): void {
    clearInterval(this.timer);
    this.resumes = false;
    this.closeAll();
  }

  private closeAll(): void {
    for (const attempt of this.attempts) attempt.abort();
    this.conn?.close();
  }

  private use(conn: Conn): void {
    this.conn = conn;
    this.broken = undefined;
    this.silentMs = 0;
    conn.listen(
      (payload) => {
        if (conn !== this.conn) return;
        this.silentMs = 0;
        this.onPacket(payload);
      },
      (error) => {
        if (conn !== this.conn) return;
        this.broken = error;
        this.silentMs = 0;
        void this.redialIfDue(); // a hidden page may wait a minute for its next timer
      },
    );
  }

  private async redialIfDue(): Promise<void> {
    if (this.waitMs > 0 || (this.conn && !(this.resumes && (this.broken || this.silentMs > SILENCE_MS)))) return;
    const { attempts } = this;
    const attempt = new AbortController();
    // The oldest stays, in case they are all slow.
    if (attempts.size >= MAX_ATTEMPTS) [...attempts][1].abort();
    attempts.add(attempt);
    this.waitMs = HUNG_AFTER_MS;
    const fresh = await this.dial(attempt.signal).catch((thrown) => {
      if (this.broken && thrown instanceof RefusedError && (thrown.status === 403 || thrown.status === 409)) {
        this.onEnd(new Error(`${this.broken.message}; resuming failed: ${thrown.message}`, { cause: thrown }));
      }
    });
    attempts.delete(attempt);
    if (attempt.signal.aborted) return fresh?.close();
    this.waitMs = POLL_MS;
    if (!fresh) return;
    this.closeAll();
    this.use(fresh);
  }
}
