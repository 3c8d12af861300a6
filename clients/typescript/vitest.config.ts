import { defineConfig } from "vitest/config";

// The limits only stop a test that hangs.
export default defineConfig({
  test: {
    globalSetup: "test/setup.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    fileParallelism: false,
    isolate: false,
  },
});
