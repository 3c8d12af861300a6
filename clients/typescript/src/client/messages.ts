import { asError, malformed } from "../common/errors.js";
import { toText } from "../common/util.js";
import { inflate } from "../protocol/deflate/inflate.js";
import { FIRST_CHANNEL, UNRELIABLE } from "../protocol/link/stream.js";
import { MESSAGE_OVERHEAD, type Received, type ReceiveQueue } from "../protocol/message/receive.js";
import { FIRST_MESSAGE, MAX_NET_ID_BYTES, writeMessage } from "../protocol/wire/wire.js";
import { compileType, completed, pack, refsOf, unpackWith } from "../schema/bind/bind.js";
import type { StructCodec } from "../schema/bind/containers.js";
import type { Struct } from "../schema/codec.js";
import type { MessageSchema } from "../schema/schema.js";
import type { Context } from "./context.js";
import { named } from "./game.js";
import type { Scene } from "./interpolate/scene.js";
import { Requests } from "./requests.js";
import type { Session } from "./session.js";

/** The part of a datagram that an unreliable message cannot use. */
const UNRELIABLE_MARGIN = 256;
const MAX_UNRELIABLE = 1024;
/** Deflated messages beyond this wait for the next update. */
const MAX_INFLATED_BYTES = 64 << 20;

export interface MessageType extends Omit<MessageSchema, "body" | "reply"> {
  readonly name: string;
  readonly body: StructCodec;
  readonly reply: StructCodec | undefined;
  readonly stream: number;
}

/** Messages, by the name of their type. */
type Inbox = Map<string, Struct[]>;

function add(inbox: Inbox, name: string, message: Struct): void {
  if (!inbox.get(name)?.push(message)) inbox.set(name, [message]);
}

/** Packs the game's messages and requests, and unpacks the server's. */
export class Messages {
  types!: MessageType[];
  /** What the last update received. */
  heard: Inbox = new Map();
  /** The client's own messages, for the next update to hear. */
  private echoes: Inbox = new Map();
  private context!: Context;
  readonly requests = new Requests();
  /** What has been delivered while the page was hidden. */
  private unreadBytes = 0;
  private inflatedBytes = 0;
  /** While holding, messages wait to see which server they are for. */
  private holding = false;
  private readonly held: [name: string, value: Struct, call: number][] = [];
  private heldBytes = 0;

  constructor(private readonly scene: Scene) {}

  bind(context: Context): void {
    this.context = context;
    const { schema } = context.welcome;
    this.types = (schema.messages ?? []).map((type) => {
      const [body, reply] = [compileType(type.body, schema), type.reply && compileType(type.reply, schema)];
      const stream = type.delivery === "reliable" ? FIRST_CHANNEL + type.channel : UNRELIABLE;
      return { ...type, name: type.body.name, body, reply, stream };
    });
  }

  send(session: Session, type: MessageType, given: Struct, call = 0): void {
    const { name, stream } = type;
    const value = completed(type.body, given, name);
    if (type.sender === "server") throw new Error(`only the server may send ${name}`);
    const data = this.write(type, value, call);
    const full =
      stream === UNRELIABLE && !this.holding
        ? session.sender.unreliable.length >= MAX_UNRELIABLE
        : session.sender.queuedBytes + this.heldBytes + data.length > this.context.settings.maxQueuedBytes;
    if (full) throw new Error("the queue of messages is full");
    if (type.echo) add(this.echoes, name, unpackWith(type.body, pack(type.body, value), refsOf(type.body, value)));
    if (this.holding) {
      this.heldBytes += data.length + MESSAGE_OVERHEAD;
      this.held.push([name, type.body.copy(value, true), call]);
    } else {
      this.enqueue(session, type, data);
      this.hold(session, false); // which counts a request as sent
    }
  }

  /** Packs a message, and throws if it does not fit. */
  private write(type: MessageType, value: Struct, call: number): Uint8Array {
    const { name, stream } = type;
    const body = pack(type.body, value, (problem) => {
      throw new RangeError(`in ${name}, ${problem}`);
    });
    const refs = refsOf(type.body, value).map((id) => this.scene.netIDOf(id));
    const data = writeMessage(FIRST_MESSAGE + this.types.indexOf(type), call, refs, body);
    const overDatagram = stream === UNRELIABLE && data.length > this.context.welcome.maxDatagram - UNRELIABLE_MARGIN;
    if (overDatagram || body.length + refs.length * MAX_NET_ID_BYTES > type.maxBytes) {
      throw new RangeError(
        `this ${name} takes ${data.length} bytes, over ${overDatagram ? "a datagram" : "its limit"}`,
      );
    }
    return data;
  }

  private enqueue({ sender }: Session, { stream }: MessageType, data: Uint8Array): void {
    (stream === UNRELIABLE ? sender.unreliable : sender.streams[stream]).push(data);
  }

  /** Starts holding messages back, or else packs all that are held for a session. */
  hold(session: Session, holding: boolean): void {
    this.holding = holding;
    if (holding) return;
    for (const [name, value, call] of this.held.splice(0)) {
      try {
        const type = named(this.types, name, "message");
        this.enqueue(session, type, this.write(type, completed(type.body, value), call));
      } catch (thrown) {
        // A server with another schema lacks the type, or has no room for the value.
        this.context.traffic.messagesDropped++;
        this.requests.answer(call, name, () => asError(thrown));
      }
    }
    this.heldBytes = 0;
    this.requests.lastSentCall = this.requests.lastCall;
  }

  /** Clears what the game has seen, and brings in the echoes. */
  clearEvents(): void {
    this.unreadBytes = this.inflatedBytes = 0;
    this.heard = this.echoes;
    this.echoes = new Map();
  }

  /** Returns false while a message must wait for its entities. A hidden page keeps only reliable messages. */
  deliver(message: Received, queue: ReceiveQueue, hidden: boolean, waits = true): boolean {
    const type = this.types[message.type - FIRST_MESSAGE];
    if (type?.stream !== message.stream) malformed("a message is of the wrong type");
    if (hidden && type.stream === UNRELIABLE) return true;
    const refs = waits ? this.scene.awaitRefs(message) : this.scene.shownIDs(message.refs);
    if (!refs || (message.deflated && this.inflatedBytes >= MAX_INFLATED_BYTES)) return false;
    if (type.delivery === "newest" && !queue.isNewest(message)) return true;
    const body = message.deflated ? inflate(message.body, type.maxBytes) : message.body;
    if (message.deflated) this.inflatedBytes += body.length;
    const read = () => unpackWith(type.reply ?? type.body, body, refs);
    if (type.reply) {
      this.requests.answer(message.call, type.name, message.failed ? () => new Error(toText(body)) : read);
      return true;
    }
    if (hidden) this.unreadBytes += body.length + MESSAGE_OVERHEAD;
    this.checkUnread(0);
    add(this.heard, type.name, read());
    return true;
  }

  /** Throws if too much waits for a hidden page, given the bytes of its changes of reliable fields. */
  checkUnread(changeBytes: number): void {
    const { maxQueuedBytes } = this.context.settings;
    if (this.unreadBytes + changeBytes > maxQueuedBytes) {
      throw new Error(`over ${maxQueuedBytes} bytes of messages and changes came while the game was not updating`);
    }
  }
}
