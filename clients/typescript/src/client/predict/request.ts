import { startWith } from "../../common/bitpack.js";
import { Control, MAX_CONTROL_ITEMS } from "../../protocol/wire/control.js";
import { writeMessage } from "../../protocol/wire/wire.js";
import type { EntityType } from "../../schema/bind/type.js";
import type { Struct } from "../../schema/codec.js";
import { PREDICTING_STRANGER } from "../../schema/viewer.js";
import type { RenderedEntity } from "../interpolate/entity.js";
import type { Interpolator } from "../interpolate/interpolator.js";

/** Keeps an entity at the edge of a choice from being sent whole again and again. */
const RELEASE_DELAY_MS = 1000;

/** Says which of other clients' entities to predict. */
export type Choose = (entity: number, value: Struct) => boolean;

/** What prediction asks of the server. */
export class ControlRequests {
  /** The entities whose exact state was asked for, each with the last frame in which it was chosen. */
  readonly chosen = new Map<RenderedEntity, number>();
  private readonly ordered = new Set<EntityType>();

  constructor(
    private readonly interpolator: Interpolator,
    /** Puts a message on the field stream. */
    private readonly push: (message: Uint8Array) => void,
  ) {}

  send(type: Control, body: Uint8Array): void {
    this.push(writeMessage(type, 0, [], body));
  }

  sendFor(type: Control, entities: RenderedEntity[], tick = 0, numbers: number[] = []): void {
    for (let i = 0; i < entities.length; i += MAX_CONTROL_ITEMS) {
      const netIDs = entities.slice(i, i + MAX_CONTROL_ITEMS).map(({ source }) => source);
      this.push(writeMessage(type, 0, netIDs, startWith(...numbers).finish(), tick));
    }
  }

  askOrder(type: EntityType): void {
    if (!this.ordered.has(type)) this.send(Control.askOrder, startWith(type.index).finish());
    this.ordered.add(type);
  }

  /** Asks for the exact state of what the game chooses, and gives that up for the rest. */
  choose(types: Map<string, Choose | undefined>, frame: number): void {
    const { scene, cadence } = this.interpolator;
    const start: RenderedEntity[] = [];
    for (const [name, choose] of types) {
      if (!choose) continue;
      const { all, hidden } = scene.viewFor(name);
      for (const entity of [...all, ...hidden]) {
        const { source, type } = entity;
        if (!type.isPredictedBy(PREDICTING_STRANGER) || !source.born || source.left || !choose(entity.id, entity.value))
          continue;
        if (!this.chosen.has(entity)) {
          if (source.newest.header.delegated) continue; // a change of viewer would be a correction
          start.push(entity);
        }
        this.chosen.set(entity, frame);
      }
    }
    this.sendFor(Control.startPredicting, start);
    this.release(frame - cadence.frames(RELEASE_DELAY_MS));
  }

  /** Gives up the entities that were last chosen before a frame. */
  release(frame: number): void {
    const stop: RenderedEntity[] = [];
    for (const [entity, chosenIn] of this.chosen) {
      if (!entity.source.left && (chosenIn >= frame || entity.controlled)) continue;
      this.chosen.delete(entity);
      if (!entity.source.left) stop.push(entity);
    }
    this.sendFor(Control.stopPredicting, stop);
  }

  /** Starts afresh, for another server. */
  forget(): void {
    this.chosen.clear();
    this.ordered.clear();
  }
}
