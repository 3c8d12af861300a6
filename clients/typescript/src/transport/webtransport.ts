import { asError } from "../common/errors.js";
import { attempt, toText, toUtf8 } from "../common/util.js";
import { drain, HostConn, readUpTo } from "./conn.js";

const MAX_PENDING_WRITES = 16;
const MAX_DATAGRAM_AGE_MS = 100;
/** Closing discards what has not left yet, such as a disconnect. */
const LINGER_MS = 100;
const MAX_ANSWER_BYTES = 256;

type CertificateHash = { algorithm: string; value: Uint8Array<ArrayBuffer> };

/** What the client needs of a WebTransport class. */
export type WebTransportClass = new (url: string, options: { serverCertificateHashes?: CertificateHash[] }) => object;

/** Newer browsers make a writable on request, and older ones have just the one. */
type Datagrams = WebTransportDatagramDuplexStream & { createWritable?(): WritableStream };

export class WebTransportConn extends HostConn {
  readonly transport = "webtransport";
  readonly opened: Promise<void>;
  private readonly session: WebTransport;
  private writer: WritableStreamDefaultWriter | undefined;
  private pendingWrites = 0;

  constructor(Transport: WebTransportClass, url: string, certificateHashes: string[]) {
    super();
    const decode = (base64: string) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const serverCertificateHashes = certificateHashes.map((hash) => ({ algorithm: "sha-256", value: decode(hash) }));
    this.session = new Transport(url, certificateHashes.length > 0 ? { serverCertificateHashes } : {}) as WebTransport;
    const fail = (thrown: unknown): void => this.end(asError(thrown));
    this.session.closed.then(() => this.end(new Error("the WebTransport session closed")), fail);
    this.opened = this.session.ready.then(() => {
      const datagrams: Datagrams = this.session.datagrams;
      datagrams.outgoingMaxAge = MAX_DATAGRAM_AGE_MS;
      this.writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      drain(datagrams.readable, (payload) => this.receive(payload)).catch(fail);
    });
  }

  async authenticate(token: string): Promise<string> {
    const stream = await this.session.createBidirectionalStream();
    const writer = stream.writable.getWriter();
    await writer.write(toUtf8(token));
    writer.close().catch(() => {}); // the answer, or its absence, tells what happened
    return toText((await readUpTo(stream.readable, MAX_ANSWER_BYTES)).subarray(0, MAX_ANSWER_BYTES));
  }

  send(payload: Uint8Array): void {
    if (!this.writer || this.pendingWrites === MAX_PENDING_WRITES) return;
    const settled = (): number => this.pendingWrites--;
    this.pendingWrites++;
    this.writer.write(payload).then(settled, settled);
  }

  close(): void {
    this.writer = undefined;
    // Some browsers object to closing what has failed.
    setTimeout(() => attempt(() => this.session.close()), LINGER_MS);
  }
}
