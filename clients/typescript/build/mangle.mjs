import { normalize } from "node:path";
import { withSource } from "./compiler.mjs";
import { markInternals } from "./mark.mjs";
import { shortNames } from "./shorten.mjs";

/**
 * Returns the options with which esbuild shortens the client's internal property names. The marked source is
 * type-checked again, so a value that crosses between an internal type and an external one fails the build, unless it
 * goes through a cast or has only optional properties to offer.
 */
export function mangling() {
  const marked = withSource({}, markInternals);
  const texts = new Map(Object.entries(marked).map(([path, text]) => [normalize(path), text]));
  const load = ({ path }) => (texts.has(path) ? { contents: texts.get(path), loader: "ts" } : undefined);
  return {
    mangleProps: /\$$/,
    mangleCache: withSource(marked, shortNames),
    plugins: [{ name: "marked", setup: (build) => build.onLoad({ filter: /\.ts$/ }, load) }],
  };
}
