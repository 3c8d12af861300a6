import { greatest } from "../../common/util.js";
import type { Field, Schema, Type } from "../schema.js";
import { AUDIENCES, OWNER, PREDICTING_STRANGER, SPECTATOR, STRANGER } from "../viewer.js";
import { compileType } from "./bind.js";
import type { StructCodec } from "./containers.js";
import { Layout } from "./layout.js";
import { type Part, partsOf } from "./part.js";

/** How a client fills the time between an entity's updates. */
export type Smoothing = "extrapolate" | "interpolate" | "snap";

export const SMOOTHINGS: readonly Smoothing[] = ["extrapolate", "interpolate", "snap"];

/** The most samples that a forecast looks at. */
export const MAX_BASIS = 8;

/** A record of up to this size always travels in a packet; a larger one may build on an older sample. */
const INLINE_BYTES = 200;
const TRANSFER_BASIS = 66;

/** What the last whole record said, which the deltas after it share. */
export interface RecordHeader {
  readonly viewer: number;
  readonly layout: Layout;
  /** The oldest frame that records may build on, or 0 for all. It also identifies a delegation's grant. */
  readonly oldestBaseline: number;
  readonly delegated: boolean;
  /** Whether the server's steps skip an entity which the client predicts. */
  readonly asleep: boolean;
}

/** An entity type, compiled. */
export class EntityType {
  readonly name: string;
  readonly codec: StructCodec;
  /** Of every audience, as they are declared. */
  readonly parts: Part[];
  /** By viewer. Viewers who receive the same share one. */
  readonly layouts: Layout[] = [];
  /** The length of its widest row, status included, and of its longest pose. */
  readonly width: number;
  readonly poseLength: number;
  /** How many known samples the server may still build on. */
  readonly keptSamples: number;
  readonly coastSeconds: number;
  /** What a whole record says of an entity that this client has only ever viewed as a stranger. */
  readonly defaultHeader: RecordHeader;
  smoothing: Smoothing;
  /** Whether the game has set the smoothing. */
  overridden = false;

  constructor(
    readonly index: number,
    private readonly description: Type,
    schema: Schema,
  ) {
    this.name = description.name;
    this.codec = compileType(description, schema);
    this.smoothing = SMOOTHINGS[description.smoothing?.mode ?? 0];
    this.coastSeconds = description.smoothing?.coastSeconds ?? 0;
    const shared = new Map<string, Layout>();
    this.parts = partsOf(this.codec);
    const exactCodec = description.prediction ? compileType(description, schema, true) : this.codec;
    for (const viewer of AUDIENCES.keys()) {
      const predicts = this.isPredictedBy(viewer === SPECTATOR ? OWNER : viewer);
      // Reliable lanes stay the same when a viewer starts to predict, so that no change is lost then.
      const isExact = ({ unpredicted, field }: Part): boolean =>
        predicts && !unpredicted && (!field.reliable || AUDIENCES[viewer] === OWNER) && hasRoundedFloats(field);
      const exact = partsOf(exactCodec);
      const parts = partsOf(this.codec)
        .map((part, i) => (isExact(part) ? exact[i] : part))
        .filter((part) => part.isReceivedBy(viewer));
      const id = JSON.stringify(parts.map((part) => [part.path, part.key, isExact(part)]));
      this.layouts[viewer] = shared.get(id) ?? new Layout(parts);
      shared.set(id, this.layouts[viewer]);
    }
    this.defaultHeader = {
      viewer: STRANGER,
      layout: this.layouts[STRANGER],
      oldestBaseline: 0,
      delegated: false,
      asleep: false,
    };
    this.width = greatest(this.layouts.map((layout) => layout.lanes.length + 1));
    this.poseLength = greatest(this.layouts.map((layout) => layout.poseLength));
    this.keptSamples = this.layouts.some((layout) => layout.maxRecordBytes > INLINE_BYTES) ? TRANSFER_BASIS : MAX_BASIS;
  }

  isPredictedBy(viewer: number): boolean {
    const { prediction } = this.description;
    return viewer === OWNER ? Boolean(prediction) : prediction === "all" && viewer >= PREDICTING_STRANGER;
  }

  /** Reports whether two viewers receive the same reliable lanes. */
  sameAudience(a: number, b: number): boolean {
    return this.layouts[AUDIENCES[a]] === this.layouts[AUDIENCES[b]];
  }
}

export function entityTypesOf(schema: Schema): EntityType[] {
  return (schema.entities ?? []).map((type, index) => new EntityType(index, type, schema));
}

function hasRoundedFloats({ scale, bits, elem, fields }: Field): boolean {
  return Boolean(scale || bits || (elem && hasRoundedFloats(elem)) || fields?.some(hasRoundedFloats));
}
