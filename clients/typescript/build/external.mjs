// Decides which properties are external: seen by a game, by the platform or in JSON.

import { casesOf, Kind, SymbolFlags, TypeFlags, walk } from "./compiler.mjs";

const isTagged = (node, tag) => node.jsDoc?.some((doc) => doc.tags?.some(({ tagName }) => tagName.text === tag));

const isHidden = (node) =>
  isTagged(node, "internal") ||
  node.name?.kind === Kind.PrivateIdentifier ||
  node.modifiers?.some(({ kind }) => kind === Kind.PrivateKeyword);

/**
 * Returns a test for a property's symbol. External are those declared elsewhere, those that can be reached from the
 * exports or from a type tagged @external, and those that stand in for any of these.
 */
export function externalTest(files, checker) {
  const paths = new Set(files.map((file) => file.path));
  const exposed = new Set();
  const isOurs = (symbol) => symbol?.declarations.length > 0 && symbol.declarations.every((d) => paths.has(d.path));

  /** Code counts only where a type is inferred from it. */
  function expose(node) {
    if (exposed.has(node) || isHidden(node)) return;
    exposed.add(node);
    if (node.kind === Kind.Identifier && node.parent.name !== node) exposeSymbol(checker.getSymbolAtLocation(node));
    const isTyped = node.type || node.kind === Kind.Constructor || node.kind === Kind.SetAccessor;
    node.forEachChild((child) => {
      if (!isTyped || (child !== node.body && child !== node.initializer)) expose(child);
    });
  }

  function exposeSymbol(symbol) {
    const target = symbol?.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    if (isOurs(target)) for (const declaration of target.declarations) expose(declaration.resolve());
  }

  /** The types that the owner of a member must fit. */
  function typesWanted({ kind, parent }) {
    const owner = kind === Kind.Parameter ? parent.parent : parent;
    if (owner.kind === Kind.ObjectLiteralExpression) return [checker.getContextualType(owner) ?? []].flat();
    return [...(owner.heritageClauses ?? [])].flatMap(({ types }) => types.map((t) => checker.getTypeAtLocation(t)));
  }

  /** A type that takes any key, as JSON.stringify's argument does, may show it. */
  function demands(type, member) {
    const wanted = checker.getPropertyOfType(type, member.name.text);
    if (!wanted) return type.flags & TypeFlags.Any || checker.getIndexInfosOfType(type).length > 0;
    return isExternal(wanted);
  }

  const verdicts = new Map();
  function isExternalMember(member) {
    if (!verdicts.has(member)) {
      verdicts.set(member, false); // a literal can be its own context
      const wanted = typesWanted(member).flatMap(casesOf);
      verdicts.set(member, exposed.has(member) || wanted.some((type) => demands(type, member)));
    }
    return verdicts.get(member);
  }

  const isExternal = (symbol) => !isOurs(symbol) || symbol.declarations.some((d) => isExternalMember(d.resolve()));

  const index = files.find(({ fileName }) => fileName.endsWith("/src/index.ts"));
  for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(index))) exposeSymbol(symbol);
  for (const file of files) walk(file, (node) => isTagged(node, "external") && expose(node));
  return isExternal;
}
