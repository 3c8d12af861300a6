import { Carrier } from "./carrier.js";

/** Beyond this much unsent, a payload would only be stale by the time it left. */
const MAX_BUFFERED_BYTES = 8 << 10;
const PULSE_MS = 250;
const OPEN = 1;

/** What the client needs of a WebSocket class. The browser's, Node's and the ws package's all fit. */
export type WebSocketClass = new (url: string) => object;

export class WebSocketCarrier extends Carrier {
  readonly transport = "websocket";
  readonly opened: Promise<void>;
  private readonly socket: WebSocket;
  private readonly answer: Promise<string>;
  private readonly watchdog: ReturnType<typeof setInterval>;

  constructor(Socket: WebSocketClass, url: string, timeoutMs: number) {
    super();
    const socket = new Socket(url) as WebSocket;
    this.socket = socket;
    socket.binaryType = "arraybuffer";
    const failed = new Promise<never>((_, reject) => {
      socket.onerror = socket.onclose = () => {
        const error = new Error("the WebSocket closed");
        reject(error);
        this.end(error);
      };
    });
    this.opened = Promise.race([
      failed,
      new Promise<void>((resolve) => socket.addEventListener("open", () => resolve())),
    ]);
    // Silence is counted in pulses, not by the clock, so that a page that wakes reads what waits before it gives up.
    let silentPulses = 0;
    this.watchdog = setInterval(() => {
      if (++silentPulses * PULSE_MS > timeoutMs) this.end(new Error(`the server was silent for ${timeoutMs} ms`));
    }, PULSE_MS);
    const answered = new Promise<string>((resolve) => {
      socket.onmessage = ({ data }) => {
        silentPulses = 0;
        if (typeof data === "string") resolve(data);
        else if (data.byteLength > 0) this.receive(new Uint8Array(data));
      };
    });
    this.answer = Promise.race([answered, failed]);
    this.answer.catch(() => {}); // one that never opens is never asked
  }

  present(token: string): Promise<string> {
    this.socket.send(token);
    return this.answer;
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
}
