import { newPose, type Pose } from "../../common/util.js";
import { type Layout, OWNER } from "../../schema/bind/layout.js";
import type { EntityType, RecordHeader } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { Fade, Trajectory } from "../../schema/pose/trajectory.js";
import { Transform } from "../../schema/pose/transform.js";
import { type Appearance, type Extras, NO_EXTRAS } from "../replica/appearance.js";
import type { TypeView } from "./view.js";

export const MAX_ANCESTORS = 16;
/** What a change of parent adds to the count of jumps. */
export const REATTACHMENT = 256;

/** An entity being drawn. */
export class RenderedEntity {
  readonly type: EntityType;
  /** This client's own name for it, which is 0 until it is on screen. */
  id = 0;
  readonly value: Struct;
  /** The id and the value, as a view lists them. */
  readonly entry: [number, Struct];
  awake = false;
  gone = false;
  /** The updates in which it came on screen, and last joined its cast's moved. */
  enteredIn = 0;
  movedIn = 0;

  // What the fields that do not blend come from. Nothing has been shown while blank is set.
  unshown = true;
  shownFrame = 0;
  header: RecordHeader;
  extras: Extras = NO_EXTRAS;
  /** Only the discrete lanes count. */
  readonly row: Int32Array;
  refs: readonly number[] = [];
  jumps = 0;

  /** A driven entity is off the render timeline: prediction or the game moves it, and it comes and goes at once. */
  driven = false;
  /** The last frame that it was checked against while driven. */
  confirmed = 0;
  /** Whether the value may differ anywhere from what was shown. */
  rewritten = false;
  /** Whether to keep a fade across the next sample. */
  released = false;

  /** The reliable lanes, which only messages after the frame reliableSince change. */
  reliable: number[] = [];
  reliableSince = 0;
  /** The frame of the last such message. */
  fieldsFrame = 0;
  fieldsClosed = false;

  // The trajectory holds until a time, unless a sample between beforeFrame and nextFrame makes it stale.
  readonly trajectory: Trajectory;
  until = -Infinity;
  beforeFrame = 0;
  nextFrame = 0;
  stale = false;
  readonly fade: Fade;
  readonly drawn: Pose;

  /** A parent that has gone still serves, where it was last drawn, until the child's own news comes. */
  parent: RenderedEntity | undefined = undefined;

  constructor(
    public source: Appearance,
    readonly view: TypeView<RenderedEntity>,
  ) {
    this.type = view.type;
    this.value = this.type.codec.zero();
    this.entry = [0, this.value];
    this.header = { viewer: OWNER, layout: this.type.layouts[OWNER], oldestBaseline: 0, delegated: false };
    this.row = new Int32Array(this.type.width);
    const { poseLength } = this.type;
    this.trajectory = new Trajectory(newPose(poseLength), newPose(poseLength));
    this.fade = new Fade(newPose(poseLength));
    this.drawn = newPose(poseLength);
  }

  get layout(): Layout {
    return this.header.layout;
  }

  get attachable(): boolean {
    return this.type.layouts[0].attachable;
  }

  /** Counts ancestors, up to one too many. */
  get depth(): number {
    let depth = 0;
    for (let at = this.parent; at && depth <= MAX_ANCESTORS; at = at.parent) depth++;
    return depth;
  }

  /** Its place within its parent, as its value has it. */
  local(): Transform {
    const pose = newPose(this.type.poseLength);
    for (const motion of this.layout.motions) motion.codec.toComponents(motion.get(this.value), pose, motion.pose);
    return Transform.source(this.layout, pose);
  }
}

export const renderedOf = (source: Appearance | undefined): RenderedEntity | undefined =>
  source?.rendered as RenderedEntity | undefined;

/** An entity's parent, and its place within that. */
export interface Attachment {
  parent: RenderedEntity | undefined;
  local: Transform;
}

/** Returns an entity's place in the world, or the world's own for none. Some entities may be given other ties. */
export function worldTransform(
  entity: RenderedEntity | undefined,
  instead?: Map<RenderedEntity, Attachment>,
): Transform {
  let transform = new Transform();
  for (let at = entity, depth = 0; at && depth <= MAX_ANCESTORS; depth++) {
    const attachment = instead?.get(at);
    transform = (attachment?.local ?? at.local()).multiply(transform);
    at = (attachment ?? at).parent;
  }
  return transform;
}
