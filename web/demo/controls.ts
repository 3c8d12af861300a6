import type { Camera } from "./camera.ts";
import { Touch } from "./touch.ts";

const turnSpeed = 2; // radians a second
const reloadMs = 220;

/** The keyboard and the pointer. Keys go by their place, so WASD works on any layout. */
export class Controls {
  /** From -1 to 1, with y up. */
  pointer = { x: 0, y: 0 };
  readonly #held = new Set<string>();
  readonly #touch: Touch;
  #pulled = false;
  #firedAt = -Infinity;

  constructor(
    canvas: HTMLCanvasElement,
    readonly camera: Camera,
  ) {
    this.#touch = new Touch(canvas, camera, (tap) => {
      this.#point(canvas, tap);
      this.#pulled = true;
    });
    // A control that was clicked gives the keys back. One that was reached by Tab keeps them.
    addEventListener("pointerup", ({ target }) => isTextBox(target) || setTimeout(releaseKeys));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" || (event.key === "Enter" && isTextBox(event.target))) releaseKeys();
      if (isForPanel(event) || event.ctrlKey || event.metaKey) return;
      this.#held.add(event.code);
      this.#pulled ||= event.code === "Space" && !event.repeat;
    });
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => this.#held.clear());
    addEventListener("pointerup", () => this.#held.delete("Pointer"));
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointermove = (event) => event.pointerType === "touch" || this.#point(canvas, event);
    canvas.onpointerdown = (event) => {
      if (event.pointerType === "touch") return;
      this.#point(canvas, event);
      if (event.button !== 0) return;
      this.#held.add("Pointer");
      this.#pulled = true;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      camera.zoom(Math.exp(event.deltaY / 700));
    };
  }

  #point(canvas: HTMLCanvasElement, { offsetX, offsetY, buttons, movementX }: PointerEvent): void {
    this.pointer = { x: (2 * offsetX) / canvas.clientWidth - 1, y: 1 - (2 * offsetY) / canvas.clientHeight };
    if (buttons & 2) this.camera.heading += movementX / 220;
  }

  #axis(less: string[], more: string[]): number {
    const any = (codes: string[]) => Number(codes.some((code) => this.#held.has(code)));
    return any(more) - any(less);
  }

  turn(seconds: number): void {
    this.camera.heading += turnSpeed * seconds * this.#axis(["KeyQ", "ArrowLeft"], ["KeyE", "ArrowRight"]);
  }

  /** The way in the world that the player pushes, at most 1 long. */
  push(): { x: number; z: number } {
    const ahead = this.#axis(["KeyS", "ArrowDown"], ["KeyW", "ArrowUp"]) + this.#touch.stick.ahead;
    const right = this.#axis(["KeyA"], ["KeyD"]) + this.#touch.stick.right;
    const [angle, length] = [this.camera.heading + Math.atan2(right, ahead), Math.min(Math.hypot(ahead, right), 1)];
    return { x: length * Math.cos(angle), z: length * Math.sin(angle) };
  }

  /** Whether a shot goes off in this frame. */
  fires(nowMs: number): boolean {
    const wanted = this.#pulled || this.#held.has("Pointer") || this.#held.has("Space");
    if (!wanted || nowMs - this.#firedAt < reloadMs) return false;
    [this.#pulled, this.#firedAt] = [false, nowMs];
    return true;
  }
}

/** A text box takes every key. Sliders and switches leave the letters, so that one can walk while trying them. */
function isForPanel({ target, code }: KeyboardEvent): boolean {
  return isTextBox(target) || (target instanceof HTMLElement && !!target.closest("#panel") && !code.startsWith("Key"));
}

const isTextBox = (target: EventTarget | null) => target instanceof HTMLInputElement && target.type === "text";

function releaseKeys(): void {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}
