import type { RefusedError } from "../common/errors.js";
import { Sync } from "../protocol/clock/sync.js";
import type { Conn } from "../protocol/link/conn.js";
import { MessageSender } from "../protocol/uplink/messages.js";
import { Uplink } from "../protocol/uplink/uplink.js";
import { checkWelcome, type Hello, hello } from "../protocol/wire/handshake.js";
import { Flag, speedOf } from "../protocol/wire/header.js";
import { pairSchemas } from "../schema/version.js";
import { type Context, type Dial, termsOf } from "./context.js";
import { RedialConn } from "./redial/redial.js";
import { Replica } from "./replica/replica.js";

/** A client's session with one server. In a world of several servers, a client goes through many. */
export class Session {
  readonly conn: Conn;
  readonly redial: RedialConn | undefined;
  // A standby has these anew if its server gives another welcome.
  context!: Context;
  replica!: Replica;
  uplink!: Uplink;
  sender!: MessageSender;
  sync!: Sync;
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
  /** Why the last server that a standby asked would not have the client, as the end of a sentence. */
  refusal = "";
  private readonly resumeSecret: Uint8Array | undefined;

  /** With no connection it dials a room, and tries counts the servers to skip at first. */
  constructor(
    context: Context,
    conn?: Conn,
    readonly room?: string,
    private tries = 0,
  ) {
    const { welcome, dial } = context;
    this.graceMs = 1000 * (welcome.resumeSeconds ?? 0);
    if (this.graceMs > 0) this.resumeSecret = crypto.getRandomValues(new Uint8Array(16));
    if (this.graceMs > 0 && dial) this.redial = new RedialConn(conn, this.graceMs, (signal) => this.open(dial, signal));
    this.conn = this.redial ?? (conn as Conn);
    this.bind(context);
  }

  private bind(context: Context): void {
    const { welcome, cadence, types, settings } = context;
    this.context = context;
    this.replica = new Replica(welcome, types, cadence, settings.maxStateBytes);
    const { playbackWindow } = settings;
    if (playbackWindow > 0) this.replica.keptFrames = cadence.frames(playbackWindow) + 1;
    this.sync = new Sync(cadence);
    this.uplink = new Uplink(welcome.maxDatagram, cadence.tickRate, (packet) => {
      context.traffic.bytesSent += packet.length;
      this.conn.send(packet);
    });
    this.sender = new MessageSender(this.replica.streams.length, this.uplink);
  }

  /** Resumes the session, or as a standby presents the latest ticket with the game's own hello. */
  private async open(dial: Dial, signal: AbortSignal): Promise<Conn> {
    const { active } = this;
    const { region } = active.replica;
    const servers = region?.servers ?? [];
    // An index past the last server stands for the game's own URL, which may lead to any.
    const server = servers[this.tries++ % (servers.length + 1)];
    if (active === this) return (await dial(this.hello(), signal, server, region?.room)).conn;
    let conn: Conn | undefined;
    try {
      const opened = await dial({ resume: region?.ticket }, signal, server, this.room);
      conn = opened.conn;
      const { context } = active;
      if (!signal.aborted && JSON.stringify(opened.welcome) !== JSON.stringify(context.welcome)) {
        const welcome = checkWelcome(opened.welcome);
        pairSchemas(welcome.schema, context.own);
        this.bind({ ...context, ...termsOf(welcome, context.namedTypes) });
      }
      active.refusal = "";
      return conn;
    } catch (thrown) {
      if (conn || (thrown as RefusedError).status < 500) active.refusal = `: ${(thrown as Error).message}`;
      conn?.close();
      throw thrown;
    }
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
