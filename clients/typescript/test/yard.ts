// The client's side of server/yard.go.

import type { Client, ClientConfig, Entity, Scope, Step, Vec3 } from "afterimage";
import { vec3 } from "afterimage/geom";
import { CLEAN } from "./match.js";
import { Network } from "./network.js";

type Hero = { Parent: Entity; Pos: Vec3; Heat: number; Coins: number; Clock: number; Secret: number };
type Item = {
  Parent: Entity;
  Pos: Vec3;
  Tag: number;
  Paint: Record<string, number[]>;
  Taken: boolean;
  Tiles: number[];
  Stage: number;
  Next: Entity;
};
type Crate = { Pos: Vec3; Tag: number; Speed: number; Turns: number; Stage: number };
type Act = { Speed: number; Do: string; Target: Entity; Press: boolean };

export interface Yard {
  entities: { Hero: Hero; Item: Item; Crate: Crate };
  inputs: { Act: Act };
  messages: { Cue: { Do: string } };
  requests: { Order: { request: { Count: number }; reply: { Count: number } } };
}

type Told = { Seen: string; Eyes: { X: number }[]; Stats: { Corrections: number; Misprediction: object } };

function stepYard(step: Step<Yard>): void {
  const slide = (Pos: Vec3, x: number): Vec3 => vec3.add(Pos, vec3.scale({ x, y: 0, z: 0 }, step.dt));
  for (const [e, hero] of step.entities("Hero").simulated()) {
    const act = step.input("Act", e);
    hero.Pos = slide(hero.Pos, act.Speed);
    hero.Clock = -1; // never shown, since the field is unpredicted
    if (act.Press) perform(step, e, hero, act);
  }
  for (const [e, crate] of step.entities("Crate").simulated()) {
    crate.Pos = slide(crate.Pos, crate.Speed);
    crate.Speed = Math.max(crate.Speed - 1, 0);
    crate.Turns++;
    if (crate.Speed === 0) step.sleep(e);
  }
}

function perform(step: Step<Yard>, e: Entity, hero: Hero, { Do, Target }: Act): void {
  const item = ["take", "open", "dig", "paint"].includes(Do) && step.entities("Item").get(Target);
  const crate = Do === "push" && step.entities("Crate").get(Target);
  if (item && !item.Taken) {
    if (Do === "dig") item.Tiles[2]++;
    else item.Taken = true;
    if (Do === "take") hero.Coins++;
    if (Do === "paint") for (const cells of Object.values(item.Paint)) cells.fill(1);
  }
  if (crate) crate.Speed = 20;
  const any = (step.entities("Item").peek(Target) ? step.entities("Item") : step.entities("Crate")) as Scope<Crate>;
  if (Do === "spoil") Object.assign(any.get(Target) ?? {}, { Stage: -1 }); // which the server never does
  if (Do === "move") Object.assign(any.get(Target)?.Pos ?? {}, { x: 7 });
  if (Do === "destroy") step.destroy(Target);
  if (Do === "carry" || Do === "claim") step.attach(Target, e);
  if (Do === "drop" || Do === "abandon") step.detach(Target);
  if (Do === "board") step.attach(e, Target);
}

export function tagged<K extends "Item" | "Crate">({ view }: { view: Client<Yard>["view"] }, name: K, tag: number) {
  return view(name)
    .all()
    .filter(([, value]) => value.Tag === tag)[0];
}

/** Starts a game whose first player predicts, and lets its clocks settle. */
export async function startYard(link = CLEAN, config?: ClientConfig) {
  const net = await Network.start<Yard, Told>("yard", link, config);
  const [seat, other] = net.seats;
  const { client } = seat;
  const view: Client<Yard>["view"] = (name) => client.view(name);
  view("Hero").simulate();
  client.predictWorld(stepYard);
  for (const each of net.seats) each.client.outbox("Act").set({});
  await net.run(4);
  const [[self, hero]] = view("Hero").owned();
  return {
    ...{ net, seat, other, client, view, self, hero },
    act: (act: Partial<Act>) => client.outbox("Act").set({ Press: Boolean(act.Do), ...act }),
    cue(Do: string): Promise<void> {
      client.tell("Cue", { Do });
      return net.run(1.5);
    },
    /** Returns a list of what is read now, which grows whenever a frame changes that. */
    watch<T>(read: () => T): T[] {
      const [seen, { onFrame }] = [[read()], seat];
      seat.onFrame = () => {
        onFrame();
        if (read() !== seen.at(-1)) seen.push(read());
      };
      return seen;
    },
    /** Returns a list that fills with what is read after each frame. */
    collect<T>(read: () => T | T[]): T[] {
      const [seen, { onFrame }] = [[] as T[], seat];
      seat.onFrame = () => {
        onFrame();
        seen.push(...([read()].flat() as T[]));
      };
      return seen;
    },
  };
}
