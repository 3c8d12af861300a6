import { same } from "../../common/util.js";
import { compare, type Mismatch } from "../../schema/bind/compare.js";
import type { Part } from "../../schema/bind/part.js";
import { equal, save, unlike } from "../../schema/bind/values.js";
import type { Struct } from "../../schema/codec.js";
import type { RenderedEntity } from "../interpolate/entity.js";
import { writeSample } from "../interpolate/fields.js";
import type { Scene } from "../interpolate/scene.js";
import type { Sample } from "../replica/appearance.js";
import { blobsHold } from "../replica/blob.js";
import type { Member, State, Status } from "./member.js";

/** A stale member needs a replay, although it was not wrong. */
type Verdict = { stale?: boolean; wrong?: Mismatch };

/** Compares what was predicted for a frame with the member's sample as of then. */
export function check(
  scene: Scene,
  member: Member,
  predicted: State | undefined,
  truth: Sample,
  frame: number,
): Verdict {
  if (!predicted) return { stale: true };
  const { entity } = member;
  const { source, type } = entity;
  const wrong = compareStatus(entity, predicted.status, truth.header.asleep);
  const exact =
    same(predicted.row, source.row(truth)) &&
    blobsHold(truth.extras.blobs, predicted.blobs) &&
    same(predicted.refs, scene.refsOf(truth.extras));
  if (wrong || exact) return { wrong };
  const actual = valueAt(scene, entity, truth);
  const differing = unlike(checkedParts(type.parts, truth), predicted.value, actual);
  // A difference within the thresholds is left alone, until the entity rests and it would stay for ever.
  const stale = differing.length > 0 && truth.frame < frame && source.restsAt(source.search(truth.frame));
  return { stale, wrong: compare(type.name, differing, predicted.value, actual) };
}

export function compareStatus({ type }: RenderedEntity, predicted: Status, asleep: boolean): Mismatch | undefined {
  const actual = asleep ? "asleep" : "awake";
  if (predicted === actual) return undefined;
  return { field: type.name, predicted, actual: predicted === "destroyed" ? "alive" : actual };
}

/** Returns those parts that a prediction must get right. */
export function checkedParts(parts: Part[], { header }: Sample): Part[] {
  return parts.filter((part) => !part.unpredicted && part.isUpdatedFor(header.viewer));
}

export function valueAt(scene: Scene, { type, source }: RenderedEntity, sample: Sample): Struct {
  const value = type.codec.zero();
  writeSample(scene, source, sample, value);
  return value;
}

/** Gives a member the server's values of the fields that stay out of prediction, and reports whether any is new. */
export function takeUnpredicted(scene: Scene, member: Member, truth: Sample): boolean {
  const { entity, unpredicted: was } = member;
  const parts = entity.type.parts.filter((part) => part.unpredicted && part.isReceivedBy(truth.header.viewer));
  if (parts.length === 0) return false;
  member.unpredicted = save(parts, valueAt(scene, entity, truth));
  return !equal(member.unpredicted, was);
}
