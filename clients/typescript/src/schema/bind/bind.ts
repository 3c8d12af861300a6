// The client has no compiled types, so it binds plain objects to the fields that the server's welcome describes. Each
// field is checked as it is compiled, so that no welcome can cause unbounded work. Start at compileType, then read
// layout.ts.

import { Reader, Writer } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import { EMPTY } from "../../common/util.js";
import { type FieldCodec, maxBytes, type OnInvalid, RefCodec, type Struct, WHOLE } from "../codec.js";
import { FloatCodec } from "../quantize/floats.js";
import { ChoiceCodec, integerCodec, timeCodec } from "../quantize/quantize.js";
import { demand, type Field, isWhole, listOf, MAX_PACKED_BYTES, MAX_REFS, type Schema, type Type } from "../schema.js";
import { ownField, ownFields, renumber } from "../version.js";
import { ArrayCodec, BytesCodec, MapCodec, SliceCodec, StringCodec, StructCodec } from "./containers.js";

const MAX_DEPTH = 16;

interface Context {
  schema: Schema;
  /** Whether floats go unrounded, as they do to a viewer who predicts. */
  exact: boolean;
  path: string;
  depth: number;
}

export function compileType(type: Type, schema: Schema, exact = false): StructCodec {
  demand(typeof type.name === "string", "a type has no name");
  const context = { schema, exact, path: type.name, depth: 0 };
  return compile({ kind: "struct", fields: type.fields ?? [] }, context) as StructCodec;
}

function compile(field: Field | undefined, outer: Context): FieldCodec {
  demand(field, `${outer.path} lacks its key or element`);
  const path = field.name ? `${outer.path}.${field.name}` : outer.path;
  demand(outer.depth <= MAX_DEPTH, `${path} is nested too deep`);
  demand(isWhole(field.len ?? 0, 0, 8 * MAX_PACKED_BYTES), `${path} has no usable length`);
  const codec = codecOf(field, { ...outer, path, depth: outer.depth + 1 });
  demand(maxBytes(codec.size) <= MAX_PACKED_BYTES && codec.size.refs <= MAX_REFS, `${path} is too large`);
  return codec;
}

function codecOf(field: Field, context: Context): FieldCodec {
  const length = field.len ?? 0;
  switch (field.kind) {
    case "bool":
      return new ChoiceCodec([false, true]);
    case "choice":
      return new ChoiceCodec(choicesOf(field, context));
    case "int":
      return compileInteger(field, context);
    case "time":
      return timeCodec();
    case "float":
    case "angle":
    case "rotation":
      return compileFloat(field, context);
    case "ref":
      return new RefCodec();
    case "string":
      return new StringCodec(length, () => "");
    case "bytes":
      return new BytesCodec(length, () => EMPTY);
    case "array":
      return new ArrayCodec(compileElement(field, context), length);
    case "slice":
      return new SliceCodec(compileElement(field, context), length);
    case "map":
      demand(["bool", "int", "string"].includes(field.key?.kind ?? ""), `${context.path} has no usable key`);
      return new MapCodec(compile(field.key, context), compile(field.elem, context), length);
    case "struct":
      return compileStruct(field, context);
  }
  demand(false, `${context.path} is of the unknown kind ${field.kind}`);
}

function compileStruct(field: Field, context: Context): StructCodec {
  const members = listOf(field.fields, `the fields of ${context.path}`).map((member) => {
    const { name } = member;
    demand(typeof name === "string" && name !== "__proto__", `${context.path} has a field with no usable name`);
    return { name, field: member, codec: compile(member, context) };
  });
  demand(new Set(members.map(({ name }) => name)).size === members.length, `${context.path} repeats a field`);
  const named = [...members, ...(ownFields.get(field.fields ?? []) ?? [])];
  return new StructCodec(members, new Set(named.map(({ name }) => name)));
}

/** Elements that cost no bits would let a few bytes ask for any amount of work. */
function compileElement(field: Field, context: Context): FieldCodec {
  const elem = compile(field.elem, context);
  demand(elem.size.maxBits + elem.size.refs > 0, `the elements of ${context.path} carry nothing`);
  return elem;
}

function choicesOf(field: Field, { schema, path }: Context): string[] {
  const entries = listOf(field.tables, `the tables of ${path}`, "string").flatMap((name) => {
    const table = schema.tables?.find((candidate) => candidate.name === name);
    demand(table, `${path} needs the missing table ${name}`);
    return table.entries ?? [];
  });
  return ["", ...listOf(field.names, `the names of ${path}`, "string"), ...entries];
}

function compileInteger(field: Field, { path }: Context): FieldCodec {
  const own = ownField.get(field);
  const [bounds, ownBounds] = [field, own ?? field].map(({ min, max, unsigned }) =>
    [min ?? "0", max ?? "0"].map((text) => {
      demand(/^-?\d{1,19}$/.test(text), `${path} has a bound that is not a number`);
      return unsigned ? BigInt.asUintN(64, BigInt(text)) : BigInt.asIntN(64, BigInt(text));
    }),
  );
  demand(bounds[0] <= bounds[1], `${path} has an empty range`);
  if (!own?.names || !field.names) return integerCodec(bounds, ownBounds);
  return new ChoiceCodec(renumber(listOf(field.names, `the names of ${path}`, "string"), own.names));
}

function compileFloat(field: Field, { path, exact }: Context): FieldCodec {
  const { kind, dims, precision, scale, bits } = field;
  const shaped = kind === "float" ? isWhole(dims, 1, 4) : dims === (kind === "angle" ? 1 : 4);
  demand(shaped && (precision === 32 || precision === 64), `${path} has no usable shape`);
  demand(!bits || (kind !== "float" && isWhole(bits, kind === "angle" ? 1 : 2, 31)), `${path} has no usable bits`);
  demand(Number.isFinite(field.threshold ?? 0), `${path} has no usable threshold`);
  if (scale) {
    const ranged = isWhole(scale.min, WHOLE.min, WHOLE.max) && isWhole(scale.max, scale.min, WHOLE.max);
    const stepped = Number.isFinite(scale.step) && scale.step > 0 && Number.isFinite(scale.origin);
    demand(kind === "float" && ranged && stepped, `${path} has no usable scale`);
  }
  return new FloatCodec(exact ? { kind, dims, precision } : field);
}

/** Returns what the game gives as an input or a message, with the defaults filled in. It throws at an unknown field. */
export function completed<T>(codec: FieldCodec, given: T, path: string): T {
  const { elem } = codec as Partial<SliceCodec>;
  if (elem instanceof StructCodec) for (const item of (given as unknown[]).values()) completed(elem, item, path);
  if (!(codec instanceof StructCodec)) return given;
  const value: Struct = { ...(given as Struct) };
  for (const name of Object.keys(value)) {
    if (!codec.names.has(name)) throw new Error(`${path} has no field ${name}; it has ${[...codec.names].join(", ")}`);
  }
  for (const { name, field, codec: member } of codec.members) {
    value[name] = completed(member, value[name] ?? defaultOf(field, member.zero()), `${path}.${name}`);
  }
  return value as T;
}

function defaultOf(field: Field, zero: unknown): unknown {
  const own = ownField.get(field)?.names;
  if (own && field.names && field.kind === "int") return field.default ? renumber(field.names, own)[field.default] : 0;
  if (!field.default) return zero;
  return typeof zero === "bigint" ? BigInt(field.default) : field.kind === "bool" || field.default;
}

export function pack(codec: FieldCodec, value: unknown, onInvalid?: OnInvalid): Uint8Array {
  const to = new Writer();
  codec.write(to, value, onInvalid);
  return to.finish();
}

export function unpack<T>(codec: FieldCodec<T>, packed: Uint8Array): T {
  const from = new Reader(packed);
  const value = codec.read(from);
  return from.bitsLeft < 8 ? value : malformed("bytes follow a value");
}

export function refsOf(codec: FieldCodec, value: unknown, refs: number[] = []): number[] {
  codec.mapRefs(value, (entity) => {
    refs.push(entity);
    return entity;
  });
  return refs;
}

/** Returns a function that gives references in order, and then zeros. */
export function refIterator(refs: readonly number[]): () => number {
  let next = 0;
  return () => refs[next++] ?? 0;
}

/** Unpacks a whole message or input, with its references. */
export function unpackWith(codec: StructCodec, packed: Uint8Array, refs: readonly number[]): Struct {
  return codec.mapRefs(unpack(codec, packed), refIterator(refs));
}
