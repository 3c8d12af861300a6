import { SEGMENT_BYTES } from "./stream.js";

/** In bytes. Much loss is not congestion, so the minimum is generous. */
const MIN_WINDOW = 32 * SEGMENT_BYTES;
const MAX_WINDOW = 1024 * SEGMENT_BYTES;
/** Delay beyond this, and beyond half the shortest round trip, may be a queue. */
const QUEUE_MS = 80;
/** A queue that is too short to show as delay shows as this much loss, in at least ROUND_PACKETS. */
const HEAVY_LOSS = 0.4;
const ROUND_PACKETS = 24;

/**
 * The congestion window of a client's messages. It grows by a quarter in a round trip that filled it, and loses a
 * third in one in which a queue overflowed. Delay alone may be a longer route, and light loss alone may be random.
 */
export class CongestionWindow {
  bytes = 2 * MIN_WINDOW;
  inFlight = 0;
  private shortestTrip = Infinity;
  private round = { end: 0, packets: 0, lost: 0, shortestTrip: Infinity };

  measure(trip: number): void {
    this.shortestTrip = Math.min(this.shortestTrip, trip);
    this.round.shortestTrip = Math.min(this.round.shortestTrip, trip);
  }

  /** Takes the fate of packet seq. The newest that was sent is last. */
  settle(seq: number, last: number, bytes: number, arrived: boolean): void {
    const { round } = this;
    if (arrived && 2 * this.inFlight > this.bytes) this.bytes = Math.min(this.bytes + bytes / 4, MAX_WINDOW);
    this.inFlight -= bytes;
    round.packets++;
    if (!arrived) round.lost++;
    if (seq <= round.end || round.shortestTrip === Infinity) return;

    const queued = round.shortestTrip > 1.5 * this.shortestTrip + QUEUE_MS;
    if (!queued && round.packets < ROUND_PACKETS) return;
    if (round.lost > (queued ? 0 : HEAVY_LOSS * round.packets)) {
      // If the smallest window has not shortened the delay, it is the route's.
      if (this.bytes < 1.5 * MIN_WINDOW) this.shortestTrip = round.shortestTrip;
      this.bytes = Math.max((2 * this.bytes) / 3, MIN_WINDOW);
    }
    this.round = { end: last, packets: 0, lost: 0, shortestTrip: Infinity };
  }
}
