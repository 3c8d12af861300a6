// Finds where a predicted value is wrong. A float is right if it is off by less than its threshold, which defaults to
// its step. The texts have the form of Go's, so that a server's inspector reads the same for every client.

import { newPose, type Pose, same } from "../../common/util.js";
import { type FieldCodec, RefCodec, type Struct } from "../codec.js";
import { FloatCodec, type Floats, wrapAngle } from "../quantize/floats.js";
import type { Field } from "../schema.js";
import { unknownFields } from "../version.js";
import { pack } from "./bind.js";
import { ArrayCodec, BytesCodec, MapCodec, SliceCodec, StructCodec } from "./containers.js";
import { normalize } from "./layout.js";
import type { Part } from "./part.js";

export type Mismatch = { field: string; predicted: string; actual: string };

/** Returns the first mismatch within some parts of a type. */
export function compare(name: string, parts: Part[], predicted: Struct, actual: Struct): Mismatch | undefined {
  return first(parts, (part) => {
    const path = [...part.path, part.key].map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`));
    return mismatch(name + path.join(""), part.codec, part.field, part.get(predicted), part.get(actual));
  });
}

function first<T>(items: Iterable<T>, find: (item: T) => Mismatch | undefined): Mismatch | undefined {
  for (const item of items) {
    const found = find(item);
    if (found) return found;
  }
  return undefined;
}

type Entries = Map<unknown, unknown>;

function mismatch(path: string, codec: FieldCodec, field: Field, a: unknown, b: unknown): Mismatch | undefined {
  const wrong = (predicted: unknown, actual: unknown, within = ""): Mismatch => ({
    field: path + within,
    predicted: String(predicted),
    actual: String(actual),
  });
  if (unknownFields.has(field)) return undefined;
  if (codec instanceof FloatCodec) {
    const [x, y] = [a, b].map((value) => componentsOf(codec, value as Floats));
    return floatsAgree(codec, field, x, y) ? undefined : wrong(floatText(codec, x), floatText(codec, y));
  }
  if (codec instanceof StructCodec) {
    return first(codec.members, ({ name, ...member }) =>
      mismatch(`${path}.${name}`, member.codec, member.field, (a as Struct)[name], (b as Struct)[name]),
    );
  }
  if (codec instanceof MapCodec) {
    const [x, y] = [a, b] as Entries[];
    if (x.size !== y.size) return wrong(`length ${x.size}`, `length ${y.size}`);
    return first(x, ([key, item]) =>
      y.has(key)
        ? mismatch(`${path}[${key}]`, codec.elem, field.elem as Field, item, y.get(key))
        : wrong("present", "absent", `[${key}]`),
    );
  }
  if (codec instanceof ArrayCodec || codec instanceof SliceCodec || codec instanceof BytesCodec) {
    const [x, y] = [a, b] as unknown[][];
    if (x.length !== y.length) return wrong(`length ${x.length}`, `length ${y.length}`);
    return first(x.keys(), (i) => {
      if (x[i] === y[i]) return undefined;
      if (codec instanceof BytesCodec) return wrong(x[i], y[i], `[${i}]`);
      return mismatch(`${path}[${i}]`, codec.elem, field.elem as Field, x[i], y[i]);
    });
  }
  if (codec instanceof RefCodec ? a === b : same(pack(codec, a), pack(codec, b))) return undefined;
  return field.kind === "string" ? wrong(JSON.stringify(a), JSON.stringify(b)) : wrong(a, b);
}

/** A step computes in doubles, and only what Go's field would hold counts. */
function componentsOf(codec: FloatCodec, value: Floats): Pose {
  const components = newPose(codec.dims);
  codec.toComponents(value, components, 0);
  return codec.isSingle ? components.map(Math.fround) : components;
}

function floatsAgree(codec: FloatCodec, { threshold }: Field, a: Pose, b: Pose): boolean {
  // A step in each component turns a rotation by about four times that angle.
  const step = codec.isExact ? 0 : codec.step * (codec.isRotation ? 4 : 1);
  return same(a, b) || apart(codec, a.slice(), b.slice()) < (threshold || step);
}

/** Returns by how much two values differ: in radians, or in the component that differs most. */
function apart(codec: FloatCodec, a: Pose, b: Pose): number {
  if (codec.isAngle) return Math.abs(wrapAngle(a[0] - b[0]));
  if (!codec.isRotation) return Math.max(...a.map((v, i) => Math.abs(v - b[i])));
  for (const q of [a, b]) normalize(q, 0);
  const chords = [1, -1].map((sign) => Math.hypot(...a.map((v, i) => v + sign * b[i])));
  return 4 * Math.asin(Math.min(...chords) / 2);
}

function floatText({ isSingle, dims }: FloatCodec, components: Pose): string {
  const texts = components.map((v) => {
    let digits = 1;
    while (digits < 9 && Math.fround(Number(v.toPrecision(digits))) !== v) digits++;
    return isSingle ? Number(v.toPrecision(digits)) : v;
  });
  return dims > 1 ? `{${texts.join(" ")}}` : String(texts);
}
