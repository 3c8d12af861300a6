// Gives each marked property a short name. Two may share one unless an object can have both, so a few letters serve
// for nearly all, which compresses far better than a name each.

import { casesOf, Kind, SymbolFlags, walk } from "./compiler.mjs";

/** The commonest first. Vectors have x, y, z and w. */
export const LETTERS = "etisnrhaolcdumfpgbvkjq";
/** No external name is a letter and a digit. */
const shortName = (i) => LETTERS[i % LETTERS.length] + (Math.floor(i / LETTERS.length) || "");

const OWNERS = [Kind.ClassDeclaration, Kind.InterfaceDeclaration, Kind.TypeLiteral, Kind.ObjectLiteralExpression];

const isMarked = (name) => name.endsWith("$");

/** Returns the short names by the marked ones. */
export function shortNames(files, checker) {
  const uses = new Map();
  const shapes = [];
  // A value can have more than its type says. That matters where a property may be absent, or be spread over.
  const loners = new Set();

  function noteShape(type, node) {
    const properties = checker.getPropertiesOfType(type);
    const names = properties.map(({ name }) => name);
    const split = names.find((name) => names.includes(`${name}$`));
    if (split)
      throw new Error(`${node.getSourceFile().fileName} has an object whose ${split} is internal and external`);
    const spreadsLate = node.properties?.some(({ kind }, i) => i > 0 && kind === Kind.SpreadAssignment);
    for (const { name, flags } of properties) if (spreadsLate || flags & SymbolFlags.Optional) loners.add(name);
    shapes.push(new Set(names));
  }

  function visit(node) {
    if (node.kind === Kind.Identifier && isMarked(node.text)) uses.set(node.text, (uses.get(node.text) ?? 0) + 1);
    if (OWNERS.includes(node.kind)) for (const type of casesOf(checker.getTypeAtLocation(node))) noteShape(type, node);
    if (node.kind === Kind.ClassDeclaration) noteShape(checker.getTypeOfSymbol(checker.getSymbolOfNode(node)), node);
  }

  for (const file of files) walk(file, visit);
  const short = new Map();
  for (const [name] of [...uses].sort(([, a], [, b]) => b - a)) {
    const beside = shapes.filter((shape) => shape.has(name)).flatMap((shape) => [...shape]);
    const taken = new Set((loners.has(name) ? [...uses.keys()] : [...beside, ...loners]).map((n) => short.get(n) ?? n));
    let i = 0;
    while (taken.has(shortName(i))) i++;
    short.set(name, shortName(i));
  }
  return Object.fromEntries(short);
}
