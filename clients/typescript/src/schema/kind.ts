import { greatest } from "../util.js";
import { compileType } from "./compile.js";
import type { StructForm } from "./containers.js";
import { FloatForm } from "./floats.js";
import { Layout, OWNER, type Part, partsOf, STRANGER, TEAMMATE } from "./layout.js";
import type { Schema, Type } from "./schema.js";

/** How a client fills the time between an entity's updates. */
export type Smoothing = "extrapolate" | "interpolate" | "snap";

export const SMOOTHINGS: readonly Smoothing[] = ["extrapolate", "interpolate", "snap"];

/** The most samples that a forecast looks at. */
export const MAX_BASIS = 8;

/** A record of up to this size always travels in a packet; a larger one may build on an older sample. */
const INLINE_BYTES = 200;
const TRANSFER_BASIS = 66;

/** What the last whole record said, which the deltas after it share. */
export interface Intro {
  readonly viewer: number;
  readonly layout: Layout;
  /** The oldest frame that records may build on, or 0 for all. It also names a grant of authority. */
  readonly floor: number;
  readonly delegated: boolean;
}

/** An entity type, compiled. */
export class EntityKind {
  readonly name: string;
  readonly form: StructForm;
  /** By viewer. Viewers who receive the same share one. */
  readonly layouts: Layout[] = [];
  /** The length of its widest row, status included, and of its longest pose. */
  readonly width: number;
  readonly poseLength: number;
  /** How many known samples the server may still build on. */
  readonly keep: number;
  readonly coastSeconds: number;
  /** What a whole record says of an entity that has always been a stranger's. */
  readonly plainIntro: Intro;
  smoothing: Smoothing;

  constructor(
    readonly index: number,
    private readonly type: Type,
    schema: Schema,
  ) {
    this.name = type.name;
    this.form = compileType(type, schema);
    this.smoothing = SMOOTHINGS[type.smoothing?.mode ?? 0];
    this.coastSeconds = type.smoothing?.coastSeconds ?? 0;
    for (const viewer of [STRANGER, OWNER, TEAMMATE]) {
      const parts = partsOf(this.isPredictedBy(viewer) ? compileType(type, schema, true) : this.form, viewer);
      this.layouts.push(this.layouts.find((layout) => describe(layout.parts) === describe(parts)) ?? new Layout(parts));
    }
    this.plainIntro = { viewer: STRANGER, layout: this.layouts[STRANGER], floor: 0, delegated: false };
    this.width = greatest(this.layouts.map((layout) => layout.lanes.length + 1));
    this.poseLength = greatest(this.layouts.map((layout) => layout.poseLength));
    this.keep = this.layouts.some((layout) => layout.maxRecordBytes > INLINE_BYTES) ? TRANSFER_BASIS : MAX_BASIS;
  }

  isPredictedBy(viewer: number): boolean {
    return this.type.prediction === "all" || (this.type.prediction === "owner" && viewer === OWNER);
  }
}

export function kindsOf(schema: Schema): EntityKind[] {
  return (schema.entities ?? []).map((type, index) => new EntityKind(index, type, schema));
}

function describe(parts: Part[]): string {
  return JSON.stringify(
    parts.map(({ path, key, form }) => [path, key, form.size, form instanceof FloatForm && form.isExact]),
  );
}
