import type { Colour, Mesh } from "./mesh.ts";
import type { Vec3 } from "./rules.ts";

type GL = WebGL2RenderingContext;

export function compile(gl: GL, vertex: string, fragment: string): WebGLProgram {
  const program = gl.createProgram();
  const attach = (type: number, source: string) => {
    const shader = gl.createShader(type);
    if (!shader) throw new Error("WebGL has lost its context");
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return gl.getShaderInfoLog(shader);
  };
  const logs = [attach(gl.VERTEX_SHADER, vertex), attach(gl.FRAGMENT_SHADER, fragment)];
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(logs.join("") + gl.getProgramInfoLog(program));
  return program;
}

/** How one copy of a mesh is drawn. The mesh faces along x. */
export interface Look {
  yaw?: number;
  pitch?: number;
  scale?: number;
  /** Lengthens it along x. */
  stretch?: number;
  phase?: number;
  stride?: number;
  tint?: Colour;
  /** How far it shines by itself or, in an overlay, its opacity. */
  glow?: number;
}

// The sizes of the attributes, in the order of the vertex shader's locations.
const vertexLayout = [3, 4, 2];
const instanceLayout = [4, 4, 4, 1];
const floatsIn = (layout: number[]) => layout.reduce((a, b) => a + b);
const white: Colour = [1, 1, 1];

/** A mesh and the copies of it that one call draws. */
export class Batch {
  readonly #array: WebGLVertexArrayObject;
  readonly #buffer: WebGLBuffer;
  readonly #vertices: number;
  #instances: number[] = [];
  #uploaded = false;

  constructor(
    readonly gl: GL,
    mesh: Mesh,
  ) {
    this.#array = gl.createVertexArray();
    gl.bindVertexArray(this.#array);
    this.#describe(vertexLayout, 0, 0);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(mesh.floats), gl.STATIC_DRAW);
    this.#vertices = mesh.floats.length / floatsIn(vertexLayout);
    this.#buffer = this.#describe(instanceLayout, vertexLayout.length, 1);
  }

  #describe(layout: number[], firstLocation: number, divisor: number): WebGLBuffer {
    const { gl } = this;
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    let offset = 0;
    for (const [i, size] of layout.entries()) {
      gl.enableVertexAttribArray(firstLocation + i);
      gl.vertexAttribPointer(firstLocation + i, size, gl.FLOAT, false, 4 * floatsIn(layout), 4 * offset);
      gl.vertexAttribDivisor(firstLocation + i, divisor);
      offset += size;
    }
    return buffer;
  }

  clear(): void {
    this.#instances.length = 0;
  }

  add({ x, y, z }: Vec3, look: Look = {}): this {
    const { yaw = 0, pitch = 0, scale = 1, stretch = 1, phase = 0, stride = 0, tint = white, glow = 0 } = look;
    this.#instances.push(x, y, z, yaw, phase, stride, pitch, scale, ...tint, glow, stretch);
    this.#uploaded = false;
    return this;
  }

  draw(): void {
    const { gl } = this;
    if (this.#instances.length === 0) return;
    if (!this.#uploaded) {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffer);
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(this.#instances), gl.DYNAMIC_DRAW);
      this.#uploaded = true;
    }
    gl.bindVertexArray(this.#array);
    gl.drawArraysInstanced(gl.TRIANGLES, 0, this.#vertices, this.#instances.length / floatsIn(instanceLayout));
  }
}
