import { type Appearance, type Extras, NO_EXTRAS } from "../replica/appearance.js";
import type { Holder } from "../schema/form.js";
import type { EntityKind, Intro } from "../schema/kind.js";
import { type Layout, OWNER } from "../schema/layout.js";
import { newPose, type Pose } from "../util.js";
import type { Cast } from "./cast.js";
import { Course, Fade } from "./course.js";
import { Place } from "./place.js";

export const MAX_ANCESTORS = 16;
/** What a change of parent adds to the count of jumps. */
export const REATTACHMENT = 256;

/** An entity being drawn. */
export class Actor {
  readonly kind: EntityKind;
  /** This client's own name for it, which is 0 until it is on screen. */
  id = 0;
  readonly value: Holder;
  /** The id and the value, as a view lists them. */
  readonly entry: [number, Holder];
  awake = false;
  gone = false;
  /** The updates in which it came on screen, and last joined its cast's moved. */
  enteredIn = 0;
  movedIn = 0;

  // What the fields that do not blend come from. Nothing has been shown while blank is set.
  blank = true;
  shownFrame = 0;
  intro: Intro;
  extras: Extras = NO_EXTRAS;
  /** Only the discrete lanes count. */
  readonly row: Int32Array;
  refs: readonly number[] = [];
  jumps = 0;

  /** A driven actor is off the render timeline: prediction or the game moves it, and it comes and goes at once. */
  driven = false;
  /** The last frame that it was checked against while driven. */
  confirmed = 0;
  /** Whether the value may differ anywhere from what was shown. */
  rewritten = false;
  /** Whether to keep a fade across the next sample. */
  released = false;

  /** The reliable lanes, which only letters after the frame reliableSince change. */
  reliable: number[] = [];
  reliableSince = 0;
  /** The frame of the last such letter. */
  fieldsFrame = 0;
  fieldsClosed = false;

  // The course holds until a time, unless a sample between beforeFrame and nextFrame makes it stale.
  readonly course: Course;
  until = -Infinity;
  beforeFrame = 0;
  nextFrame = 0;
  stale = false;
  readonly fade: Fade;
  readonly drawn: Pose;

  /** A parent that has gone still serves, where it was last drawn, until the child's own news comes. */
  parent: Actor | undefined = undefined;

  constructor(
    public of: Appearance,
    readonly cast: Cast<Actor>,
  ) {
    this.kind = cast.kind;
    this.value = this.kind.form.zero();
    this.entry = [0, this.value];
    this.intro = { viewer: OWNER, layout: this.kind.layouts[OWNER], floor: 0, delegated: false };
    this.row = new Int32Array(this.kind.width);
    const { poseLength } = this.kind;
    this.course = new Course(newPose(poseLength), newPose(poseLength));
    this.fade = new Fade(newPose(poseLength));
    this.drawn = newPose(poseLength);
  }

  get layout(): Layout {
    return this.intro.layout;
  }

  get attachable(): boolean {
    return this.kind.layouts[0].attachable;
  }

  /** Counts ancestors, up to one too many. */
  get depth(): number {
    let depth = 0;
    for (let at = this.parent; at && depth <= MAX_ANCESTORS; at = at.parent) depth++;
    return depth;
  }

  /** Its place within its parent, as its value has it. */
  local(): Place {
    const pose = newPose(this.kind.poseLength);
    for (const motion of this.layout.motions) motion.form.spread(motion.get(this.value), pose, motion.pose);
    return Place.of(this.layout, pose);
  }
}

export const actorOf = (of: Appearance | undefined): Actor | undefined => of?.drawer as Actor | undefined;

/** An actor's parent, and its place within that. */
export interface Tie {
  parent: Actor | undefined;
  local: Place;
}

/** Returns an actor's place in the world, or the world's own for none. Some actors may be given other ties. */
export function worldOf(actor: Actor | undefined, instead?: Map<Actor, Tie>): Place {
  let place = new Place();
  for (let at = actor, depth = 0; at && depth <= MAX_ANCESTORS; depth++) {
    const tie = instead?.get(at);
    place = (tie?.local ?? at.local()).carry(place);
    at = (tie ?? at).parent;
  }
  return place;
}
