// Bundles the pages into the Go packages that embed them. With --check it writes nothing, and fails if they differ.

import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { "internal/tools/demo/page/demo.min": "demo/main.ts", "inspect/page/inspect.min": "inspect/main.ts" },
  outdir: "..",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  write: false,
});

const foreign = Object.keys(metafile.inputs).find((path) => path.includes("node_modules"));
if (foreign) throw new Error(`the embedded pages hold only this project's code, and ${foreign} is not`);

for (const { path, text } of outputFiles) {
  if (!process.argv.includes("--check")) {
    await writeFile(path, text);
  } else if (text !== (await readFile(path, "utf8").catch(() => ""))) {
    console.error(`${path} is out of date: run "make pages"`);
    process.exitCode = 1;
  }
}
