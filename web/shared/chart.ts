import { freshPen } from "./page.ts";

export interface Series {
  /** As #rrggbb. */
  colour: string;
  values: number[];
}

/** The labels stand to the left of the areas. */
const labelWidth = 58;

/** Draws series as areas from zero, newest on the right, with room for `length` values. */
export function drawChart(canvas: HTMLCanvasElement, series: Series[], length: number, unit: string): void {
  const pen = freshPen(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const top = roundUp(Math.max(0.01, ...series.flatMap((s) => s.values)));
  const yOf = (value: number) => height - 1 - (value / top) * (height - 8);

  for (const { colour, values } of series) {
    const xOf = (i: number) => width - ((width - labelWidth) * (values.length - 1 - i)) / (length - 1);
    pen.beginPath();
    for (const [i, value] of values.entries()) pen.lineTo(xOf(i), yOf(value));
    pen.strokeStyle = colour;
    pen.lineWidth = 1.5;
    pen.lineJoin = "round";
    pen.stroke();
    pen.lineTo(width, height);
    pen.lineTo(xOf(0), height);
    pen.fillStyle = `${colour}30`;
    pen.fill();
  }

  pen.font = "11px system-ui, sans-serif";
  for (const value of [0, top / 2, top]) {
    pen.fillStyle = "#ffffff20";
    pen.fillRect(labelWidth, Math.round(yOf(value)), width, 1);
    pen.fillStyle = "#ffffffa0";
    if (value > 0) pen.fillText(`${Number(value.toPrecision(3))} ${unit}`, 0, yOf(value) + 4, labelWidth - 4);
  }
}

function roundUp(value: number): number {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 2, 4, 6, 8].find((step) => step * decade >= value) ?? 10);
}
