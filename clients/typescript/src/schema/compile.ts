// Turns a welcome's fields into forms, and checks them on the way.

import { Reader } from "../bytes/reader.js";
import { Writer } from "../bytes/writer.js";
import { damaged } from "../errors.js";
import { ArrayForm, BytesForm, MapForm, SliceForm, StringForm, StructForm } from "./containers.js";
import { FloatForm } from "./floats.js";
import { type Fault, type Form, type Holder, maxBytes, RefForm, WHOLE } from "./form.js";
import { ChoiceForm, integerForm, TimeForm } from "./integers.js";
import { demand, type Field, isWhole, listOf, MAX_PACKED_BYTES, MAX_REFS, type Schema, type Type } from "./schema.js";

const MAX_DEPTH = 16;

interface Context {
  schema: Schema;
  /** Whether floats go unrounded, as they do to a viewer who predicts. */
  exact: boolean;
  path: string;
  depth: number;
}

export function compileType(type: Type, schema: Schema, exact = false): StructForm {
  demand(typeof type.name === "string", "a type has no name");
  const context = { schema, exact, path: type.name, depth: 0 };
  return compile({ kind: "struct", fields: type.fields ?? [] }, context) as StructForm;
}

function compile(field: Field | undefined, outer: Context): Form {
  demand(field, `${outer.path} lacks its key or element`);
  const path = field.name ? `${outer.path}.${field.name}` : outer.path;
  demand(outer.depth <= MAX_DEPTH, `${path} is nested too deep`);
  demand(isWhole(field.len ?? 0, 0, 8 * MAX_PACKED_BYTES), `${path} has no usable length`);
  const form = formOf(field, { ...outer, path, depth: outer.depth + 1 });
  demand(maxBytes(form.size) <= MAX_PACKED_BYTES && form.size.refs <= MAX_REFS, `${path} is too large`);
  return form;
}

function formOf(field: Field, context: Context): Form {
  const length = field.len ?? 0;
  switch (field.kind) {
    case "bool":
      return new ChoiceForm([false, true]);
    case "choice":
      return new ChoiceForm(choicesOf(field, context));
    case "int":
      return compileInteger(field, context);
    case "time":
      return new TimeForm();
    case "float":
    case "angle":
    case "rotation":
      return compileFloat(field, context);
    case "ref":
      return new RefForm();
    case "string":
      return new StringForm(length);
    case "bytes":
      return new BytesForm(length);
    case "array":
      return new ArrayForm(compileElement(field, context), length);
    case "slice":
      return new SliceForm(compileElement(field, context), length);
    case "map":
      demand(["bool", "int", "string"].includes(field.key?.kind ?? ""), `${context.path} has no usable key`);
      return new MapForm(compile(field.key, context), compile(field.elem, context), length);
    case "struct":
      return compileStruct(field, context);
  }
  demand(false, `${context.path} is of the unknown kind ${field.kind}`);
}

function compileStruct(field: Field, context: Context): StructForm {
  const members = listOf(field.fields, `the fields of ${context.path}`).map((member) => {
    const { name } = member;
    demand(typeof name === "string" && name !== "__proto__", `${context.path} has a field with no usable name`);
    return { name, field: member, form: compile(member, context) };
  });
  demand(new Set(members.map(({ name }) => name)).size === members.length, `${context.path} repeats a field`);
  return new StructForm(members);
}

/** Elements that cost no bits would let a few bytes ask for any amount of work. */
function compileElement(field: Field, context: Context): Form {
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

function compileInteger(field: Field, { path }: Context): Form {
  const [min, max] = [field.min ?? "0", field.max ?? "0"].map((text) => {
    demand(/^-?\d{1,19}$/.test(text), `${path} has a bound that is not a number`);
    return field.unsigned ? BigInt.asUintN(64, BigInt(text)) : BigInt.asIntN(64, BigInt(text));
  });
  demand(min <= max, `${path} has an empty range`);
  return integerForm(min, max);
}

function compileFloat(field: Field, { path, exact }: Context): Form {
  const { kind, dims, precision, scale, bits } = field;
  const shaped = kind === "float" ? isWhole(dims, 1, 4) : dims === (kind === "angle" ? 1 : 4);
  demand(shaped && (precision === 32 || precision === 64), `${path} has no usable shape`);
  demand(!bits || (kind !== "float" && isWhole(bits, kind === "angle" ? 1 : 2, 31)), `${path} has no usable bits`);
  if (scale) {
    const ranged = isWhole(scale.min, WHOLE.min, WHOLE.max) && isWhole(scale.max, scale.min, WHOLE.max);
    const stepped = Number.isFinite(scale.step) && scale.step > 0 && Number.isFinite(scale.origin);
    demand(kind === "float" && ranged && stepped, `${path} has no usable scale`);
  }
  return new FloatForm(exact ? { kind, dims, precision } : field);
}

export function pack(form: Form, value: unknown, fault?: Fault): Uint8Array {
  const to = new Writer();
  form.write(to, value, fault);
  return to.finish();
}

export function unpack<T>(form: Form<T>, packed: Uint8Array): T {
  const from = new Reader(packed);
  const value = form.read(from);
  return from.bitsLeft < 8 ? value : damaged("bytes follow a value");
}

export function refsOf(form: Form, value: unknown, refs: number[] = []): number[] {
  form.mapRefs(value, (entity) => {
    refs.push(entity);
    return entity;
  });
  return refs;
}

/** Gives out references in order, and then zeros. */
export function dealer(refs: readonly number[]): () => number {
  let next = 0;
  return () => refs[next++] ?? 0;
}

/** Unpacks a whole message or input, with its references. */
export function unpackWith(form: StructForm, packed: Uint8Array, refs: readonly number[]): Holder {
  return form.mapRefs(unpack(form, packed), dealer(refs));
}
