import type { Conn } from "../conn.js";
import { RefusedError } from "../errors.js";

const PULSE_MS = 500;
/**
 * A server sends something every second. After this much silence the path is taken to have changed, well before a
 * transport would time out.
 */
const SILENCE_MS = 3000;
/** This lets a dial that has vanished into an outage make way for another. */
const ATTEMPT_MS = 4000;

/**
 * A Conn that replaces its own, by resuming the session for as long as the server keeps it. Time is counted in pulses,
 * so that a frozen page loses none.
 */
export class Redial implements Conn {
  private onPacket!: (payload: Uint8Array) => void;
  private onEnd!: (error: Error) => void;
  private timer: ReturnType<typeof setInterval> | undefined;
  private attempt: AbortController | undefined;
  private attemptMs = 0;
  private silentMs = 0;
  /** Why the connection failed. */
  private broken: Error | undefined;
  private brokenMs = 0;

  constructor(
    private conn: Conn,
    private readonly graceMs: number,
    private readonly dial: (signal: AbortSignal) => Promise<Conn>,
  ) {}

  get transport(): string | undefined {
    return this.conn.transport;
  }

  listen(onPacket: (payload: Uint8Array) => void, onEnd: (error: Error) => void): void {
    this.onPacket = onPacket;
    this.onEnd = onEnd;
    this.timer = setInterval(() => this.pulse(), PULSE_MS);
    this.use(this.conn);
  }

  send(payload: Uint8Array): void {
    if (!this.broken) this.conn.send(payload);
  }

  close(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.attempt?.abort();
    this.conn.close();
  }

  private use(conn: Conn): void {
    this.conn = conn;
    this.broken = undefined;
    this.brokenMs = this.silentMs = 0;
    conn.listen(
      (payload) => {
        if (conn !== this.conn) return;
        this.silentMs = 0;
        this.onPacket(payload);
      },
      (error) => {
        if (conn !== this.conn || this.timer === undefined) return;
        this.broken = error;
        // A hidden page may wait a minute for its next pulse.
        if (!this.attempt && this.attemptMs >= PULSE_MS) void this.mend();
      },
    );
  }

  private pulse(): void {
    this.silentMs += PULSE_MS;
    this.attemptMs += PULSE_MS;
    if (this.broken) this.brokenMs += PULSE_MS;
    if (this.broken && this.brokenMs > this.graceMs) this.onEnd(this.broken);
    else if (this.attempt && this.attemptMs > ATTEMPT_MS) this.attempt.abort();
    else if (!this.attempt && (this.broken || this.silentMs > SILENCE_MS)) void this.mend();
  }

  private async mend(): Promise<void> {
    this.attempt = new AbortController();
    this.attemptMs = 0;
    try {
      const [fresh, old] = [await this.dial(this.attempt.signal), this.conn];
      const closed = this.timer === undefined;
      if (!closed) this.use(fresh);
      (closed ? fresh : old).close();
    } catch (thrown) {
      const isFinal = thrown instanceof RefusedError && (thrown.status === 403 || thrown.status === 409);
      if (isFinal && this.broken) {
        this.onEnd(new Error(`${this.broken.message}; resuming failed: ${thrown.message}`, { cause: thrown }));
      }
    } finally {
      this.attempt = undefined;
    }
  }
}
