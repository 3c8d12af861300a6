import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

// The limits only stop a test that hangs.
export default defineConfig({
  test: {
    // Tests of the public API run the bundle that is shipped, exactly as it is.
    alias: { "afterimage/geom": resolve("dist/geom.js"), afterimage: resolve("dist/index.js") },
    server: { deps: { external: [/dist\/(index|geom)\.js$/] } },
    globalSetup: "test/setup.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    fileParallelism: false,
    isolate: false,
  },
});
