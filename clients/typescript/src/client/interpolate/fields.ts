// Writes the fields that do not blend into an entity's value.

import { Reader } from "../../common/bitpack.js";
import { malformed } from "../../common/errors.js";
import { same, unzig } from "../../common/util.js";
import { FIELDS_CLOSED, type Message, type NetID } from "../../protocol/wire/wire.js";
import type { Layout } from "../../schema/bind/layout.js";
import type { Struct } from "../../schema/codec.js";
import { TEAMMATE } from "../../schema/viewer.js";
import type { Appearance, Extras, Sample } from "../replica/appearance.js";
import { sameBlobs } from "../replica/blob.js";
import { type RenderedEntity, renderedOf } from "./entity.js";
import type { Scene } from "./scene.js";

/** Steps through every sample up to an index, and reports whether the entity jumped. */
export function showUpTo(scene: Scene, entity: RenderedEntity, index: number): boolean {
  const { samples } = entity.source;
  let first = index;
  while (!entity.unshown && !entity.rewritten && first > 0 && samples[first - 1].frame > entity.shownFrame) first--;
  let jumped = false;
  for (let i = first; i <= index; i++) {
    if (samples[i].frame > entity.shownFrame && show(scene, entity, i)) jumped = true;
  }
  return jumped;
}

/** Reports whether the entity jumped, so that what was drawn before no longer counts. */
export function show(scene: Scene, entity: RenderedEntity, index: number): boolean {
  const { source, unshown, header: was, extras: wasExtras } = entity;
  const sample = source.samples[index];
  const jumps = source.jumpsAt(index);
  const { header, extras } = sample;
  const { layout } = header;
  const newLayout = unshown || layout !== was.layout;
  const newAudience = unshown || (newLayout && !entity.type.sameAudience(header.viewer, was.viewer));
  if (newAudience || scene.recorded || entity.reliable.length !== layout.reliable.length) {
    entity.reliable = source.reliableLanes(sample);
    entity.reliableSince = sample.frame;
  }
  const jumped = newLayout || jumps !== entity.jumps;
  const rewriteAll = newLayout || entity.rewritten;
  entity.unshown = entity.rewritten = entity.released = false;
  entity.shownFrame = sample.frame;
  entity.jumps = jumps;
  entity.header = header;
  entity.extras = extras;

  const newLanes = takeLanes(entity, source.rows, index * source.width);
  const newExtras =
    extras !== wasExtras && !(sameBlobs(extras.blobs, wasExtras.blobs) && same(scene.refsOf(extras), entity.refs));
  if (rewriteAll || newLanes || newExtras || header.viewer !== was.viewer) {
    const { value } = entity;
    const before = unshown ? undefined : entity.copyValue();
    if (rewriteAll) {
      layout.clearOthers(value, was.layout);
      layout.setRow(value, source.row(sample));
    }
    layout.setDiscrete(value, entity.row);
    entity.refs = scene.refsOf(extras);
    writeExtras(layout, value, extras, entity.refs, rewriteAll ? undefined : wasExtras);
    if (before) scene.markChanged(entity, before);
  }
  return jumped;
}

/** Copies the discrete lanes of a row, except the reliable ones, and reports whether that changed any. */
export function takeLanes(entity: RenderedEntity, rows: Int32Array, at: number): boolean {
  const { lanes, motionLanes, reliable } = entity.layout;
  let changed = false;
  for (let i = motionLanes, next = 0; i < lanes.length; i++) {
    const lane = next < entity.reliable.length && reliable[next] === i ? entity.reliable[next++] : rows[at + i];
    changed ||= entity.row[i] !== lane;
    entity.row[i] = lane;
  }
  return changed;
}

function writeExtras(layout: Layout, value: Struct, extras: Extras, refs: readonly number[], was?: Extras): void {
  if (!was) layout.setInitial(value, extras.initial);
  for (const [i, blob] of extras.blobs.entries())
    if (!was?.blobs[i]?.equals(blob)) layout.setBlob(value, i, blob.bytes());
  layout.setRefs(value, refs);
}

/** Sets the fields of any value to a sample. */
export function writeSample(scene: Scene, source: Appearance, sample: Sample, value: Struct): void {
  sample.header.layout.setRow(value, source.row(sample));
  writeExtras(sample.header.layout, value, sample.extras, scene.refsOf(sample.extras));
}

/** Resolves an entity's references again. A predicted entity keeps the targets that its step chose. */
export function updateRefs(scene: Scene, entity: RenderedEntity): void {
  const refs =
    entity.controlled && !entity.header.delegated ? scene.onScreen(entity.refs) : scene.refsOf(entity.extras);
  if (same(refs, entity.refs)) return;
  entity.refs = refs;
  const before = entity.copyValue();
  entity.layout.setRefs(entity.value, refs);
  scene.markChanged(entity, before);
}

/** Takes a message from the field stream, and returns false if it must wait for its entity. */
export function applyFields(scene: Scene, message: Message, drawnFrame: number): boolean {
  if (message.refs.length !== 1) malformed("a change of fields names no entity");
  const [netID] = message.refs;
  if (message.type === FIELDS_CLOSED) return closeFields(scene, netID);
  const entity = scene.reached(netID, 0);
  if (!entity) return isOvertaken(renderedOf(scene.slots.exact(netID)), message.frame, drawnFrame);
  if (entity === "over" || message.frame <= entity.reliableSince) return true;
  const { source, layout } = entity;
  const from = new Reader(message.body);
  if (!entity.type.sameAudience(from.varint(TEAMMATE), entity.header.viewer)) {
    // The change of viewer is still to be shown, unless another has overtaken it.
    return source.left !== 0 || source.newest.header.oldestBaseline > message.frame;
  }
  entity.reliable = layout.reliable.map((lane) => layout.lanes[lane].check(unzig(from.varint(2 ** 32 - 1))));
  entity.fieldsFrame = message.frame;
  if (!takeLanes(entity, entity.row, 0)) return true;
  const before = entity.copyValue();
  layout.setDiscrete(entity.value, entity.row);
  scene.markChanged(entity, before);
  return true;
}

/**
 * Reports whether an entity that waits to appear will start from a sample with a frame's fields. The message is then
 * dropped: if it blocked the stream, it could block the very thing that the entity waits for.
 */
function isOvertaken(entity: RenderedEntity | undefined, frame: number, drawnFrame: number): boolean {
  if (!entity || (entity.source.at(drawnFrame)?.frame ?? 0) < frame) return false;
  entity.fieldsFrame = frame;
  return true;
}

function closeFields(scene: Scene, netID: NetID): boolean {
  const source = scene.slots.exact(netID);
  if (!source) return scene.reached(netID, 0) === "over";
  const entity = renderedOf(source);
  if (!entity) {
    source.retired = source.left !== 0; // or a late sample could start an entity that waits for this message
    return source.retired;
  }
  entity.fieldsClosed = true;
  scene.wake(entity);
  return true;
}
