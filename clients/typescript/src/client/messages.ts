import { malformed } from "../common/errors.js";
import { toText } from "../common/util.js";
import { inflate } from "../protocol/deflate/inflate.js";
import { FIRST_CHANNEL, UNRELIABLE } from "../protocol/link/stream.js";
import { MESSAGE_OVERHEAD, type Received, type ReceiveQueue } from "../protocol/message/receive.js";
import { FIRST_MESSAGE, MAX_NET_ID_BYTES, type NetID, NO_NET_ID, writeMessage } from "../protocol/wire/wire.js";
import { compileType, pack, refsOf, unpackWith } from "../schema/bind/bind.js";
import type { StructCodec } from "../schema/bind/containers.js";
import type { Struct } from "../schema/codec.js";
import type { MessageSchema, Schema } from "../schema/schema.js";
import type { Session } from "./update.js";

/** The part of a datagram that a unreliable message cannot use. */
const UNRELIABLE_MARGIN = 256;
const MAX_UNRELIABLE = 1024;
const MAX_OPEN_CALLS = 1024;
/** Deflated messages beyond this wait for the next update. */
const MAX_INFLATED_BYTES = 64 << 20;

export class MessageKind {
  readonly name: string;
  readonly body: StructCodec;
  readonly reply: StructCodec | undefined;
  readonly stream: number;
  /** What the last update received. */
  heard: Struct[] = [];
  /** What the next update will hear of the client's own. */
  readonly echoes: Struct[] = [];

  constructor(
    readonly index: number,
    readonly described: MessageSchema,
    schema: Schema,
  ) {
    this.name = described.body.name;
    this.body = compileType(described.body, schema);
    this.reply = described.reply && compileType(described.reply, schema);
    this.stream = described.delivery === "reliable" ? FIRST_CHANNEL + described.channel : UNRELIABLE;
  }
}

interface Call {
  kind: MessageKind;
  deadline: number;
  resolve(reply: Struct): void;
  reject(error: Error): void;
}

/** A client's messages and requests. */
export class Mail {
  readonly kinds: MessageKind[];
  private readonly calls = new Map<number, Call>();
  private lastCall = 0;
  private lastSentCall = 0;
  /** What has been heard while the game was not looking. */
  private unreadBytes = 0;
  private inflatedBytes = 0;
  /** While holding, messages wait to see which server they are for. */
  private holding = false;
  private readonly held: (() => void)[] = [];
  private heldBytes = 0;

  constructor(private readonly session: Session) {
    const { schema } = session.welcome;
    this.kinds = (schema.messages ?? []).map((message, i) => new MessageKind(i, message, schema));
  }

  /** Whether a request that has been sent is still open. Those held back are the newest. */
  get awaitsReply(): boolean {
    return [...this.calls.keys()][0] <= this.lastSentCall;
  }

  post(kind: MessageKind, value: Struct, call = 0): void {
    const { name, described, stream } = kind;
    const { session } = this;
    const { sender } = session.leg;
    if (described.sender === "server") throw new Error(`only the server may send ${name}`);
    const body = pack(kind.body, value, (problem) => {
      throw new RangeError(`in ${name}, ${problem}`);
    });
    const ids = refsOf(kind.body, value);
    const refs = ids.map((id) => this.session.interpolator.scene.netIDOf(id));
    const write = (names: NetID[]): Uint8Array => writeMessage(FIRST_MESSAGE + kind.index, call, names, body);
    const { length } = write(refs);
    const tooLoose = stream === UNRELIABLE && length > session.welcome.maxDatagram - UNRELIABLE_MARGIN;
    if (tooLoose || body.length + refs.length * MAX_NET_ID_BYTES > described.maxBytes) {
      throw new RangeError(`this ${name} takes ${length} bytes, over ${tooLoose ? "a datagram" : "its limit"}`);
    }
    const full =
      stream === UNRELIABLE && !this.holding
        ? sender.unreliable.length >= MAX_UNRELIABLE
        : sender.queuedBytes + this.heldBytes + length > session.settings.maxQueuedBytes;
    if (full) throw new Error("the queue of messages is full");
    this.heldBytes += length + MESSAGE_OVERHEAD;
    this.held.push(() => {
      const { replica, sender } = session.leg;
      const message = write(refs.map((name) => replica.translate(name) ?? NO_NET_ID));
      if (stream === UNRELIABLE) sender.unreliable.push(message);
      else sender.streams[stream].push(message);
    });
    this.hold(this.holding);
    if (described.echo) kind.echoes.push(unpackWith(kind.body, body, ids));
  }

  hold(holding: boolean): void {
    this.holding = holding;
    if (holding) return;
    for (const send of this.held.splice(0)) send();
    this.heldBytes = 0;
    this.lastSentCall = this.lastCall;
  }

  ask(kind: MessageKind, request: Struct, deadline: number): Promise<Struct> {
    if (this.calls.size === MAX_OPEN_CALLS) throw new Error(`${MAX_OPEN_CALLS} requests await their replies`);
    this.lastCall = (this.lastCall + 1) >>> 0;
    this.post(kind, request, this.lastCall);
    return new Promise((resolve, reject) => this.calls.set(this.lastCall, { kind, deadline, resolve, reject }));
  }

  /** Ends the requests that are overdue, or all of them with the error that ended the connection. */
  expire(now: number, ended?: Error): void {
    for (const [id, call] of this.calls) {
      if (!ended && now < call.deadline) continue;
      this.calls.delete(id);
      call.reject(ended ?? new DOMException(`the ${call.kind.name} request timed out`, "TimeoutError"));
    }
  }

  /** Clears what the game has seen, and brings in the echoes. */
  turn(): void {
    this.unreadBytes = this.inflatedBytes = 0;
    for (const kind of this.kinds) kind.heard = kind.echoes.splice(0);
  }

  /** Delivers a message, unless something that it names is not on screen yet. Unseen, only reliable ones are kept. */
  open(message: Received, box: ReceiveQueue, unseen: boolean): boolean {
    const kind = this.kinds[message.type - FIRST_MESSAGE];
    if (kind?.stream !== message.stream) malformed("a message is of the wrong type");
    if (unseen && kind.stream === UNRELIABLE) return true;
    const refs = this.session.interpolator.scene.awaitRefs(message);
    if (!refs || (message.deflated && this.inflatedBytes >= MAX_INFLATED_BYTES)) return false;
    if (kind.described.delivery === "newest" && !box.isNewest(message)) return true;
    const body = message.deflated ? inflate(message.body, kind.described.maxBytes) : message.body;
    if (message.deflated) this.inflatedBytes += body.length;
    if (kind.reply) {
      const call = this.calls.get(message.call);
      if (call?.kind !== kind) return true; // it has timed out
      if (message.failed) call.reject(new Error(toText(body)));
      else call.resolve(unpackWith(kind.reply, body, refs));
      return this.calls.delete(message.call);
    }
    if (unseen) this.unreadBytes += body.length + MESSAGE_OVERHEAD;
    const { maxQueuedBytes } = this.session.settings;
    if (this.unreadBytes > maxQueuedBytes) {
      throw new Error(`over ${maxQueuedBytes} bytes of messages came while the game was not updating`);
    }
    kind.heard.push(unpackWith(kind.body, body, refs));
    return true;
  }
}
