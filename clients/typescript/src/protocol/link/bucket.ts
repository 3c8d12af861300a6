import { clamp } from "../../common/util.js";

/** Returns how many packets a second a server reads from one client. A client keeps to three quarters of it. */
export const readRate = (tickRate: number): number => clamp(64 * tickRate, 1024, 3840);

/** A token bucket that counts packets. It starts full. */
export class PacketBucket {
  tokens: number;
  private refilledAt = -Infinity;

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {
    this.tokens = burst;
  }

  refill(now: number): void {
    this.tokens = Math.min(this.tokens + (this.perSecond * Math.max(now - this.refilledAt, 0)) / 1000, this.burst);
    this.refilledAt = now;
  }

  /** Takes a token, if there is one. */
  take(): boolean {
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }
}
