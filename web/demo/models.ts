import { type Material, Mesh, rgb } from "./mesh.ts";

const tinted: Material = { colour: [1, 1, 1], tinted: true };
const skin = { colour: rgb(0xf6d2b0) };
const dark = { colour: rgb(0x39405c) };
const bark = { colour: rgb(0x7a5843) };

function body(): Mesh {
  const mesh = new Mesh().box(tinted, [0, 0.72, 0], [0.3, 0.66, 0.44], 1.18);
  for (const side of [-1, 1]) {
    mesh.box({ ...dark, swing: 0.85 * side, joint: 0.78 }, [0, 0, 0.12 * side], [0.17, 0.78, 0.16], 1.25);
  }
  return mesh;
}

function arm(mesh: Mesh, side: number): Mesh {
  const swung = { swing: -0.9 * side, joint: 1.3 };
  mesh.box({ ...tinted, ...swung }, [0, 0.92, 0.34 * side], [0.15, 0.44, 0.14]);
  return mesh.box({ ...skin, ...swung }, [0, 0.72, 0.34 * side], [0.12, 0.2, 0.12]);
}

export const walker = () =>
  arm(arm(body(), -1), 1)
    .box(skin, [0.01, 1.41, 0], [0.34, 0.32, 0.34])
    .box({ colour: rgb(0x5b4036) }, [-0.03, 1.64, 0], [0.39, 0.16, 0.38], 0.85);

export function player(): Mesh {
  const armour = { colour: rgb(0xf7f9fc) };
  return arm(body(), -1)
    .box(armour, [0, 1.4, 0], [0.44, 0.42, 0.44], 0.88)
    .box(dark, [0.17, 1.53, 0], [0.14, 0.15, 0.36])
    .box(armour, [-0.25, 0.88, 0], [0.2, 0.44, 0.34], 0.9)
    .box(tinted, [0.16, 1.13, 0.34], [0.48, 0.16, 0.15])
    .box(dark, [0.62, 1.14, 0.34], [0.62, 0.17, 0.13])
    .box(armour, [0.96, 1.12, 0.34], [0.1, 0.21, 0.17]);
}

export const pine = () =>
  new Mesh()
    .lathe(bark, 4, [0.26, -0.5], [0.2, 1.8])
    .lathe(tinted, 6, [0, 1.6], [1.9, 1.6], [0.8, 3.6], [1.45, 3.5], [0.5, 5.2], [0.95, 5.1], [0, 7]);

export const oak = () =>
  new Mesh()
    .lathe(bark, 4, [0.32, -0.5], [0.2, 2.8])
    .lathe(tinted, 6, [0, 2.3], [1.6, 2.6], [2.3, 3.9], [1.6, 5.3], [0, 5.9]);

/** A rock or, large and white, a cloud. */
export const lump = () => new Mesh().lathe(tinted, 6, [0, -0.1], [0.85, -0.1], [1, 0.15], [0.6, 0.55], [0, 0.68]);

export function tuft(): Mesh {
  const mesh = new Mesh();
  for (const angle of [0, 2.1, 4.2]) {
    const [x, z] = [Math.cos(angle), Math.sin(angle)];
    mesh.face(tinted, [0.07 * z, 0, -0.07 * x], [-0.07 * z, 0, 0.07 * x], [0.16 * x, 0.36, 0.16 * z]);
  }
  return mesh;
}

/** A unit cube that starts at the origin and lies along x. */
export const rod = () => new Mesh().box(tinted, [0.5, -0.5, 0], [1, 1, 1]);

export const ring = () => new Mesh().lathe(tinted, 28, [0.84, 0.12], [1, 0.12]);
