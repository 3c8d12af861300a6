// Writes the client as it is shipped: one minified module, and its source map.

import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { build, transform } from "esbuild";
import { minify } from "terser";
import { mangling } from "./mangle.mjs";
import { LETTERS } from "./shorten.mjs";

// Code that is alike compresses better side by side, so the layers go in one after another.
const LAYERS = ["util", "errors", "bytes", "coding", "schema", "link", "replica", "playback", "predict"];
const files = (await readdir("src", { recursive: true })).filter((file) => file.endsWith(".ts")).sort();
const imports = LAYERS.flatMap((layer) => files.filter((file) => file.startsWith(layer))).map(
  (file) => `import ${JSON.stringify(`./${file}`)};`,
);

const { outputFiles } = await build({
  ...mangling(),
  stdin: { contents: `${imports.join("")} export * from "./index.ts";`, resolveDir: "src" },
  ignoreAnnotations: true,
  outdir: "dist",
  bundle: true,
  format: "esm",
  target: "es2022",
  minifySyntax: true,
  sourcemap: "inline",
  write: false,
});

// Bundling made variables of the constants, which an engine then loads and checks on every use.
const bundle = outputFiles[0].text.replace(/^var /gm, "const ");
await transform(bundle, { logOverride: { "assign-to-constant": "error" } });

// Two common letters compress better than one rare one.
const variableName = (n) =>
  n < 0 ? "" : LETTERS[n % LETTERS.length] + variableName(Math.floor(n / LETTERS.length) - 1);

const compressed = await minify(bundle, {
  module: true,
  ecma: 2022,
  // No getter here has an effect, and no built-in is replaced.
  compress: { passes: 3, pure_getters: true, lhs_constants: false, inline: 1, unsafe: true },
  mangle: false,
  sourceMap: { content: "inline", includeSources: true },
});

// In a pass of its own, no name is spent on a variable that compressing has removed.
const { code, map } = await minify(compressed.code, {
  module: true,
  ecma: 2022,
  compress: false,
  mangle: { nth_identifier: { get: variableName } },
  sourceMap: { content: compressed.map, url: "index.js.map", includeSources: true },
});

await rm("dist", { recursive: true, force: true });
await mkdir("dist");
await writeFile("dist/index.js", code);
await writeFile("dist/index.js.map", map);
