export type Triple = readonly [number, number, number];
export type Colour = Triple;

export const rgb = (hex: number): Colour => [(hex >> 16) / 255, ((hex >> 8) & 255) / 255, (hex & 255) / 255];

export function blend(a: Colour, b: Colour, share: number): Colour {
  const channel = (i: 0 | 1 | 2) => a[i] + (b[i] - a[i]) * Math.min(Math.max(share, 0), 1);
  return [channel(0), channel(1), channel(2)];
}

export interface Material {
  colour: Colour;
  /** Whether each copy's tint multiplies the colour. */
  tinted?: boolean;
  /** Radians that it swings in a full stride, about a joint at this height. */
  swing?: number;
  joint?: number;
}

/** Flat-shaded triangles. The shader finds their normals. */
export class Mesh {
  readonly floats: number[] = [];

  /** Adds a convex polygon. */
  face({ colour, tinted = false, swing = 0, joint = 0 }: Material, first: Triple, ...rest: Triple[]): this {
    for (let i = 0; i + 2 <= rest.length; i++) {
      for (const corner of [first, ...rest.slice(i, i + 2)]) {
        this.floats.push(...corner, ...colour, Number(tinted), swing, joint);
      }
    }
    return this;
  }

  /** Adds a box that stands on `base`. Its top is narrower by `taper`. */
  box(material: Material, [x, y, z]: Triple, [depth, height, width]: Triple, taper = 1): this {
    const corner = (side: number, level: number): Triple => {
      const half = (level ? taper : 1) / 2;
      return [x + depth * ((side + 1) & 2 ? half : -half), y + level * height, z + width * (side & 2 ? half : -half)];
    };
    for (const level of [0, 1]) this.face(material, corner(0, level), ...[1, 2, 3].map((side) => corner(side, level)));
    return this.#walls(material, 4, corner);
  }

  /** Adds a surface of revolution through points that are each a radius and a height. */
  lathe(material: Material, sides: number, ...outline: (readonly [number, number])[]): this {
    const corner = (side: number, level: number): Triple => {
      const [radius, y] = outline[level] ?? [0, 0];
      const angle = (2 * Math.PI * side) / sides;
      return [radius * Math.cos(angle), y, radius * Math.sin(angle)];
    };
    for (let i = 0; i + 1 < outline.length; i++) this.#walls(material, sides, (side, up) => corner(side, i + up));
    return this;
  }

  #walls(material: Material, sides: number, corner: (side: number, level: number) => Triple): this {
    for (let i = 0; i < sides; i++) this.face(material, corner(i, 0), corner(i + 1, 0), corner(i + 1, 1), corner(i, 1));
    return this;
  }
}
