import { asError } from "../common/errors.js";
import { attempt, toText, toUtf8 } from "../common/util.js";
import { drain, HostConn, readUpTo } from "./conn.js";
import { Fragments, MAX_FRAGMENT_BYTES } from "./fragment.js";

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
  private readonly fragments = new Fragments();

  constructor(Transport: WebTransportClass, url: string, certificateHashes: string[]) {
    super();
    const decode = (base64: string) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const serverCertificateHashes = certificateHashes.map((hash) => ({ algorithm: "sha-256", value: decode(hash) }));
    this.session = new Transport(url, certificateHashes.length > 0 ? { serverCertificateHashes } : {}) as WebTransport;
    const fail = (thrown: unknown): void => this.end(asError(thrown));
    this.session.closed.then(() => this.end(new Error("the WebTransport session closed")), fail);
    this.opened = this.session.ready.then(() => {
      const datagrams: Datagrams = this.session.datagrams;
      this.limit();
      datagrams.outgoingMaxAge = MAX_DATAGRAM_AGE_MS;
      this.writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      drain(datagrams.readable, (datagram) => {
        const payload = this.fragments.join(datagram);
        if (payload) this.receive(payload);
      }).catch(fail);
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
    const { writer } = this;
    if (!writer || this.pendingWrites === MAX_PENDING_WRITES) return;
    const settled = (): number => this.pendingWrites--;
    try {
      const writes = this.fragments.split(payload, this.limit()).map((datagram) => writer.write(datagram));
      this.pendingWrites++;
      Promise.all(writes).then(settled, settled);
    } catch (thrown) {
      this.end(asError(thrown));
    }
  }

  close(): void {
    this.writer = undefined;
    // Some browsers object to closing what has failed.
    setTimeout(() => attempt(() => this.session.close()), LINGER_MS);
  }

  /** Returns what the browser sends at present. It drops a larger datagram with no error. */
  private limit(): number {
    const limit = this.session.datagrams.maxDatagramSize;
    if (limit < MAX_FRAGMENT_BYTES) throw new Error(`the browser's datagrams hold only ${limit} bytes`);
    return limit;
  }
}
