// The client works with the server's schema. A game that was built with another keeps its own numbers for the values of
// an enum, and may name fields that are gone. The server has checked that the rest fits.

import { type Field, listOf, type Schema, type Type } from "./schema.js";

/** The game's own counterpart of each of the server's fields, and of each list of them. */
export const ownField = new WeakMap<Field, Field>();
export const ownFields = new WeakMap<Field[], Field[]>();

/** The server's fields that the game lacks, at any depth. */
export const unknownFields = new WeakSet<Field>();

/** Reports whether the game lacks a field, or a member of its elements. */
export const lacksAny = (field?: Field): boolean | undefined =>
  field && (unknownFields.has(field) || lacksAny(field.elem) || field.fields?.some(lacksAny));

/** The index of a type that the server lacks. */
export const ABSENT = -1;

/** Returns those of the game's types that the server lacks. */
export const absentFrom = (served?: Type[] | null, own?: Type[] | null): Type[] =>
  (own ?? []).filter(({ name }) => !served?.some((type) => type.name === name));

export function pairSchemas(server: Schema, own: Schema): void {
  const bodies = ({ messages }: Schema, side: "body" | "reply"): Type[] =>
    (messages ?? []).map((message) => ({ name: message.body.name, fields: message[side]?.fields ?? null }));
  const pairs = [
    [server.entities, own.entities],
    [server.inputs, own.inputs],
    [bodies(server, "body"), bodies(own, "body")],
    [bodies(server, "reply"), bodies(own, "reply")],
  ];
  for (const [served, declared] of pairs) {
    for (const type of served ?? []) pairFields(type.fields, declared?.find(({ name }) => name === type.name)?.fields);
  }
}

function pairFields(served: Field[] | null | undefined, declared: Field[] | null | undefined): void {
  if (!served || !declared) return;
  ownFields.set(served, declared);
  for (const member of listOf(served, "the fields")) {
    let own = declared.find(({ name }) => name === member.name);
    for (let field: Field | undefined = member; field; field = field.elem, own = own?.elem) {
      if (own) ownField.set(field, own);
      else unknownFields.add(field);
      pairFields(field.fields, own?.fields ?? []);
    }
  }
}

/** Returns the game's number for each of the server's enum values. Those that it lacks follow its own. */
export function renumber(served: string[], own: string[]): number[] {
  let next = own.length;
  return served.map((name) => (own.includes(name) ? own.indexOf(name) : next++));
}
