import { type Arrival, Sync } from "../protocol/clock/clock.js";
import type { Conn } from "../protocol/link/conn.js";
import { MessageSender } from "../protocol/uplink/messages.js";
import { Uplink } from "../protocol/uplink/uplink.js";
import { Flag } from "../protocol/wire/header.js";
import { type Hello, hello } from "../schema/schema.js";
import { RedialConn } from "./redial/redial.js";
import { Replica } from "./replica/replica.js";
import type { Session } from "./update.js";

/** A client's session with one server. In a world of several servers, a client goes through many. */
export class Leg {
  readonly conn: Conn;
  readonly redial: RedialConn | undefined;
  readonly replica: Replica;
  readonly uplink: Uplink;
  readonly sender: MessageSender;
  readonly sync: Sync;
  /** Whether a packet has come since the last report. */
  heard = false;
  /** Why no more will come. */
  ended: Error | undefined;
  /** Counted only in a world of several servers. */
  silentMs = 0;
  /** With which to resume. */
  private readonly secret: Uint8Array | undefined;
  private readonly arrivals: Arrival[] = [];

  /** Given no connection, it dials a room with the player's ticket. It starts from the server that tries counts to. */
  constructor(
    private readonly session: Session,
    conn: Conn | undefined,
    readonly room: string | undefined,
    tries: number,
  ) {
    const { welcome, cadence, graceMs, reach } = session;
    if (graceMs > 0) this.secret = crypto.getRandomValues(new Uint8Array(16));
    if (graceMs > 0 && reach) {
      this.redial = new RedialConn(conn, graceMs, (signal) => {
        const { regionStatus } = session.leg.replica;
        const servers = regionStatus?.servers ?? [];
        const greeting: Hello = this === session.leg ? this.hello() : { ...hello(), resume: regionStatus?.ticket };
        // The game's own URL, which may lead to any server, ends each round.
        return reach(greeting, signal, servers[tries++ % (servers.length + 1)], room ?? regionStatus?.room);
      });
    }
    this.conn = this.redial ?? (conn as Conn);
    this.replica = new Replica(welcome, session.types, cadence, session.settings.maxStateBytes);
    this.sync = new Sync(cadence);
    this.uplink = new Uplink(welcome.maxDatagram, (packet) => {
      session.bytesSent += packet.length;
      this.conn.send(packet);
    });
    this.sender = new MessageSender(this.replica.streams.length, this.uplink, cadence);
  }

  hello(): Hello {
    return this.secret ? { ...hello(), resume: btoa(String.fromCharCode(...this.secret)) } : hello();
  }

  listen(): void {
    const { session } = this;
    this.conn.listen(
      (payload) => {
        if (!this.ended) session.attend((now) => this.receive(payload, now));
      },
      (error) => {
        if (this.ended) return;
        // Another server may yet take the player over.
        if (this.redial && session.leg.replica.regionStatus) this.close(error);
        else session.end(error);
      },
    );
  }

  /** Starts the packets of an update. */
  beginReport(now: number): void {
    const { replica, uplink, heard, secret } = this;
    uplink.begin(replica.packets.ack(now), heard);
    // Until a server has the secret, it takes any new connection with the ticket as a new start.
    if (heard && secret && this === this.session.leg && !(replica.status.flags & Flag.resumable))
      uplink.session(secret);
    this.heard = false;
    this.sync.observe(this.arrivals.splice(0));
  }

  endReport(now: number): void {
    if (this.ended) return;
    this.sender.send(now);
    this.uplink.flush(true);
  }

  /** Says no goodbye, which would end the player on every server. */
  close(why = new Error()): void {
    if (!this.ended) {
      this.ended = why;
      this.conn.close();
    }
  }

  private receive(payload: Uint8Array, now: number): void {
    this.session.bytesReceived += payload.length;
    this.heard = true;
    const packet = this.replica.receive(payload, now);
    if (packet?.fresh) this.arrivals.push({ frame: packet.frame, at: now });
    if (packet?.messageAck) this.sender.acknowledge(packet.messageAck);
  }
}
