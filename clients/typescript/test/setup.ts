import { execFileSync } from "node:child_process";
import { buildServer } from "./server.js";

export default function setup(): void {
  execFileSync(process.execPath, ["build.mjs"], { stdio: "inherit" });
  buildServer();
}
