// Writes the client as it is shipped: one minified module, and its source map.

import { mkdir, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { minify } from "terser";
import { mangling } from "./mangle.mjs";

const { outputFiles } = await build({
  ...mangling(),
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2022",
  minifySyntax: true,
  sourcemap: "inline",
  write: false,
});

const { code, map } = await minify(outputFiles[0].text, {
  module: true,
  ecma: 2022,
  compress: { passes: 2 },
  sourceMap: { content: "inline", url: "index.js.map", includeSources: true },
});

await rm("dist", { recursive: true, force: true });
await mkdir("dist");
await writeFile("dist/index.js", code);
await writeFile("dist/index.js.map", map);
