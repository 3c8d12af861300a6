// Writes the fields that do not blend into an actor's value.

import { Reader } from "../bytes/reader.js";
import { damaged } from "../errors.js";
import { FIELDS_CLOSED, type Letter, type Name } from "../link/letter.js";
import type { Appearance, Extras, Sample } from "../replica/appearance.js";
import { sameBlobs } from "../replica/blob.js";
import type { Holder } from "../schema/form.js";
import { type Layout, TEAMMATE } from "../schema/layout.js";
import { same, unzig } from "../util.js";
import { type Actor, actorOf } from "./actor.js";
import type { Roster } from "./roster.js";

/** Steps through every sample up to an index, and reports whether the actor jumped. */
export function showUpTo(roster: Roster, actor: Actor, index: number): boolean {
  const { samples } = actor.of;
  let first = index;
  while (!actor.blank && !actor.rewritten && first > 0 && samples[first - 1].frame > actor.shownFrame) first--;
  let jumped = false;
  for (let i = first; i <= index; i++) {
    if (samples[i].frame > actor.shownFrame && show(roster, actor, i)) jumped = true;
  }
  return jumped;
}

/** Reports whether the actor jumped, so that what was drawn before no longer counts. */
export function show(roster: Roster, actor: Actor, index: number): boolean {
  const { of, blank, intro: was, extras: wasExtras } = actor;
  const sample = of.samples[index];
  const jumps = of.jumpsAt(index);
  const { intro, extras } = sample;
  const { layout } = intro;
  const reshaped = blank || layout !== was.layout;
  if (reshaped || actor.reliable.length !== layout.reliable.length) {
    actor.reliable = of.reliableLanes(sample);
    actor.reliableSince = sample.frame;
  }
  // A change of hands keeps the pose on screen, if it has the same form.
  const handedOver = actor.rewritten && !blank && layout.poseLength === was.layout.poseLength;
  const jumped = (reshaped && !handedOver) || (jumps !== actor.jumps && !actor.released);
  const anew = reshaped || actor.rewritten;
  actor.blank = actor.rewritten = actor.released = false;
  actor.shownFrame = sample.frame;
  actor.jumps = jumps;
  actor.intro = intro;
  actor.extras = extras;

  const newLanes = takeLanes(actor, of.rows, index * of.width);
  const newExtras =
    extras !== wasExtras && !(sameBlobs(extras.blobs, wasExtras.blobs) && same(roster.refsOf(extras), actor.refs));
  if (anew || newLanes || newExtras || intro.viewer !== was.viewer) {
    const rewrite = rewriter(roster, actor, sample, anew ? was.layout : undefined, anew ? undefined : wasExtras);
    if (blank) rewrite();
    else actor.cast.change(actor, rewrite);
  }
  return jumped;
}

/** Given a former layout it writes everything; given former extras, only what differs. */
function rewriter(roster: Roster, actor: Actor, sample: Sample, former?: Layout, formerExtras?: Extras): () => void {
  return () => {
    const { value, layout } = actor;
    if (former) {
      layout.clearOthers(value, former);
      layout.setRow(value, actor.of.row(sample));
    }
    layout.setDiscrete(value, actor.row);
    actor.refs = roster.refsOf(sample.extras);
    writeExtras(layout, value, sample.extras, actor.refs, formerExtras);
  };
}

/** Takes the discrete lanes of a row, but for the reliable ones, and reports whether that changed any. */
export function takeLanes(actor: Actor, rows: Int32Array, at: number): boolean {
  const { lanes, motionLanes, reliable } = actor.layout;
  let changed = false;
  for (let i = motionLanes, next = 0; i < lanes.length; i++) {
    const lane = next < actor.reliable.length && reliable[next] === i ? actor.reliable[next++] : rows[at + i];
    changed ||= actor.row[i] !== lane;
    actor.row[i] = lane;
  }
  return changed;
}

function writeExtras(layout: Layout, value: Holder, extras: Extras, refs: readonly number[], was?: Extras): void {
  if (!was) layout.setInitial(value, extras.initial);
  for (const [i, blob] of extras.blobs.entries())
    if (!was?.blobs[i]?.equals(blob)) layout.setBlob(value, i, blob.bytes());
  layout.setRefs(value, refs);
}

/** Sets the fields of any value to a sample. */
export function writeSample(roster: Roster, of: Appearance, sample: Sample, value: Holder): void {
  sample.intro.layout.setRow(value, of.row(sample));
  writeExtras(sample.intro.layout, value, sample.extras, roster.refsOf(sample.extras));
}

/** Follows the coming and going of an actor's targets. Prediction chooses its own. */
export function relink(roster: Roster, actor: Actor): void {
  const refs = actor.driven && !actor.intro.delegated ? roster.onScreen(actor.refs) : roster.refsOf(actor.extras);
  if (same(refs, actor.refs)) return;
  actor.refs = refs;
  actor.cast.change(actor, () => actor.layout.setRefs(actor.value, refs));
}

/** Takes a letter from the field stream, and returns false if it must wait for its entity. */
export function showFields(roster: Roster, letter: Letter, drawnFrame: number): boolean {
  if (letter.refs.length !== 1) damaged("a change of fields names no entity");
  const [name] = letter.refs;
  if (letter.type === FIELDS_CLOSED) return closeFields(roster, name);
  const actor = roster.reached(name, 0);
  if (!actor) return isOvertaken(actorOf(roster.slots.exact(name)), letter.frame, drawnFrame);
  if (actor === "over" || letter.frame <= actor.reliableSince) return true;
  const { of, layout } = actor;
  const from = new Reader(letter.body);
  if (actor.kind.layouts[from.varint(TEAMMATE)] !== layout) {
    // The change of viewer is still to be shown, unless another has overtaken it.
    return of.left !== 0 || of.newest.intro.floor > letter.frame;
  }
  actor.reliable = layout.reliable.map((lane) => layout.lanes[lane].check(unzig(from.varint(2 ** 32 - 1))));
  actor.fieldsFrame = letter.frame;
  if (takeLanes(actor, actor.row, 0)) actor.cast.change(actor, () => layout.setDiscrete(actor.value, actor.row));
  return true;
}

/**
 * Reports whether an actor that is held off the screen will start from a sample that has a frame's fields. Its letter
 * must not hold up the stream, on which whatever it waits for may wait in turn.
 */
function isOvertaken(actor: Actor | undefined, frame: number, drawnFrame: number): boolean {
  if (!actor || (actor.of.at(drawnFrame)?.frame ?? 0) < frame) return false;
  actor.fieldsFrame = frame;
  return true;
}

function closeFields(roster: Roster, name: Name): boolean {
  const of = roster.slots.exact(name);
  if (!of) return roster.reached(name, 0) === "over";
  const actor = actorOf(of);
  if (!actor) {
    of.retired = of.left !== 0; // or a late sample could start an actor that waits for this letter
    return of.retired;
  }
  actor.fieldsClosed = true;
  roster.wake(actor);
  return true;
}
