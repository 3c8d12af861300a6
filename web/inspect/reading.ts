// What the Go package inspect sends. Empty lists are left out.

export interface Reading {
  tick: number;
  tickRate: number;
  faults: number;
  place?: { region: number; urls: string[]; clientIn?: number; entityIn?: number };
  times?: { total: number; step: number }[];
  types?: Kind[];
  clients?: Client[];
  bill?: Bill;
  answer?: { type: string; seen: boolean; because: string };
}

export interface Point {
  x: number;
  y: number;
}

export interface Dot extends Point {
  id: string;
  seen?: boolean;
}

export interface Kind {
  name: string;
  count: number;
  placed: boolean;
  dots?: Dot[];
}

export interface Client {
  id: string;
  name: string;
  roundTripMillis: number;
  loss: number;
  budget: number;
  bytesSent: number;
  inView: number;
  held: number;
  away: boolean;
  radius: number;
  viewpoints?: Point[];
  corrections: number;
  misprediction?: { field: string; predicted: string; actual: string; tick: number; guessed: boolean };
}

/** Sums since the client was selected. */
export interface Bill {
  seconds: number;
  bytes: number;
  types: { name: string; records: number; fields: { name: string; bytes: number }[] | null }[] | null;
}

export interface Selection {
  client: string;
  entity: string;
}

const colours = ["#5eead4", "#ffa67a", "#c4b5fd", "#fde047", "#7dd3fc", "#f9a8d4", "#bef264"];

export const colourOf = (type: number) => colours[type % colours.length] ?? "";
