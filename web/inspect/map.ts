import { freshPen } from "../shared/page.ts";
import { type Client, colourOf, type Dot, type Point, type Reading, type Selection } from "./reading.ts";

const pickPixels = 14;
const keyPixels = 24;

/** The world from above. What the selected client sees is bright, and the rest is dim. */
export class WorldMap {
  #centre: Point = { x: 0, y: 0 };
  /** Pixels to a unit, or 0 to fit the next reading. */
  #scale = 0;
  #reading: Reading | undefined;

  constructor(
    readonly canvas: HTMLCanvasElement,
    readonly selection: Selection,
    onPick: (entity: string) => void,
  ) {
    addEventListener("resize", () => this.draw());
    let dragged = 0;
    canvas.onpointerdown = () => {
      dragged = 0;
    };
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (!buttons || !this.#scale) return;
      dragged += Math.hypot(movementX, movementY);
      this.#pan(movementX, movementY);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom({ x: event.offsetX, y: event.offsetY }, Math.exp(-event.deltaY / 500));
    };
    canvas.ondblclick = () => {
      this.#scale = 0;
    };
    canvas.onclick = ({ offsetX, offsetY }) => dragged < 4 && onPick(this.#nearest(offsetX, offsetY)?.id ?? "");
    canvas.onkeydown = (event) => {
      const middle = this.#toScreen(this.#centre);
      const actions: Record<string, () => void> = {
        ArrowLeft: () => this.#pan(keyPixels, 0),
        ArrowRight: () => this.#pan(-keyPixels, 0),
        ArrowUp: () => this.#pan(0, keyPixels),
        ArrowDown: () => this.#pan(0, -keyPixels),
        "+": () => this.#zoom(middle, 1.5),
        "=": () => this.#zoom(middle, 1.5),
        "-": () => this.#zoom(middle, 1 / 1.5),
        "0": () => this.#fit(),
        Enter: () => onPick(this.#nearest(middle.x, middle.y, Infinity)?.id ?? ""),
      };
      const action = this.#scale && !event.ctrlKey && !event.metaKey && actions[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    };
  }

  draw(reading = this.#reading): void {
    this.#reading = reading;
    const pen = freshPen(this.canvas);
    if (!this.#scale) this.#fit();
    if (!reading || !this.#scale) return;
    this.#drawGrid(pen);
    for (const [type, { placed, dots = [] }] of (reading.types ?? []).entries()) {
      pen.fillStyle = colourOf(type);
      for (const dot of placed ? dots : []) {
        pen.globalAlpha = dot.seen ? 1 : 0.28;
        this.#circle(pen, dot, dots.length < 100 ? 4 : 2);
        pen.fill();
      }
    }
    pen.globalAlpha = 1;
    const client = reading.clients?.find((c) => c.id === this.selection.client);
    if (client) this.#drawView(pen, client);
    const picked = this.#dots().find((dot) => dot.id === this.selection.entity);
    if (picked) this.#drawPick(pen, picked, client?.viewpoints?.[0]);
  }

  #dots(): Dot[] {
    return this.#reading?.types?.flatMap((type) => (type.placed && type.dots) || []) ?? [];
  }

  #fit(): void {
    const dots = this.#dots();
    if (dots.length === 0) return;
    const span = (axis: keyof Point) => {
      const least = dots.reduce((v, dot) => Math.min(v, dot[axis]), Infinity);
      const most = dots.reduce((v, dot) => Math.max(v, dot[axis]), -Infinity);
      return { middle: (least + most) / 2, size: Math.max(most - least, 10) };
    };
    const [x, y] = [span("x"), span("y")];
    this.#centre = { x: x.middle, y: y.middle };
    this.#scale = 0.86 * Math.min(this.canvas.clientWidth / x.size, this.canvas.clientHeight / y.size);
  }

  #pan(x: number, y: number): void {
    this.#centre = { x: this.#centre.x - x / this.#scale, y: this.#centre.y - y / this.#scale };
    this.draw();
  }

  #zoom(about: Point, factor: number): void {
    if (!this.#scale) return;
    const middle = this.#toScreen(this.#centre);
    this.#scale *= factor;
    this.#pan((about.x - middle.x) * (1 - factor), (about.y - middle.y) * (1 - factor));
  }

  #toScreen({ x, y }: Point): Point {
    return {
      x: this.canvas.clientWidth / 2 + (x - this.#centre.x) * this.#scale,
      y: this.canvas.clientHeight / 2 + (y - this.#centre.y) * this.#scale,
    };
  }

  #nearest(x: number, y: number, within = pickPixels): Dot | undefined {
    let [nearest, least]: [Dot | undefined, number] = [undefined, within];
    for (const dot of this.#dots()) {
      const at = this.#toScreen(dot);
      const distance = Math.hypot(at.x - x, at.y - y);
      if (distance < least) [nearest, least] = [dot, distance];
    }
    return nearest;
  }

  #circle(pen: CanvasRenderingContext2D, centre: Point, pixels: number): Point {
    const at = this.#toScreen(centre);
    pen.beginPath();
    pen.arc(at.x, at.y, pixels, 0, 2 * Math.PI);
    return at;
  }

  #drawGrid(pen: CanvasRenderingContext2D): void {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const units = 10 ** Math.ceil(Math.log10(40 / this.#scale));
    const [origin, gap] = [this.#toScreen({ x: 0, y: 0 }), units * this.#scale];
    pen.fillStyle = "#ffffff0d";
    for (let x = origin.x % gap; x < width; x += gap) pen.fillRect(Math.round(x), 0, 1, height);
    for (let y = origin.y % gap; y < height; y += gap) pen.fillRect(0, Math.round(y), width, 1);
    pen.font = "12px system-ui, sans-serif";
    pen.fillStyle = "#a3b0c4";
    pen.textAlign = "right";
    pen.fillText(`grid: ${Number(units.toPrecision(1))} units`, width - 16, 26);
  }

  #drawView(pen: CanvasRenderingContext2D, { viewpoints = [], radius }: Client): void {
    for (const viewpoint of viewpoints) {
      this.#circle(pen, viewpoint, radius * this.#scale);
      pen.fillStyle = "#5eead40d";
      pen.strokeStyle = "#5eead480";
      pen.fill();
      pen.stroke();
      this.#circle(pen, viewpoint, 5);
      pen.fillStyle = "#fff";
      pen.fill();
    }
  }

  #drawPick(pen: CanvasRenderingContext2D, picked: Dot, viewpoint: Point = picked): void {
    pen.strokeStyle = "#fff";
    const [to, from] = [this.#circle(pen, picked, 8), this.#toScreen(viewpoint)];
    pen.stroke();
    pen.setLineDash([3, 5]);
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
    pen.stroke();
  }
}
