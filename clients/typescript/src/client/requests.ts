import type { Struct } from "../schema/codec.js";

const MAX_OPEN_CALLS = 1024;

interface Call {
  name: string;
  deadline: number;
  resolve(reply: Struct): void;
  reject(error: Error): void;
}

/** The requests that await their replies, by call number. */
export class Requests {
  lastCall = 0;
  /** Calls after this one are held back for a crossing. */
  lastSentCall = 0;
  private readonly calls = new Map<number, Call>();

  /** Whether a request that has been sent is still open. */
  get awaitsReply(): boolean {
    return [...this.calls.keys()][0] <= this.lastSentCall;
  }

  ask(name: string, deadline: number, send: (call: number) => void): Promise<Struct> {
    if (this.calls.size === MAX_OPEN_CALLS) throw new Error(`${MAX_OPEN_CALLS} requests await their replies`);
    this.lastCall = (this.lastCall + 1) >>> 0;
    send(this.lastCall);
    return new Promise((resolve, reject) => this.calls.set(this.lastCall, { name, deadline, resolve, reject }));
  }

  /** Settles a request, unless it has timed out. It stays open if reading the reply throws, for expire to end. */
  answer(id: number, name: string, readReply: () => Struct | Error): void {
    const call = this.calls.get(id);
    if (call?.name !== name) return;
    const reply = readReply();
    this.calls.delete(id);
    if (reply instanceof Error) call.reject(reply);
    else call.resolve(reply);
  }

  /** Ends the requests that are overdue, or all of them with the error that ended the connection. */
  expire(now: number, ended?: Error): void {
    for (const [id, call] of this.calls) {
      if (!ended && now < call.deadline) continue;
      this.calls.delete(id);
      call.reject(ended ?? new DOMException(`the ${call.name} request timed out`, "TimeoutError"));
    }
  }
}
