import "./style.css";
import { drawChart } from "../shared/chart.ts";
import { byId, messageOf, say, sleep, update } from "../shared/page.ts";
import { WorldMap } from "./map.ts";
import type { Reading, Selection } from "./reading.ts";
import { showPlace } from "./regions.ts";
import { showAnswer, showBill, showClients, showMisprediction, showSummary } from "./tables.ts";

const pollMs = 200;
const rateReadings = 15;
const chartTicks = 200;
/** The server itself gives up on a reading after three seconds. */
const timeoutMs = 4000;

const digitsOf = (text: string | null) => (text ?? "").replace(/\D/g, "").slice(0, 19);
// A link from another region brings its selection along.
const linked = new URLSearchParams(location.hash.slice(1));
const selection: Selection = { client: digitsOf(linked.get("client")), entity: "" };
let clientName = "";
let readAt: Date | undefined;
const entityBox = byId("entity", HTMLInputElement);
const map = new WorldMap(byId("map", HTMLCanvasElement), selection, pickEntity);

/** The last few seconds of readings, with the client that each was about. */
let recent: { reading: Reading; client: string }[] = [];

function pickEntity(id: string): void {
  selection.entity = entityBox.value = id;
}

pickEntity(digitsOf(linked.get("entity")));
entityBox.oninput = () => pickEntity(digitsOf(entityBox.value));
addEventListener("click", ({ target }) => {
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

function showFault(text: string): void {
  document.body.classList.toggle("stale", text !== "");
  update(byId("fault", HTMLElement), text ? [text] : []);
}

async function refresh(): Promise<void> {
  const asked = { ...selection };
  const query = new URLSearchParams({ part: "reading", ...asked });
  const response = await fetch(`?${query}`, { signal: AbortSignal.timeout(timeoutMs) });
  if (!response.ok) throw new Error(await response.text());
  const reading: Reading = await response.json();
  if (reading.bill?.seconds === 0) recent = []; // its sums have started afresh
  recent = [...recent.slice(-rateReadings), { reading, client: asked.client }];
  selection.client ||= reading.clients?.at(-1)?.id ?? "";
  const selected = reading.clients?.find((client) => client.id === selection.client);
  clientName = selected?.name ?? clientName;
  readAt = new Date();
  showFault("");
  showSummary(reading);
  showPlace(reading, selection, clientName);
  showClients(reading, recent[0]?.reading ?? reading, selection.client);
  showMisprediction(selected);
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
    const shown = readAt ? ` These figures are from ${readAt.toLocaleTimeString("en-GB")}.` : "";
    showFault(`The server does not answer (${messageOf(error).trim()}).${shown}`);
  }
  await sleep(pollMs);
}
