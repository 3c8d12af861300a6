import "./style.css";
import { drawChart } from "../shared/chart.ts";
import { byId, messageOf, say, sleep } from "../shared/page.ts";
import { WorldMap } from "./map.ts";
import type { Reading, Selection } from "./reading.ts";
import { showAnswer, showBill, showClients, showMisprediction, showSummary } from "./tables.ts";

const pollMs = 200;
const rateReadings = 15;
const chartTicks = 200;

const selection: Selection = { client: "", entity: "" };
const entityBox = byId("entity", HTMLInputElement);
const map = new WorldMap(byId("map", HTMLCanvasElement), selection, pickEntity);

/** The last few seconds of readings, with the client that each was about. */
let recent: { reading: Reading; client: string }[] = [];

function pickEntity(id: string): void {
  selection.entity = entityBox.value = id;
}

entityBox.oninput = () => pickEntity(entityBox.value.replace(/\D/g, "").slice(0, 19));
// Rows are replaced several times a second, so a whole click would often miss.
addEventListener("pointerdown", ({ target }) => {
  const picked = target instanceof Element && target.closest<HTMLElement>("[data-client], [data-entity]");
  if (!picked) return;
  selection.client = picked.dataset.client ?? selection.client;
  pickEntity(picked.dataset.entity ?? selection.entity);
});

function showTimes({ times = [], tickRate }: Reading): void {
  const [totals, steps] = [times.map((t) => t.total), times.map((t) => t.step)];
  const mean = (values: number[]) => (values.reduce((a, b) => a + b, 0) / Math.max(values.length, 1)).toFixed(2);
  say("total", `all ${mean(totals)} ms of ${(1000 / tickRate).toFixed(0)}`);
  say("step", `game ${mean(steps)} ms`);
  const series = [
    { colour: "#5eead4", values: totals },
    { colour: "#ffa67a", values: steps },
  ];
  drawChart(byId("ticks", HTMLCanvasElement), series, chartTicks, "ms");
}

async function refresh(): Promise<void> {
  const asked = { ...selection };
  const response = await fetch(`?${new URLSearchParams({ part: "reading", ...asked })}`);
  if (!response.ok) throw new Error(await response.text());
  const reading: Reading = await response.json();
  if (reading.bill?.seconds === 0) recent = []; // its sums have started afresh
  recent = [...recent.slice(-rateReadings), { reading, client: asked.client }];
  if (!reading.clients?.some((client) => client.id === selection.client)) {
    selection.client = reading.clients?.at(-1)?.id ?? "";
  }
  showSummary(reading);
  showClients(reading, recent[0]?.reading ?? reading, selection.client);
  showMisprediction(reading.clients?.find((client) => client.id === selection.client));
  showBill(reading.bill, recent.find((r) => r.client === asked.client)?.reading.bill);
  showAnswer(reading);
  showTimes(reading);
  map.draw(reading);
}

for (;;) {
  try {
    if (document.hidden) recent = [];
    else await refresh();
  } catch (error) {
    recent = [];
    say("summary", `No reading: ${messageOf(error)}`);
  }
  await sleep(pollMs);
}
