import type { FieldCodec, Struct } from "../codec.js";
import { FloatCodec } from "../quantize/floats.js";
import type { Field } from "../schema.js";
import { receives } from "../viewer.js";
import { ArrayCodec, StructCodec } from "./containers.js";

type ValueOf<F> = F extends FieldCodec<infer T> ? T : never;

type Key = string | number;

/** A piece of a type that travels as a unit, and where it lies in a value and in a row. */
export class Part<F extends FieldCodec = FieldCodec> {
  lane = 0;
  /** Where a motion lies in a pose, which holds every motion's components in the game's units. */
  pose = 0;
  readonly field: Field;
  readonly atSpawn: boolean;
  readonly unpredicted: boolean;
  /** Whether it is a motion. */
  readonly blends: boolean;

  constructor(
    readonly codec: F,
    /** Those that hold it, and then its own. */
    private readonly fields: Field[],
    readonly path: Key[],
    readonly key: Key,
  ) {
    this.field = fields[fields.length - 1];
    this.atSpawn = fields.some((field) => field.spawn);
    this.unpredicted = fields.some((field) => field.unpredicted);
    this.blends = codec instanceof FloatCodec && !this.field.snap && !this.atSpawn;
  }

  isReceivedBy(viewer: number): boolean {
    return this.fields.every((field) => receives(viewer, field));
  }

  /** Reports whether a viewer's samples have its present value. */
  isUpdatedFor(viewer: number): boolean {
    return !this.atSpawn && this.isReceivedBy(viewer);
  }

  /** A game that replaces a struct leaves out the members that it lacks. */
  parent(value: Struct): Struct {
    let parent = value;
    for (let i = 0; i < this.path.length; i++) {
      parent[this.path[i]] ??= {};
      parent = parent[this.path[i]] as Struct;
    }
    return parent;
  }

  get(value: Struct): ValueOf<F> {
    return (this.parent(value)[this.key] ?? this.codec.zero()) as ValueOf<F>;
  }

  set(value: Struct, to: unknown): void {
    this.parent(value)[this.key] = to;
  }
}

export type Motion = Part<FloatCodec>;

/** Lists the parts of every audience, with structs and small arrays opened. */
export function partsOf(root: StructCodec): Part[] {
  const parts: Part[] = [];
  const visit = (codec: FieldCodec, fields: Field[], path: Key[]): void => {
    if (codec instanceof StructCodec) {
      for (const member of codec.members) visit(member.codec, [...fields, member.field], [...path, member.name]);
    } else if (codec instanceof ArrayCodec && codec.flattens) {
      const elem = fields[fields.length - 1].elem as Field;
      for (let i = 0; i < codec.length; i++) visit(codec.elem, [...fields, elem], [...path, i]);
    } else {
      parts.push(new Part(codec, fields, path.slice(0, -1), path[path.length - 1]));
    }
  };
  visit(root, [], []);
  return parts;
}
