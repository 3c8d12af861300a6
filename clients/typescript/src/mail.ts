import { inflate } from "./bytes/inflate.js";
import { damaged } from "./errors.js";
import { FIRST_MESSAGE, MAX_NAME_BYTES, writeLetter } from "./link/letter.js";
import type { Postman } from "./link/postman.js";
import { FIRST_CHANNEL, LOOSE } from "./link/streams.js";
import type { Roster } from "./playback/roster.js";
import { type Arrived, LETTER_OVERHEAD, type Postbox } from "./replica/postbox.js";
import { compileType, pack, refsOf, unpackWith } from "./schema/compile.js";
import type { StructForm } from "./schema/containers.js";
import type { Holder } from "./schema/form.js";
import type { Message, Schema, Welcome } from "./schema/schema.js";
import { toText } from "./util.js";

/** The part of a datagram that a loose letter cannot use. */
const LOOSE_MARGIN = 256;
const MAX_LOOSE_LETTERS = 1024;
const MAX_OPEN_CALLS = 1024;
/** Deflated letters beyond this wait for the next update. */
const MAX_INFLATED_BYTES = 64 << 20;

export class MessageKind {
  readonly name: string;
  readonly body: StructForm;
  readonly reply: StructForm | undefined;
  readonly stream: number;
  /** What the last update received. */
  heard: Holder[] = [];

  constructor(
    readonly index: number,
    readonly described: Message,
    schema: Schema,
  ) {
    this.name = described.body.name;
    this.body = compileType(described.body, schema);
    this.reply = described.reply && compileType(described.reply, schema);
    this.stream = described.delivery === "reliable" ? FIRST_CHANNEL + described.channel : LOOSE;
  }
}

interface Call {
  kind: MessageKind;
  deadline: number;
  resolve(reply: Holder): void;
  reject(error: Error): void;
}

/** A client's messages and requests. */
export class Mail {
  readonly kinds: MessageKind[];
  private readonly calls = new Map<number, Call>();
  private lastCall = 0;
  /** What has been heard while the game was not looking. */
  private unreadBytes = 0;
  private inflatedBytes = 0;

  constructor(
    private readonly welcome: Welcome,
    private readonly roster: Roster,
    private readonly postman: Postman,
    private readonly maxQueuedBytes: number,
  ) {
    this.kinds = (welcome.schema.messages ?? []).map((message, i) => new MessageKind(i, message, welcome.schema));
  }

  post(kind: MessageKind, value: Holder, call = 0): void {
    const { name, described, stream } = kind;
    const { postman } = this;
    if (described.sender === "server") throw new Error(`only the server may send ${name}`);
    const body = pack(kind.body, value, (problem) => {
      throw new RangeError(`in ${name}, ${problem}`);
    });
    const refs = refsOf(kind.body, value).map((id) => this.roster.nameOf(id));
    const letter = writeLetter(FIRST_MESSAGE + kind.index, call, refs, body);
    const tooLoose = stream === LOOSE && letter.length > this.welcome.maxDatagram - LOOSE_MARGIN;
    if (tooLoose || body.length + refs.length * MAX_NAME_BYTES > described.maxBytes) {
      throw new RangeError(`this ${name} takes ${letter.length} bytes, over ${tooLoose ? "a datagram" : "its limit"}`);
    }
    const full =
      stream === LOOSE
        ? postman.loose.length === MAX_LOOSE_LETTERS
        : postman.held + letter.length > this.maxQueuedBytes;
    if (full) throw new Error("the queue of messages is full");
    if (stream === LOOSE) postman.loose.push(letter);
    else postman.streams[stream].push(letter);
  }

  ask(kind: MessageKind, request: Holder, deadline: number): Promise<Holder> {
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

  /** Clears what the game has seen. */
  turn(): void {
    this.unreadBytes = this.inflatedBytes = 0;
    for (const kind of this.kinds) if (kind.heard.length > 0) kind.heard = [];
  }

  /** Delivers a letter, unless something that it names is not on screen yet. Unseen, only reliable ones are kept. */
  open(letter: Arrived, box: Postbox, unseen: boolean): boolean {
    const kind = this.kinds[letter.type - FIRST_MESSAGE];
    if (kind?.stream !== letter.stream) damaged("a letter is of the wrong type");
    if (unseen && kind.stream === LOOSE) return true;
    const refs = this.roster.await(letter);
    if (!refs || (letter.deflated && this.inflatedBytes >= MAX_INFLATED_BYTES)) return false;
    if (kind.described.delivery === "newest" && !box.isNewest(letter)) return true;
    const body = letter.deflated ? inflate(letter.body, kind.described.maxBytes) : letter.body;
    if (letter.deflated) this.inflatedBytes += body.length;
    if (kind.reply) {
      const call = this.calls.get(letter.call);
      if (call?.kind !== kind) return true; // it has timed out
      if (letter.failed) call.reject(new Error(toText(body)));
      else call.resolve(unpackWith(kind.reply, body, refs));
      return this.calls.delete(letter.call);
    }
    if (unseen) this.unreadBytes += body.length + LETTER_OVERHEAD;
    if (this.unreadBytes > this.maxQueuedBytes) {
      throw new Error(`over ${this.maxQueuedBytes} bytes of messages came while the game was not updating`);
    }
    kind.heard.push(unpackWith(kind.body, body, refs));
    return true;
  }
}
