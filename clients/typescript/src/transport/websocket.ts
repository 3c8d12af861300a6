import { HostConn } from "./conn.js";

/** Beyond this much unsent, a payload would only be stale by the time it left. */
const MAX_BUFFERED_BYTES = 8 << 10;
const POLL_MS = 250;
const OPEN = 1;

/** What the client needs of a WebSocket class. The browser's, Node's and the ws package's all fit. */
export type WebSocketClass = new (url: string) => object;

export class WebSocketConn extends HostConn {
  readonly transport = "websocket";
  readonly opened = this.expect();
  private readonly socket: WebSocket;
  /** These settle what is awaited: first the opening, and then the answer. */
  private resolve!: (answer: string) => void;
  private reject!: (error: Error) => void;
  private readonly watchdog: ReturnType<typeof setInterval>;

  constructor(Socket: WebSocketClass, url: string, timeoutMs: number) {
    super();
    const socket = new Socket(url) as WebSocket;
    this.socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.resolve("");
    socket.onerror = socket.onclose = () => {
      const error = new Error("the WebSocket closed");
      this.reject(error);
      this.end(error);
    };
    // Silence is counted in timer calls, not by the clock, so that a page that wakes reads its backlog first.
    let silentPolls = 0;
    this.watchdog = setInterval(() => {
      if (++silentPolls * POLL_MS > timeoutMs) this.end(new Error(`the server was silent for ${timeoutMs} ms`));
    }, POLL_MS);
    socket.onmessage = ({ data }) => {
      silentPolls = 0;
      if (typeof data === "string") this.resolve(data);
      else if (data.byteLength > 0) this.receive(new Uint8Array(data));
    };
  }

  authenticate(token: string): Promise<string> {
    this.socket.send(token);
    return this.expect();
  }

  send(payload: Uint8Array): void {
    const { socket } = this;
    if (socket.readyState === OPEN && socket.bufferedAmount <= MAX_BUFFERED_BYTES) {
      socket.send(payload as Uint8Array<ArrayBuffer>);
    }
  }

  close(): void {
    clearInterval(this.watchdog);
    this.socket.close(1000);
  }

  private expect(): Promise<string> {
    return new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }
}
