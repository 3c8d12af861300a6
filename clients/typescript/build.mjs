// Writes the package as it is shipped: a minified module for the client and one for geom, and their source maps.

import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { build, transform } from "esbuild";

const language = { format: "esm", target: "es2022" };

/** The fields in which the mechanisms hold each other. No game, schema or browser uses these names with the client. */
const mechanisms = `cadence controller delegation handovers hierarchy inputLoop interpolator migration planner predictor
  recorder replica scene uplink`.split(/\s+/);

/** Matches the names that are safe to shorten: those, and private members that are only reached through `this`. */
async function internalNames(source, bundle) {
  const declared = [...source.matchAll(/\bprivate (?:readonly |get |async |\*)?(\w+)/g)].map(([, name]) => name);
  const matching = (names) => new RegExp(`^(${names.join("|")})$`);
  // Marking each use as a property tells those from variables of the same name.
  const mangleCache = Object.fromEntries(declared.map((name) => [name, `__${name}__`]));
  const { code } = await transform(bundle, { ...language, mangleProps: matching(declared), mangleCache });
  const undestructured = code.replace(/\{[^{}]*\} = this[;,]/g, "");
  const isSafe = (name) => {
    const alsoPublic = new RegExp(`(^  |(?<!private )readonly )(override |get |set |async |\\*)*${name}\\b`, "m");
    const ownUses = new RegExp(`(^  (get |async |\\*)?|\\bthis\\.)__${name}__`, "gm");
    return !alsoPublic.test(source) && !undestructured.replace(ownUses, "").includes(`__${name}__`);
  };
  return matching([...mechanisms, ...declared.filter(isSafe)]);
}

await rm("dist", { recursive: true, force: true });
await mkdir("dist");

for (const name of ["index", "geom"]) {
  const { outputFiles, metafile } = await build({
    ...language,
    entryPoints: [`src/${name}.ts`],
    outdir: "dist",
    bundle: true,
    minifySyntax: true,
    sourcemap: "inline",
    write: false,
    metafile: true,
  });
  const sources = await Promise.all(Object.keys(metafile.inputs).map((path) => readFile(path, "utf8")));

  // Bundling made variables of the constants, which an engine then loads and checks on every use.
  const bundle = outputFiles[0].text.replace(/^var /gm, "const ");
  const { code, map } = await transform(bundle, {
    ...language,
    minify: true,
    mangleProps: await internalNames(sources.join("\n"), bundle),
    sourcemap: "external",
    logOverride: { "assign-to-constant": "error" },
  });

  await writeFile(`dist/${name}.js`, `${code}//# sourceMappingURL=${name}.js.map\n`);
  await writeFile(`dist/${name}.js.map`, map);
}
