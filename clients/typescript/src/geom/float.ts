// Float32 arithmetic. Operands are rounded too, so a literal such as 0.1 means what it does in Go.

export const single = Math.fround;

export const add = (a: number, b: number): number => single(single(a) + single(b));
export const sub = (a: number, b: number): number => single(single(a) - single(b));
export const mul = (a: number, b: number): number => single(single(a) * single(b));
export const div = (a: number, b: number): number => single(single(a) / single(b));
export const sqrt = (a: number): number => single(Math.sqrt(a));

/** Maps 0 to 0, so that normalizing nothing never yields NaN. */
export const inverseSqrt = (a: number): number => (a === 0 ? 0 : single(1 / Math.sqrt(a)));
