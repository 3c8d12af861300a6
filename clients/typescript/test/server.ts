import { execFileSync, spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

/** Scripts run in the package's folder. */
const BINARY = resolve("node_modules/.cache/conformance-server");

export function buildServer(): void {
  execFileSync("go", ["build", "-o", BINARY, "../../internal/tools/conformance/server"], { stdio: "inherit" });
}

/** The Go program in internal/tools/conformance/server, which trades lines of JSON. */
export class ServerProcess {
  private readonly child;
  private readonly lines;

  constructor(...args: string[]) {
    this.child = spawn(BINARY, args, { stdio: ["pipe", "pipe", "inherit"] });
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  write(message: unknown): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async read<T>(): Promise<T> {
    const { value, done } = await this.lines.next();
    if (done) throw new Error("the server has exited");
    return JSON.parse(value);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  kill(): void {
    this.child.kill("SIGKILL");
  }

  stop(): void {
    this.child.stdin.end();
  }
}
