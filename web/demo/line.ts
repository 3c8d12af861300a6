import type { Conn } from "afterimage";

/** What is added to a connection. Latency is for the round trip; jitter and loss apply in each direction. */
export interface Network {
  latencyMs: number;
  jitterMs: number;
  lossPercent: number;
}

/** Puts a simulated network on real connections, to whichever server they lead. */
export class Line {
  constructor(public network: Network) {}

  wrap(conn: Conn): Conn {
    return {
      transport: conn.transport,
      send: (payload) => this.#carry(() => conn.send(payload)),
      listen: (onPacket, onEnd) =>
        conn.listen(
          (payload) => this.#carry(() => onPacket(payload)),
          (error) => this.#follow(() => onEnd(error)),
        ),
      close: () => this.#follow(() => conn.close()),
    };
  }

  #carry(deliver: () => void): void {
    const { latencyMs, jitterMs, lossPercent } = this.network;
    if (100 * Math.random() >= lossPercent) after(latencyMs / 2 + jitterMs * (2 * Math.random() - 1), deliver);
  }

  /** Waits for what is in flight, since a goodbye may be among it. */
  #follow(end: () => void): void {
    after(this.network.latencyMs / 2 + this.network.jitterMs, end);
  }
}

function after(ms: number, action: () => void): void {
  if (ms > 0) setTimeout(action, ms);
  else action();
}
