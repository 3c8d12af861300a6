// Writes the package as it is shipped: a minified module for the client and one for geom, and their source maps.

import { mkdir, rm, writeFile } from "node:fs/promises";
import { build, transform } from "esbuild";

const language = { format: "esm", target: "es2022" };

await rm("dist", { recursive: true, force: true });
await mkdir("dist");

for (const name of ["index", "geom"]) {
  const { outputFiles } = await build({
    ...language,
    entryPoints: [`src/${name}.ts`],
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

  await writeFile(`dist/${name}.js`, `${code}//# sourceMappingURL=${name}.js.map\n`);
  await writeFile(`dist/${name}.js.map`, map);
}
