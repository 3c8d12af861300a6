// Rewrites the source so that the name of each internal property ends in a dollar sign.

import { Kind, SymbolFlags, walk } from "./compiler.mjs";
import { externalTest } from "./external.mjs";

const MEMBER = SymbolFlags.Property | SymbolFlags.Method | SymbolFlags.Accessor;

/** Returns the new text of each file. */
export function markInternals(files, checker) {
  const isExternal = externalTest(files, checker);
  const isInternal = (symbol) => symbol?.flags & MEMBER && !isExternal(symbol);
  const isInternalIn = (owner, name) => isInternal(checker.getPropertyOfType(checker.getTypeAtLocation(owner), name));

  /** A constructor's parameter that declares a property shares its mark. */
  function isMarked(symbol) {
    const declaration = symbol?.valueDeclaration?.kind === Kind.Parameter && symbol.valueDeclaration.resolve();
    if (!declaration?.modifiers) return isInternal(symbol);
    return isInternalIn(declaration.parent.parent, symbol.name);
  }

  function respell(identifier, symbol) {
    const { text, parent } = identifier;
    const spell = (marked) => (marked ? `${text}$` : text);
    const pair = (key, value) => (key === value ? key : `${key}: ${value}`);
    if (parent.kind === Kind.ShorthandPropertyAssignment) {
      const value = checker.getShorthandAssignmentValueSymbol(parent);
      return pair(spell(isInternalIn(parent.parent, text)), spell(isMarked(value)));
    }
    const isKey =
      parent.parent.kind === Kind.ObjectBindingPattern && identifier === (parent.propertyName ?? parent.name);
    if (!isKey || parent.dotDotDotToken) return spell(isMarked(symbol));
    const key = spell(isInternalIn(parent.parent, text));
    return parent.propertyName ? key : pair(key, text);
  }

  function mark(file) {
    const identifiers = [];
    walk(file, (node) => node.kind === Kind.Identifier && identifiers.push(node));
    const symbols = checker.getSymbolAtLocation(identifiers);
    let [text, done] = ["", 0];
    for (const [i, identifier] of identifiers.entries()) {
      text += file.text.slice(done, identifier.end - identifier.text.length) + respell(identifier, symbols[i]);
      done = identifier.end;
    }
    return text + file.text.slice(done);
  }

  return Object.fromEntries(files.map((file) => [file.fileName, mark(file)]));
}
