import { clamp, newPose, type Pose, retain } from "../../common/util.js";
import type { Captured } from "../../schema/bind/layout.js";
import { NO_VALUES, writeTo } from "../../schema/bind/values.js";
import type { Struct } from "../../schema/codec.js";
import { between, distance, exceeds, move } from "../../schema/pose/pose.js";
import { Fade } from "../../schema/pose/trajectory.js";
import type { RenderedEntity } from "../interpolate/entity.js";

/** In ticks. This fade hides a change of input part-way through a tick. */
const PREVIEW_FADE = 1.5;
/** Times the move of the tick before. */
const SUDDEN_MOVE = 4;

/** What steps have done to a member, beside changing its value. */
export type Status = "awake" | "asleep" | "destroyed";

/** A copy of a member's value after a tick, and that value as the server would send it. */
export type State = Captured & { tick: number; value: Struct; teleported: boolean; status: Status };

/** A correction or a move beyond snapDistance may be a jump. The server takes a frame's move for one by its speed. */
export type JumpLimits = { snapDistance: number; frameSeconds: number };

/** An entity in the predicted set. */
export class Member {
  /** The value that the game's step changes. It is at whole ticks, while the entity's is drawn between them. */
  sim: Struct;
  /** The states after consecutive ticks, up to the present one. */
  readonly past: State[] = [];
  /** A guess at the tick under way. */
  next: State | undefined;
  /** The key of a predicted spawn that the server has not confirmed, or 0. */
  origin = 0;
  /** Set during a replay, until the tick that spawned it comes again. */
  absent = false;
  corrected = false;
  /** Whether to jump to the next pose, and not glide. */
  snaps = true;
  /** Whether the tick being run has marked its move as a jump. */
  teleported = false;
  status: Status = "awake";
  /** The server's latest values of the fields that stay out of prediction. */
  unpredicted = NO_VALUES;
  private readonly fade: Fade;

  constructor(
    readonly entity: RenderedEntity,
    private readonly limits: JumpLimits,
  ) {
    this.sim = entity.type.codec.zero();
    this.fade = new Fade(newPose(entity.type.poseLength));
  }

  /** Whether it exists at the tick being run. */
  get active(): boolean {
    return this.inView && this.status !== "destroyed";
  }

  get inView(): boolean {
    return !this.absent && !this.entity.gone && !this.entity.source.left;
  }

  at(tick: number): State | undefined {
    const state = this.past[tick - this.past[0]?.tick];
    return state?.tick === tick ? state : undefined;
  }

  copyOf(value: Struct): Struct {
    return this.entity.type.codec.copy(value, true);
  }

  capture(tick: number): State {
    const { layout } = this.entity;
    const { teleported, status } = this;
    this.teleported = false;
    writeTo(this.sim, this.unpredicted, true);
    layout.round(this.sim);
    return { ...layout.capture(this.sim), tick, value: this.copyOf(this.sim), teleported, status };
  }

  remember(tick: number, most: number): void {
    retain(this.past, (state) => state.tick < tick && state.tick >= tick - most);
    this.past.push(this.capture(tick));
  }

  /** Makes a state the present one. */
  goBackTo({ value, status }: State): void {
    this.sim = this.copyOf(value);
    this.status = status;
  }

  /** Goes back to the end of a tick, or takes its present state for that if it is forgotten. */
  setBack(tick: number, most: number): void {
    const then = this.at(tick);
    if (then) this.goBackTo(then);
    this.remember(tick, most);
    this.corrected = true;
    this.fade.end = 0;
  }

  poseOf({ row }: State): Pose {
    return this.entity.layout.readPose(row, 0, newPose(this.entity.type.poseLength));
  }

  /** Returns the pose to draw at a time. */
  poseAt(time: number): Pose {
    const pose = this.path(time);
    this.fade.apply(this.entity.layout, pose, time);
    return pose;
  }

  /**
   * If a state leaves the parent that is on screen, returns where the pose drawn at one time would be by another within
   * that parent. The handover starts from there, so that no frame's motion is lost.
   */
  carryOn(now: State, drawnAt: number, time: number): Pose | undefined {
    const { layout, refs, drawn } = this.entity;
    if (!layout.attachable || now.refs[0] === refs[0]) return undefined;
    const states = [this.at(Math.floor(drawnAt) - 1), this.at(Math.floor(drawnAt))];
    if (!states.every((state) => state?.refs[0] === refs[0])) return undefined;
    const [pose, shift] = states.map((state) => this.poseOf(state as State));
    if (this.isTeleport(states[1] as State, distance(layout, pose, shift), 0)) return undefined;
    between(layout, shift, pose, shift);
    move(layout, pose, drawn, shift, time - drawnAt);
    return pose;
  }

  /** Hides the difference between what was drawn at a time and where the path now says that it should have been. */
  smooth(drawnAt: number, correctionFade: number): void {
    const { layout, drawn } = this.entity;
    const due = this.path(drawnAt);
    const end = Math.max(drawnAt + PREVIEW_FADE, this.corrected ? drawnAt + correctionFade : this.fade.end);
    this.fade.begin(layout, due, drawn, drawnAt, end);
    const snaps = this.snaps || distance(layout, due, drawn) > this.limits.snapDistance;
    if (snaps || !exceeds(layout, this.fade.offset, 1e-6)) this.fade.end = 0;
    this.snaps = this.corrected = false;
  }

  private path(time: number): Pose {
    const { layout } = this.entity;
    const [first, last] = [this.past[0], this.past[this.past.length - 1]];
    const from = this.at(Math.max(Math.floor(time), first.tick)) ?? last;
    const to = this.at(from.tick + 1) ?? this.next ?? from;
    const states = [this.at(from.tick - 1) ?? from, from, to];
    const [earlier, pose, shift] = states.map((state) => this.poseOf(state));
    const [lastParent, parent, nextParent] = states.map(({ refs }) => layout.attachable && refs[0]);
    const lastMove = distance(layout, earlier, pose);
    // Before a jump it carries on until the tick ends, as it does on others' screens.
    const jumps = nextParent !== parent || this.isTeleport(to, distance(layout, pose, shift), lastMove);
    if (!jumps) between(layout, shift, pose, shift);
    else if (lastParent !== parent || this.isTeleport(from, lastMove, 0)) shift.fill(0);
    else between(layout, shift, earlier, pose);
    move(layout, pose, pose, shift, clamp(time - from.tick, 0, 1));
    return pose;
  }

  /**
   * Reports whether the move to a state is a jump. A step that tells only the server of one gives the client no sign,
   * so a long move that is out of all proportion to the one before counts too.
   */
  private isTeleport(to: State, length: number, lastMove: number): boolean {
    const { snapDistance, frameSeconds } = this.limits;
    const speed = this.entity.layout.position?.field.teleport;
    if (speed && length > speed * frameSeconds) return true;
    return to.teleported || (length > snapDistance && length > SUDDEN_MOVE * lastMove);
  }
}
