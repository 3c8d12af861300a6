import type { Camera } from "./camera.ts";
import { Batch, compile } from "./gl.ts";
import { Landscape } from "./landscape.ts";
import * as models from "./models.ts";
import { meshFragment, meshVertex, skyFragment, skyVertex } from "./shaders.ts";

const passes = { lit: 0, shadow: 1, overlay: 2, ground: 3 };
const maxPixels = 4e6;

/** Draws a frame from whatever has been added to its batches since the last. */
export class Scene {
  readonly walkers: Batch;
  readonly players: Batch;
  readonly sparks: Batch;
  // These are overlays.
  readonly ghosts: Batch;
  readonly beams: Batch;
  readonly rings: Batch;

  readonly #gl: WebGL2RenderingContext;
  readonly #landscape: Landscape;
  readonly #meshes: WebGLProgram;
  readonly #sky: WebGLProgram;

  constructor(
    readonly canvas: HTMLCanvasElement,
    side: number,
    borders: number[],
  ) {
    const gl = canvas.getContext("webgl2", { alpha: false, stencil: true });
    if (!gl) throw new Error("this browser has no WebGL 2");
    this.#gl = gl;
    this.#meshes = compile(gl, meshVertex, meshFragment);
    gl.useProgram(this.#meshes);
    gl.uniform1i(gl.getUniformLocation(this.#meshes, "borderCount"), borders.length);
    gl.uniform1f(gl.getUniformLocation(this.#meshes, "side"), side);
    if (borders.length > 0) gl.uniform1fv(gl.getUniformLocation(this.#meshes, "borders"), borders);
    this.#sky = compile(gl, skyVertex, skyFragment);
    this.#landscape = new Landscape(gl, side);
    this.walkers = new Batch(gl, models.walker());
    this.players = new Batch(gl, models.player());
    this.sparks = new Batch(gl, models.rod());
    this.ghosts = new Batch(gl, models.walker());
    this.beams = new Batch(gl, models.rod());
    this.rings = new Batch(gl, models.ring());
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.REPLACE);
  }

  draw(camera: Camera): void {
    const [gl, land] = [this.#gl, this.#landscape];
    const standing = [this.walkers, this.players, ...land.upright];
    this.#fit();
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);

    gl.useProgram(this.#meshes);
    gl.uniformMatrix4fv(gl.getUniformLocation(this.#meshes, "camera"), false, camera.matrix());
    gl.uniform3f(gl.getUniformLocation(this.#meshes, "eye"), camera.eye.x, camera.eye.y, camera.eye.z);
    this.#pass("ground", land.ground);
    this.#pass("shadow", standing);
    this.#pass("lit", [...standing, ...land.trimmings, this.sparks]);

    gl.useProgram(this.#sky);
    gl.uniformMatrix3fv(gl.getUniformLocation(this.#sky, "lens"), false, camera.lens());
    gl.bindVertexArray(null);
    gl.drawArrays(gl.TRIANGLES, 0, 3);

    gl.useProgram(this.#meshes);
    this.#pass("overlay", [this.beams, this.ghosts, this.rings]);
    for (const batch of [this.walkers, this.players, this.sparks, this.ghosts, this.beams, this.rings]) batch.clear();
  }

  #fit(): void {
    const { canvas } = this;
    const density = Math.min(devicePixelRatio, Math.sqrt(maxPixels / (canvas.clientWidth * canvas.clientHeight)));
    const [width, height] = [Math.round(canvas.clientWidth * density), Math.round(canvas.clientHeight * density)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#gl.viewport(0, 0, width, height);
  }

  /** A pass that blends touches each pixel once, so that shadows and ghosts do not darken where they overlap. */
  #pass(name: keyof typeof passes, batches: Batch[]): void {
    const gl = this.#gl;
    gl.uniform1i(gl.getUniformLocation(this.#meshes, "pass"), passes[name]);
    if (name === "shadow" || name === "overlay") {
      gl.enable(gl.BLEND);
      gl.enable(gl.STENCIL_TEST);
      gl.stencilFunc(gl.NOTEQUAL, passes[name], 0xff);
      gl.depthMask(false);
    }
    for (const batch of batches) batch.draw();
    gl.disable(gl.BLEND);
    gl.disable(gl.STENCIL_TEST);
    gl.depthMask(true);
  }
}
