import { inflate } from "./bytes/inflate.js";
import { damaged } from "./errors.js";
import { FIRST_MESSAGE, MAX_NAME_BYTES, type Name, NO_NAME, writeLetter } from "./link/letter.js";
import { FIRST_CHANNEL, LOOSE } from "./link/streams.js";
import { type Arrived, LETTER_OVERHEAD, type Postbox } from "./replica/postbox.js";
import { compileType, pack, refsOf, unpackWith } from "./schema/compile.js";
import type { StructForm } from "./schema/containers.js";
import type { Holder } from "./schema/form.js";
import type { Message, Schema } from "./schema/schema.js";
import type { Session } from "./session.js";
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
  /** What the next update will hear of the client's own. */
  readonly echoes: Holder[] = [];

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
  private lastSentCall = 0;
  /** What has been heard while the game was not looking. */
  private unreadBytes = 0;
  private inflatedBytes = 0;
  /** While holding, letters wait to see which server they are for. */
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

  post(kind: MessageKind, value: Holder, call = 0): void {
    const { name, described, stream } = kind;
    const { session } = this;
    const { postman } = session.leg;
    if (described.sender === "server") throw new Error(`only the server may send ${name}`);
    const body = pack(kind.body, value, (problem) => {
      throw new RangeError(`in ${name}, ${problem}`);
    });
    const ids = refsOf(kind.body, value);
    const refs = ids.map((id) => this.session.stage.roster.nameOf(id));
    const write = (names: Name[]): Uint8Array => writeLetter(FIRST_MESSAGE + kind.index, call, names, body);
    const { length } = write(refs);
    const tooLoose = stream === LOOSE && length > session.welcome.maxDatagram - LOOSE_MARGIN;
    if (tooLoose || body.length + refs.length * MAX_NAME_BYTES > described.maxBytes) {
      throw new RangeError(`this ${name} takes ${length} bytes, over ${tooLoose ? "a datagram" : "its limit"}`);
    }
    const full =
      stream === LOOSE && !this.holding
        ? postman.loose.length >= MAX_LOOSE_LETTERS
        : postman.held + this.heldBytes + length > session.settings.maxQueuedBytes;
    if (full) throw new Error("the queue of messages is full");
    this.heldBytes += length + LETTER_OVERHEAD;
    this.held.push(() => {
      const { replica, postman } = session.leg;
      const letter = write(refs.map((name) => replica.translate(name) ?? NO_NAME));
      if (stream === LOOSE) postman.loose.push(letter);
      else postman.streams[stream].push(letter);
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

  /** Clears what the game has seen, and brings in the echoes. */
  turn(): void {
    this.unreadBytes = this.inflatedBytes = 0;
    for (const kind of this.kinds) kind.heard = kind.echoes.splice(0);
  }

  /** Delivers a letter, unless something that it names is not on screen yet. Unseen, only reliable ones are kept. */
  open(letter: Arrived, box: Postbox, unseen: boolean): boolean {
    const kind = this.kinds[letter.type - FIRST_MESSAGE];
    if (kind?.stream !== letter.stream) damaged("a letter is of the wrong type");
    if (unseen && kind.stream === LOOSE) return true;
    const refs = this.session.stage.roster.await(letter);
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
    const { maxQueuedBytes } = this.session.settings;
    if (this.unreadBytes > maxQueuedBytes) {
      throw new Error(`over ${maxQueuedBytes} bytes of messages came while the game was not updating`);
    }
    kind.heard.push(unpackWith(kind.body, body, refs));
    return true;
  }
}
