/** A position or a move in the world. Only the first three components count. */
export type Vector = readonly number[];

export const ZERO: Vector = [0, 0, 0];

/** Returns one vector plus a multiple of another. */
export const add = (a: Vector, b: Vector, scale: number): Vector => ZERO.map((_, i) => a[i] + scale * b[i]);

export const subtract = (a: Vector, b: Vector): Vector => add(a, b, -1);

export const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export const lengthOf = (v: Vector): number => Math.sqrt(dot(v, v));
