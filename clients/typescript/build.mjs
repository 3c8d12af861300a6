// Writes the client as it is shipped: one minified module, and its source map.

import { mkdir, rm, writeFile } from "node:fs/promises";
import { build, transform } from "esbuild";

const language = { format: "esm", target: "es2022" };

const { outputFiles } = await build({
  ...language,
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  bundle: true,
  minifySyntax: true,
  sourcemap: "inline",
  write: false,
});

// Bundling made variables of the constants, which an engine then loads and checks on every use.
const bundle = outputFiles[0].text.replace(/^var /gm, "const ");
const { code, map } = await transform(bundle, {
  ...language,
  minify: true,
  sourcemap: "external",
  logOverride: { "assign-to-constant": "error" },
});

await rm("dist", { recursive: true, force: true });
await mkdir("dist");
await writeFile("dist/index.js", `${code}//# sourceMappingURL=index.js.map\n`);
await writeFile("dist/index.js.map", map);
