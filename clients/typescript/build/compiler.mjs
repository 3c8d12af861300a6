// The type checker. It comes from beside the running script, since the pages in web/ are built with their own copy.

import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const load = (name) => import(pathToFileURL(createRequire(process.argv[1]).resolve(name)));

export const { API, SymbolFlags, TypeFlags, formatDiagnostics } = await load("typescript/sync");
export const { SyntaxKind: Kind } = await load("typescript/ast");

export const ROOT = join(import.meta.dirname, "..");

/** Calls use with the client's source, in which some files may have other texts, and throws if that has errors. */
export function withSource(texts, use) {
  const api = new API({ cwd: ROOT });
  try {
    const config = join(ROOT, "tsconfig.build.json");
    const snapshot = api.createSnapshot({ openProjects: [config], fileSystem: { kind: "layer", files: texts } });
    const { program, checker } = snapshot.getConfiguredProject(config);
    const errors = [...program.getSyntacticDiagnostics(), ...program.getSemanticDiagnostics()];
    if (errors.length > 0) throw new Error(formatDiagnostics(errors, program));
    return use(
      program.getRootFileNames().map((name) => program.getSourceFile(name)),
      checker,
    );
  } finally {
    api.close();
  }
}

export function walk(node, visit) {
  visit(node);
  node.forEachChild((child) => walk(child, visit));
}

/** The alternatives of a type that may be a union. */
export const casesOf = (type) => (type.flags & TypeFlags.Union ? type.getTypes() : [type]);
