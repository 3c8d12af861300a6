// While a world is being updated, the next server may have another schema. A value is in the game's terms whatever the
// server, so an entity keeps its own, and what it holds in the last server's lanes is worked out again from that.

import type { Part } from "../../schema/bind/part.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Sample } from "../replica/appearance.js";
import type { RenderedEntity } from "./entity.js";
import { writeSample } from "./fields.js";
import type { Scene } from "./scene.js";

const nameOf = ({ path, key }: Part): string => `${path} ${key}`;

function partsOnlyIn({ parts }: EntityType, other: EntityType): Part[] {
  const names = other.parts.map(nameOf);
  return parts.filter((part) => !names.includes(nameOf(part)));
}

/** Gives an entity the type of its new appearance. Fields that are gone become zero, and new ones are a sample's. */
export function rebind(scene: Scene, entity: RenderedEntity, sample: Sample): void {
  const { source, value, type: was } = entity;
  const type = source.type as EntityType;
  const truth = type.codec.zero();
  writeSample(scene, source, sample, truth);
  for (const part of partsOnlyIn(was, type)) part.set(value, part.codec.zero());
  for (const part of partsOnlyIn(type, was)) part.set(value, part.get(truth));

  entity.bind(type, entity.header);
  const { row, refs } = entity.layout.capture(value);
  for (const pose of [entity.drawn, entity.trajectory.origin]) entity.layout.readPose(row, 0, pose);
  entity.refs = refs;
  entity.extras = sample.extras;
  entity.rewritten = true;
  if (type.codec.size.refs > 0) scene.referring.add(entity);
}
