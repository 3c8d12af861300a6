import { byId } from "../shared/page.ts";
import type { Camera } from "./camera.ts";

/** A finger that moves less than this has tapped. */
const tapPixels = 12;

/** Fingers: a stick to walk with, and on the world a tap to shoot, a drag to turn and a pinch to zoom. */
export class Touch {
  /** Within the unit circle. */
  stick = { ahead: 0, right: 0 };
  readonly #fingers = new Map<number, { x: number; y: number }>();
  #moved = 0;

  constructor(
    canvas: HTMLCanvasElement,
    readonly camera: Camera,
    onTap: (event: PointerEvent) => void,
  ) {
    const pad = byId("stick", HTMLElement);
    pad.onpointerdown = (event) => {
      pad.setPointerCapture(event.pointerId);
      this.#tilt(pad, event);
    };
    pad.onpointermove = (event) => pad.hasPointerCapture(event.pointerId) && this.#tilt(pad, event);
    pad.onlostpointercapture = () => this.#setStick(0, 0);

    canvas.addEventListener("pointerdown", ({ pointerType, pointerId, clientX, clientY }) => {
      if (pointerType !== "touch") return;
      this.#moved = this.#fingers.size === 0 ? 0 : Infinity;
      this.#fingers.set(pointerId, { x: clientX, y: clientY });
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointercancel", ({ pointerId }) => this.#fingers.delete(pointerId));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#fingers.delete(event.pointerId) && this.#moved < tapPixels) onTap(event);
    });
  }

  #tilt(pad: HTMLElement, { clientX, clientY }: PointerEvent): void {
    const { left, top, width } = pad.getBoundingClientRect();
    const [right, ahead] = [clientX - left - width / 2, top + width / 2 - clientY];
    const reach = Math.max(Math.hypot(right, ahead), width / 3);
    this.#setStick(ahead / reach, right / reach);
  }

  #setStick(ahead: number, right: number): void {
    this.stick = { ahead, right };
    byId("knob", HTMLElement).style.translate = `${70 * right}% ${-70 * ahead}%`;
  }

  #drag({ pointerId, clientX: x, clientY: y }: PointerEvent): void {
    const was = this.#fingers.get(pointerId);
    if (!was) return;
    const other = [...this.#fingers.values()].find((finger) => finger !== was);
    const gap = (from: typeof was) => Math.max(Math.hypot(from.x - (other?.x ?? 0), from.y - (other?.y ?? 0)), 1);
    this.#moved += Math.hypot(x - was.x, y - was.y);
    if (other) this.camera.zoom(gap(was) / gap({ x, y }));
    else if (this.#moved >= tapPixels) this.camera.heading += (x - was.x) / 160;
    this.#fingers.set(pointerId, { x, y });
  }
}
