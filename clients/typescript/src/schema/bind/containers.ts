import type { Reader, Writer } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import { bitLength, listBy, same, toText, toUtf8 } from "../../common/util.js";
import { FieldCodec, NO_SIZE, type OnInvalid, type Size, type Struct, sum } from "../codec.js";
import type { Field } from "../schema.js";

type StructMember = { name: string; field: Field; codec: FieldCodec };

function structOf(members: StructMember[], valueFor: (codec: FieldCodec) => unknown): Struct {
  const value: Struct = {};
  for (const { name, codec } of members) value[name] = valueFor(codec);
  return value;
}

export class StructCodec extends FieldCodec<Struct> {
  constructor(
    readonly members: StructMember[],
    /** Those that the game may give. */
    readonly names: ReadonlySet<string | undefined>,
  ) {
    super(sum(members.map(({ codec }) => codec.size)), () => structOf(members, (codec) => codec.zero()));
  }

  read(from: Reader): Struct {
    if (this.size.variable) from.align();
    const value = structOf(this.members, (codec) => codec.read(from));
    if (this.size.variable) from.align();
    return value;
  }

  /** A member that is missing is zero. */
  write(to: Writer, value: Struct, onInvalid?: OnInvalid): void {
    if (this.size.variable) to.align();
    for (const { name, codec } of this.members) {
      codec.write(to, value[name] ?? codec.zero(), onInvalid && ((problem) => onInvalid(`${name} ${problem}`)));
    }
    if (this.size.variable) to.align();
  }

  /** Keeps the game's own properties, and fills in members that are missing. */
  override copy(value: Struct, deep: boolean): Struct {
    const copy = { ...value };
    for (const { name, codec } of this.members) copy[name] = codec.copy(value[name] ?? codec.zero(), deep);
    return copy;
  }

  override mapRefs(value: Struct, replace: (entity: number) => number): Struct {
    let result = value;
    for (const { name, codec } of this.members) {
      if (codec.size.refs === 0) continue;
      const was = value[name] ?? codec.zero();
      const is = codec.mapRefs(was, replace);
      if (is !== was) result = { ...result, [name]: is };
    }
    return result;
  }
}

function times(size: Size, n: number): Size {
  return { ...size, minBits: size.minBits * n, maxBits: size.maxBits * n, refs: size.refs * n, lanes: size.lanes * n };
}

function mapEach(elem: FieldCodec, list: unknown[], replace: (entity: number) => number): unknown[] {
  const mapped = list.map((item) => elem.mapRefs(item, replace));
  return same(mapped, list) ? list : mapped;
}

export class ArrayCodec extends FieldCodec<unknown[]> {
  /** Whether its elements are placed one by one, and not as a blob. */
  readonly flattens: boolean;

  constructor(
    readonly elem: FieldCodec,
    readonly length: number,
  ) {
    super(times(elem.size, length), () => listBy(length, elem.zero));
    this.flattens = !this.size.variable && this.size.lanes <= 16;
  }

  read(from: Reader): unknown[] {
    if (this.size.variable) from.align();
    return listBy(this.length, () => this.elem.read(from));
  }

  write(to: Writer, value: unknown[], onInvalid?: OnInvalid): void {
    if (value.length > this.length) onInvalid?.(`is longer than ${this.length}`);
    if (this.size.variable) to.align();
    for (const item of this.filled(value)) this.elem.write(to, item, onInvalid);
  }

  override copy(value: unknown[], deep: boolean): unknown[] {
    return deep || this.flattens ? this.filled(value).map((item) => this.elem.copy(item, deep)) : value;
  }

  override mapRefs(value: unknown[], replace: (entity: number) => number): unknown[] {
    return mapEach(this.elem, this.filled(value), replace);
  }

  private filled(value: unknown[]): unknown[] {
    return value.length === this.length ? value : this.zero().map((zero, i) => value[i] ?? zero);
  }
}

const BYTE: Size = { ...NO_SIZE, minBits: 8, maxBits: 8 };

/** A codec that starts with a count of its elements. Its minBits are those of the count. */
abstract class CountedCodec<T> extends FieldCodec<T> {
  constructor(
    protected readonly limit: number,
    zero: () => T,
    private readonly each = BYTE,
  ) {
    const countBits = 8 * Math.ceil(bitLength(limit) / 8);
    const maxBits = countBits + 8 * Math.ceil((each.maxBits * limit) / 8);
    super({ minBits: countBits, maxBits, refs: each.refs * limit, lanes: 0, variable: true }, zero);
  }

  /** Refuses a count that the rest could not fill, before anything is allocated for it. */
  protected readCount(from: Reader): number {
    from.align();
    const count = from.bits(this.size.minBits);
    return count > this.limit || count * this.each.minBits > from.bitsLeft ? malformed("a length is too great") : count;
  }

  protected writeCount(to: Writer, count: number, onInvalid?: OnInvalid): number {
    if (count > this.limit) onInvalid?.(`is longer than ${this.limit}`);
    to.align();
    to.bits(Math.min(count, this.limit), this.size.minBits);
    return Math.min(count, this.limit);
  }
}

export class BytesCodec extends CountedCodec<Uint8Array> {
  read(from: Reader): Uint8Array {
    return new Uint8Array(from.take(this.readCount(from)));
  }

  write(to: Writer, value: Uint8Array, onInvalid?: OnInvalid): void {
    to.raw(value.subarray(0, this.writeCount(to, value.length, onInvalid)));
  }

  override copy(value: Uint8Array, deep: boolean): Uint8Array {
    return deep ? new Uint8Array(value) : value;
  }
}

export class StringCodec extends CountedCodec<string> {
  read(from: Reader): string {
    return toText(from.take(this.readCount(from)));
  }

  write(to: Writer, value: string, onInvalid?: OnInvalid): void {
    if (onInvalid && toUtf8(value).length > this.limit) onInvalid(`is longer than ${this.limit} bytes`);
    const bytes = toUtf8(value, this.limit);
    this.writeCount(to, bytes.length);
    to.raw(bytes);
  }
}

export class SliceCodec extends CountedCodec<unknown[]> {
  constructor(
    readonly elem: FieldCodec,
    limit: number,
  ) {
    super(limit, () => [], elem.size);
  }

  read(from: Reader): unknown[] {
    const list = listBy(this.readCount(from), () => this.elem.read(from));
    from.align();
    return list;
  }

  write(to: Writer, value: unknown[], onInvalid?: OnInvalid): void {
    const count = this.writeCount(to, value.length, onInvalid);
    for (let i = 0; i < count; i++) this.elem.write(to, value[i], onInvalid);
    to.align();
  }

  override copy(value: unknown[], deep: boolean): unknown[] {
    return deep ? value.map((item) => this.elem.copy(item, true)) : value;
  }

  override mapRefs(value: unknown[], replace: (entity: number) => number): unknown[] {
    return mapEach(this.elem, value.length > this.limit ? value.slice(0, this.limit) : value, replace);
  }
}

type Entries = Map<unknown, unknown>;

/** Strings sort by their UTF-8, which is not the order of JavaScript's UTF-16. */
function compareKeys(a: unknown, b: unknown): number {
  if (typeof a !== "string") return (a as number) < (b as number) ? -1 : 1;
  const [x, y] = [toUtf8(a), toUtf8(b as string)];
  const at = x.findIndex((byte, i) => byte !== y[i]);
  return at < 0 ? x.length - y.length : x[at] - (y[at] ?? -1);
}

export class MapCodec extends CountedCodec<Entries> {
  constructor(
    private readonly key: FieldCodec,
    readonly elem: FieldCodec,
    limit: number,
  ) {
    super(limit, () => new Map(), sum([key.size, elem.size]));
  }

  read(from: Reader): Entries {
    const map = this.zero();
    for (let count = this.readCount(from); count > 0; count--) {
      map.set(this.key.read(from), this.elem.read(from));
      if (this.key.size.variable) from.align();
    }
    from.align();
    return map;
  }

  write(to: Writer, value: Entries, onInvalid?: OnInvalid): void {
    this.writeCount(to, value.size, onInvalid);
    for (const key of this.keysOf(value)) {
      this.key.write(to, key, onInvalid);
      this.elem.write(to, value.get(key), onInvalid);
      if (this.key.size.variable) to.align();
    }
    to.align();
  }

  override copy(value: Entries, deep: boolean): Entries {
    return deep ? new Map([...value].map(([key, item]) => [key, this.elem.copy(item, true)])) : value;
  }

  override mapRefs(value: Entries, replace: (entity: number) => number): Entries {
    const keys = this.keysOf(value);
    const items = keys.map((key) => value.get(key));
    const mapped = mapEach(this.elem, items, replace);
    return mapped === items ? value : new Map(keys.map((key, i) => [key, mapped[i]]));
  }

  private keysOf(value: Entries): unknown[] {
    return [...value.keys()].sort(compareKeys).slice(0, this.limit);
  }
}
