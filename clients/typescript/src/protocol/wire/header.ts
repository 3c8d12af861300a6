import { DisconnectError, malformed } from "../../common/errors.js";
import { mod, toText, unzig } from "../../common/util.js";
import type { Cadence } from "../clock/clock.js";
import { RangeDecoder } from "../entropy/decoder.js";
import { MEMORY, Receiver, WINDOW } from "../link/receiver.js";
import { MAX_FRAME } from "./wire.js";

/** Where each flag's probabilities, and each count's ten, lie in a model. */
export enum Prob {
  extras = 0,
  segment = 1,
  arrival = 2,
  resumes = 3,
  known = 4,
  period = 5,
  firstException = 6,
  laterException = 7,
  ops = 8,
  seq = 32,
  frame = 42,
  age = 52,
  id = 62,
  length = 72,
}

/** Where each Rice code's mean lies in a model. */
export enum Mean {
  arrivalSkip,
  skip,
}

const STATUS_BITS = { roundTrip: 16, inputMargin: 8, pressesRun: 8, guesses: 8, predicted: 16, round: 8, flags: 11 };

type Status = Readonly<typeof STATUS_BITS>;

export enum Flag {
  loaded = 1,
  paused = 2,
  resumable = 4,
}

/** Returns the share of its tick rate at which the server runs. The slowdown lies above the flags, in 256ths. */
export const speedOf = ({ flags }: Status): number => 1 - (flags >> 3) / 256;

/** The state that a packet is coded with. Each starts from the one that its basis ended with. */
interface Model {
  probs: Uint16Array;
  means: number[];
  frame: number;
  status: Status;
}

export const FIRST_MODEL: Model = {
  probs: new Uint16Array(Prob.length).fill(32768).fill(4096, 0, Prob.known).fill(61440, Prob.known, Prob.period),
  means: [8, 32],
  frame: 0,
  status: { roundTrip: 0, inputMargin: 0, pressesRun: 0, guesses: 0, predicted: 0, round: 0, flags: 0 },
};

/** A packet whose header has been read. */
export interface Packet extends Model {
  from: RangeDecoder;
  basisFrame: number;
  /** This packet's arrival, and that of its basis: what came no later is what the server built on. */
  arrival: number;
  known: number;
  /** Whether it is the first of its frame to arrive. */
  fresh: boolean;
  messageAck: Uint8Array | undefined;
}

const BASIS_CODES = 2047;
/** A packet whose basis is this much older than one already seen is dropped. That bounds what must be kept. */
const LATE_BASIS_MS = 500;

/** Reads the headers of the server's packets, and keeps the model of each for those that build on it. */
export class PacketReader extends Receiver {
  /** The earliest known arrival that a future packet can have. */
  horizon = 0;
  private readonly models: Model[] = new Array(MEMORY).fill(FIRST_MODEL);
  private readonly framesSeen = new Float64Array(64);
  private oldestBasis = 0;

  constructor(private readonly cadence: Cadence) {
    super();
  }

  /** Reads a packet up to its segments. It returns nothing for a duplicate or a late one, and throws a disconnect. */
  read(data: Uint8Array, at: number): Packet | undefined {
    const from = new RangeDecoder(data);
    const code = from.bits(11);
    if (code === BASIS_CODES) throw new DisconnectError(toText(from.bytes(from.bits(8))));
    const basis = this.newest - mod(this.newest - code, BASIS_CODES);
    const known = this.arrivalOf(basis);
    if (known === Infinity || basis < this.oldestBasis) return undefined;

    const start = this.modelOf(basis);
    const probs = start.probs.slice();
    const ahead = from.count(probs, Prob.seq) + 1;
    // Flooring changes no value, but it lets an engine keep every frame as an integer, where it would box a double.
    const frame = Math.floor(start.frame + ahead + unzig(from.long(probs, Prob.frame)));
    if (ahead > WINDOW || frame < Math.max(start.frame, 1) || frame > MAX_FRAME)
      malformed("its header is out of range");
    if (!this.wants(basis + ahead)) return undefined;

    const extras = from.flag(probs, Prob.extras);
    const means = start.means.slice();
    const model = { probs, means, frame, status: extras ? readStatus(from, start.status) : start.status };
    const messageAck = extras && from.bits(1) ? from.bytes(from.bits(7)) : undefined;
    this.models[(basis + ahead) % MEMORY] = model;
    this.forgetBases(basis, start.frame);
    const fresh = this.framesSeen[frame % 64] !== frame;
    this.framesSeen[frame % 64] = frame;
    const arrival = this.accept(basis + ahead, basis, at);
    return {
      probs,
      means,
      frame,
      status: model.status,
      from,
      basisFrame: start.frame,
      arrival,
      known,
      fresh,
      messageAck,
    };
  }

  private modelOf(seq: number): Model {
    return seq === 0 ? FIRST_MODEL : this.models[seq % MEMORY];
  }

  private forgetBases(basis: number, basisFrame: number): void {
    const oldestFrame = basisFrame - this.cadence.frames(LATE_BASIS_MS) - 1;
    const usable = (seq: number): boolean =>
      this.arrivalOf(seq) < Infinity && this.modelOf(seq).frame >= oldestFrame && basis - seq < WINDOW / 2;
    while (this.oldestBasis < basis && !usable(this.oldestBasis)) this.oldestBasis++;
    // A packet that was overtaken never becomes a basis, and arrived after some that may.
    this.horizon = Infinity;
    for (let seq = this.oldestBasis; seq <= basis; seq++) this.horizon = Math.min(this.horizon, this.arrivalOf(seq));
  }
}

function readStatus(from: RangeDecoder, was: Status): Status {
  const status = { ...was };
  for (const [netID, bits] of Object.entries(STATUS_BITS)) {
    if (from.bits(1)) status[netID as keyof Status] = from.bits(bits);
  }
  return status;
}
