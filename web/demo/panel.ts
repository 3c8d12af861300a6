import { drawChart } from "../shared/chart.ts";
import { byId, make, say } from "../shared/page.ts";
import type { Network } from "./line.ts";
import type { Meter, Player, Settings } from "./rules.ts";

const chartPoints = 50;
const rankedPlayers = 8;
const smoothings = ["snap", "interpolate", "extrapolate"] as const;

const input = (id: string) => byId(id, HTMLInputElement);
const kilobytes = (bytes: number) => `${(bytes / 1000).toFixed(bytes < 10_000 ? 2 : 1)} kB/s`;

export interface Choices {
  /** What the server acts on. */
  settings: Settings;
  network: Network;
  smoothing: (typeof smoothings)[number];
  prediction: boolean;
  truth: boolean;
  radius: boolean;
}

/** Reads a slider, and writes its value beside it. */
function slider(id: string, show: (value: number) => string): number {
  const { valueAsNumber, nextElementSibling } = input(id);
  nextElementSibling?.replaceChildren(show(valueAsNumber));
  return valueAsNumber;
}

export function readChoices(): Choices {
  const unlimited = Number(input("budget").max);
  const smoothing = new FormData(byId("panel", HTMLFormElement)).get("smoothing");
  return {
    settings: {
      Name: input("name").value.slice(0, input("name").maxLength),
      Budget: slider("budget", (bytes) => (bytes === unlimited ? "no limit" : kilobytes(bytes))) % unlimited,
      ToleranceCm: slider("tolerance", (cm) => (cm ? `${cm} cm` : "exact")),
      SkipLagCompensation: !input("compensation").checked,
    },
    network: {
      latencyMs: slider("latency", (ms) => `+${ms} ms`),
      jitterMs: slider("jitter", (ms) => `±${ms} ms`),
      lossPercent: slider("loss", (percent) => `${percent}%`),
    },
    smoothing: smoothings.find((name) => name === smoothing) ?? "extrapolate",
    prediction: input("prediction").checked,
    truth: input("truth").checked,
    radius: input("radius").checked,
  };
}

/** The panel starts folded where it would cover the game. */
export function foldPanel(): void {
  const button = byId("fold", HTMLButtonElement);
  button.ariaExpanded = String(!matchMedia("(max-width: 800px), (max-height: 540px)").matches);
  button.onclick = () => {
    button.ariaExpanded = String(button.ariaExpanded !== "true");
  };
}

let meters: Meter[] = [];

/** A client that is being limited gets less than the plain scheme sends, so the ratio would be no saving. */
export function showMeter(meter: Meter): void {
  meters = [...meters.slice(1 - chartPoints), { ...meter }];
  const recent = meters.slice(-3);
  const mean = (key: "Ours" | "Plain") => recent.reduce((sum, m) => sum + m[key], 0) / recent.length;
  say("ours", kilobytes(mean("Ours")));
  say("plain", kilobytes(mean("Plain")));
  const { Rate, Limited: limited, ByBudget } = recent.findLast((m) => m.Limited) ?? meter;
  const cause = ByBudget ? "your budget" : limited ? "as the link seems slow" : "the link's estimate";
  say("ratio", limited ? "limited" : `1 : ${(mean("Plain") / Math.max(mean("Ours"), 1)).toFixed(0)}`);
  say("rate", `${limited ? "Limited" : "Up"} to ${kilobytes(Rate)}, ${cause}`);
  byId("meter", HTMLElement).classList.toggle("limited", limited);
  const series = [
    { colour: "#ffa67a", values: meters.map((m) => m.Plain / 1000) },
    { colour: "#5eead4", values: meters.map((m) => m.Ours / 1000) },
  ];
  drawChart(byId("chart", HTMLCanvasElement), series, chartPoints, "kB/s");
}

export function showRanking(players: Player[], own: Player | undefined): void {
  const ranked = players.toSorted((a, b) => b.Score - a.Score).filter((p, i) => i < rankedPlayers || p === own);
  const rowOf = (p: Player) => make("li", p === own ? "own" : "", make("span", "", p.Name), String(p.Score));
  byId("ranking", HTMLElement).replaceChildren(...ranked.map(rowOf));
}
