import { newPose, type Pose } from "../../common/util.js";
import type { Layout } from "../../schema/bind/layout.js";
import type { EntityType, RecordHeader } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { Fade, Trajectory } from "../../schema/pose/trajectory.js";
import { Transform } from "../../schema/pose/transform.js";
import { OWNER } from "../../schema/viewer.js";
import { type Appearance, type Extras, NO_EXTRAS, type Sample } from "../replica/appearance.js";

export const MAX_ANCESTORS = 16;
/** What a change of parent adds to the count of jumps. */
const REATTACHMENT = 256;

/** An entity being drawn. */
export class RenderedEntity {
  /** The Entity that the game knows it by, which is 0 until it is on screen. */
  id = 0;
  type!: EntityType;
  readonly value: Struct;
  /** The id and the value, as a view lists them. */
  readonly entry: [number, Struct];
  awake = false;
  gone = false;
  /** Whether a prediction has destroyed it. */
  hidden = false;
  /** The updates in which it came on screen, and in which it last moved. */
  enteredIn = 0;
  movedIn = 0;

  // The sample that the fields which do not blend were last written from, unless none has been.
  unshown = true;
  shownFrame = 0;
  header!: RecordHeader;
  extras: Extras = NO_EXTRAS;
  /** Only the discrete lanes count. */
  row!: Int32Array;
  refs: readonly number[] = [];
  jumps = 0;

  /** A controlled entity is off the render timeline: prediction or the game moves it, and it comes and goes at once. */
  controlled = false;
  /** The last frame that it was checked against while controlled. */
  confirmed = 0;
  /** Whether the value may differ anywhere from what was shown. */
  rewritten = false;
  /** Set from the end of control until the next sample is shown. */
  released = false;

  /** The reliable lanes, which only messages after the frame reliableSince change. */
  reliable: number[] = [];
  reliableSince = 0;
  /** The frame of the last such message. */
  fieldsFrame = 0;
  fieldsClosed = false;

  // The trajectory holds until a time, unless a sample between beforeFrame and nextFrame makes it stale.
  trajectory!: Trajectory;
  until = -Infinity;
  beforeFrame = 0;
  nextFrame = 0;
  stale = false;
  fade!: Fade;
  /** The pose on screen, but for the offset of a handover. */
  drawn!: Pose;

  /** A parent that has gone still serves, where it was last drawn, until the child's next sample. */
  parent: RenderedEntity | undefined = undefined;

  constructor(
    public source: Appearance,
    type: EntityType,
  ) {
    this.value = type.codec.zero();
    this.entry = [0, this.value];
    this.bind(type, { ...type.defaultHeader, viewer: OWNER });
  }

  /** Makes all that depends on a type's lanes. */
  bind(type: EntityType, header: RecordHeader): void {
    this.type = type;
    this.header = { ...header, layout: type.layouts[header.viewer] };
    this.row = new Int32Array(type.width);
    this.trajectory = new Trajectory(newPose(type.poseLength), newPose(type.poseLength));
    this.fade = new Fade(newPose(type.poseLength));
    this.drawn = newPose(type.poseLength);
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

  /** Whether it or an ancestor is controlled. */
  get carriedByControl(): boolean {
    let at: RenderedEntity | undefined = this;
    for (let depth = 0; at && !at.controlled && depth < MAX_ANCESTORS; depth++) at = at.parent;
    return Boolean(at?.controlled);
  }

  /** Reports whether a sample brings a teleport that has not been on screen. */
  teleportsAt(sample: Sample): boolean {
    return (this.source.jumps(sample) - this.jumps) % REATTACHMENT !== 0 && sample.frame > this.confirmed;
  }

  /** Reports whether a sample gives it another parent. */
  changesParent(sample: Sample): boolean {
    const jumps = this.source.jumps(sample) - this.jumps;
    return jumps !== 0 && jumps % REATTACHMENT === 0;
  }

  /** Notes that it has been checked against a frame while controlled, and reports whether that brings a teleport. */
  confirm(frame: number, sample: Sample): boolean {
    const teleported = this.teleportsAt(sample);
    this.confirmed = frame;
    this.jumps = this.source.jumps(sample);
    return teleported;
  }

  /** Copies the value, to report a change. Slices, maps and bytes are shared, since a change replaces them. */
  copyValue(): Struct {
    return this.type.codec.copy(this.value, false);
  }

  /** Its transform relative to its parent, as its value has it. */
  local(): Transform {
    return Transform.ofValue(this.layout, this.value);
  }
}

export const renderedOf = (source: Appearance | undefined): RenderedEntity | undefined =>
  source?.rendered as RenderedEntity | undefined;

/** The parents and local transforms that some entities would have without their pending handovers. */
export type Attachments = Map<RenderedEntity, { parent: RenderedEntity | undefined; local: Transform }>;

/** Returns an entity's transform in the world, or the identity for none. */
export function worldTransform(entity: RenderedEntity | undefined, former?: Attachments): Transform {
  let transform = new Transform();
  for (let at = entity, depth = 0; at && depth <= MAX_ANCESTORS; depth++) {
    const attachment = former?.get(at);
    transform = (attachment?.local ?? at.local()).multiply(transform);
    at = (attachment ?? at).parent;
  }
  return transform;
}
