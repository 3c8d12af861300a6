import type { Cadence } from "../protocol/clock/clock.js";
import { Sync } from "../protocol/clock/sync.js";
import type { Conn } from "../protocol/link/conn.js";
import { MessageSender } from "../protocol/uplink/messages.js";
import { Uplink } from "../protocol/uplink/uplink.js";
import { type Hello, hello, type Welcome } from "../protocol/wire/handshake.js";
import { Flag, speedOf } from "../protocol/wire/header.js";
import type { EntityType } from "../schema/bind/type.js";
import type { Schema } from "../schema/schema.js";
import type { Settings } from "./config.js";
import { RedialConn } from "./redial/redial.js";
import { Replica } from "./replica/replica.js";

/** Opens a connection to a room at a server. Both default to those that the game gave. */
export type Dial = (hello: Hello, signal: AbortSignal, server?: string, room?: string) => Promise<Conn>;

/** What all the sessions of one client share. */
export interface Context {
  readonly welcome: Welcome;
  readonly settings: Settings;
  readonly cadence: Cadence;
  readonly types: EntityType[];
  /** The game's own schema, or else the server's. */
  readonly own: Schema;
  /** The types, and then those that only the game has. */
  readonly namedTypes: EntityType[];
  readonly traffic: { bytesReceived: number; bytesSent: number; messagesDropped: number };
  readonly dial: Dial | undefined;
  /** Is told of each packet, and calls decode with the time and how long the packet may have waited for the page. */
  onPacket(decode: (now: number, unreadMs: number) => void): void;
  /** Is called when a connection fails for good, and no other server can take over. */
  onEnd(error: Error): void;
}

/** A client's session with one server. In a world of several servers, a client goes through many. */
export class Session {
  readonly conn: Conn;
  readonly redial: RedialConn | undefined;
  readonly replica: Replica;
  readonly uplink: Uplink;
  readonly sender: MessageSender;
  readonly sync: Sync;
  /** How long a server keeps a session that has no connection. */
  readonly graceMs: number;
  /** The session on screen: this one, or the one that it stands by for. */
  active: Session = this;
  /** Whether a packet has come since the last ack. */
  heard = false;
  /** Why no more packets will come. */
  ended: Error | undefined;
  /** Counted only in a world of several servers. */
  silentMs = 0;
  private readonly resumeSecret: Uint8Array | undefined;

  /** With no connection it dials a room, and tries counts the servers to skip at first. */
  constructor(
    readonly context: Context,
    conn?: Conn,
    readonly room?: string,
    tries = 0,
  ) {
    const { welcome, cadence, dial } = context;
    this.graceMs = 1000 * (welcome.resumeSeconds ?? 0);
    if (this.graceMs > 0) this.resumeSecret = crypto.getRandomValues(new Uint8Array(16));
    if (this.graceMs > 0 && dial) {
      this.redial = new RedialConn(conn, this.graceMs, (signal) => {
        const { region } = this.active.replica;
        const servers = region?.servers ?? [];
        const request = this.active === this ? this.hello() : { ...this.hello(), resume: region?.ticket };
        // An index past the last server stands for the game's own URL, which may lead to any.
        return dial(request, signal, servers[tries++ % (servers.length + 1)], room ?? region?.room);
      });
    }
    this.conn = this.redial ?? (conn as Conn);
    this.replica = new Replica(welcome, context.types, cadence, context.settings.maxStateBytes);
    const { playbackWindow } = context.settings;
    if (playbackWindow > 0) this.replica.keptFrames = cadence.frames(playbackWindow) + 1;
    this.sync = new Sync(cadence);
    this.uplink = new Uplink(welcome.maxDatagram, cadence.tickRate, (packet) => {
      context.traffic.bytesSent += packet.length;
      this.conn.send(packet);
    });
    this.sender = new MessageSender(this.replica.streams.length, this.uplink);
  }

  hello(): Hello {
    // The client can carry on only with the exact schema that it has bound.
    const again = hello(this.context.welcome.schema, true);
    return this.resumeSecret ? { ...again, resume: btoa(String.fromCharCode(...this.resumeSecret)) } : again;
  }

  listen(): void {
    this.conn.listen(
      (payload) => {
        if (!this.ended) this.context.onPacket((now, unreadMs) => this.receive(payload, now, unreadMs));
      },
      (error) => {
        // In a region, another server may yet take the player over.
        if (this.redial && this.active.replica.region) this.close(error);
        else if (!this.ended) this.context.onEnd(error);
      },
    );
  }

  /** Starts the packets of an update. */
  beginPackets(now: number): void {
    const { replica, uplink, heard, resumeSecret } = this;
    uplink.begin(replica.packets.ack(now), heard);
    // A standby keeps its secret back. Until its server has that, a new connection with the ticket can start over.
    const needsSecret = this.active === this && !(replica.status.flags & Flag.resumable);
    if (heard && resumeSecret && needsSecret) uplink.session(resumeSecret);
    this.heard = false;
  }

  endPackets(now: number): void {
    if (this.ended) return;
    this.context.traffic.messagesDropped += this.sender.send(now);
    this.uplink.flush(true);
  }

  /** Sends no disconnect packet, which would end the player on every server. */
  close(why = new Error()): void {
    if (this.ended) return;
    this.ended = why;
    this.conn.close();
  }

  private receive(payload: Uint8Array, now: number, unreadMs: number): void {
    this.context.traffic.bytesReceived += payload.length;
    this.heard = true;
    const packet = this.replica.receive(payload, now);
    if (packet?.fresh) {
      this.sync.observe(packet.frame, now, unreadMs);
      this.sync.setSpeed(speedOf(this.replica.status), now);
    }
    if (packet?.messageAck) this.sender.acknowledge(packet.messageAck, now);
  }
}
