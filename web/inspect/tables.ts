import { byId, make, say, update } from "../shared/page.ts";
import { type Bill, type Client, colourOf, type Reading } from "./reading.ts";

const maxClientRows = 500;

const whole = (value: number) => Math.round(value).toLocaleString("en");

const rate = (bytes: number) => (bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB/s` : `${(bytes / 1e6).toFixed(1)} MB/s`);

const cells = (...contents: (Node | string)[]) => contents.map((content) => make("td", "", content));

function painted(className: string, colour: string): HTMLElement {
  const element = make("span", className);
  element.style.background = colour;
  return element;
}

export function showSummary({ tick, tickRate, faults, types = [], clients = [] }: Reading): void {
  const entities = types.reduce((sum, type) => sum + type.count, 0);
  const parts = [`tick ${whole(tick)} at ${tickRate} Hz`, `${whole(entities)} entities`, `${clients.length} connected`];
  if (faults > 0) parts.push(`${whole(faults)} values could not be sent as they were`);
  say("summary", parts.join(" · "));

  const legend = types.map(({ name, count, placed, dots = [] }, type) => {
    const item = make("button", "", painted("swatch", colourOf(type)), name, make("span", "faint", whole(count)));
    if (!placed) item.append(make("span", "faint", "not on the map"));
    // A type with no position cannot be clicked on the map, so its entry stands for its first entity.
    item.dataset.entity = dots[0]?.id ?? "";
    return make("li", "", item);
  });
  update(byId("legend", HTMLElement), legend);
}

/** Rates are over the time since the earlier reading. */
export function showClients(now: Reading, earlier: Reading, selected: string): void {
  const seconds = (now.tick - earlier.tick) / now.tickRate;
  const sentBefore = new Map(earlier.clients?.map((client) => [client.id, client.bytesSent]));
  const rowOf = (client: Client) => {
    const bytes = client.bytesSent - (sentBefore.get(client.id) ?? 0);
    const row = make("tr", client.id === selected ? "selected" : "");
    row.dataset.client = client.id;
    // A world's numbers are long, and differ at the end.
    const number = client.id.length > 6 ? `…${client.id.slice(-4)}` : client.id;
    const button = make("button", "", client.name, make("span", "faint", ` #${number}`));
    Object.assign(button, { title: client.id, ariaPressed: String(client.id === selected) });
    row.append(
      make("td", "name", button),
      ...cells(client.away ? "away" : `${whole(client.roundTripMillis)} ms`, `${(100 * client.loss).toFixed(1)}%`),
      ...cells(seconds > 0 ? (bytes / seconds / 1000).toFixed(2) : "", rate(client.budget), whole(client.inView)),
      ...cells(whole(client.held)),
    );
    return row;
  };
  update(byId("clients", HTMLElement), (now.clients ?? []).slice(0, maxClientRows).map(rowOf));
}

export function showMisprediction(client: Client | undefined): void {
  const last = client?.misprediction;
  byId("misprediction", HTMLElement).className = last ? "" : "faint";
  if (!last) {
    say("misprediction", "No correction has been reported.");
    return;
  }
  const values = `${last.field} was predicted as ${last.predicted}, and was ${last.actual}`;
  const cause = last.guessed ? "The server had guessed an input." : "No input was guessed.";
  say("misprediction", `Corrections: ${whole(client.corrections)}. In tick ${whole(last.tick)}, ${values}. ${cause}`);
}

export function showBill(now: Bill | undefined, earlier: Bill | undefined): void {
  const table = byId("bytes", HTMLElement);
  if (!now || !earlier || now.seconds <= earlier.seconds) {
    table.replaceChildren(make("tr", "faint", ...cells(now ? "Measuring…" : "No client is being measured.")));
    return;
  }
  const seconds = now.seconds - earlier.seconds;
  const total = now.bytes - earlier.bytes;
  const rowOf = (className: string, label: string, bytes: number, colour: string, note = "") => {
    const bar = painted("bar", colour);
    bar.style.width = `${(100 * bytes) / Math.max(total, 1)}%`;
    return make(
      "tr",
      className,
      ...cells(make("span", "", label, make("span", "faint", note)), bar, whole(bytes / seconds)),
    );
  };

  const rows: HTMLElement[] = [];
  let rest = total;
  for (const [i, type] of (now.types ?? []).entries()) {
    const before = earlier.types?.[i];
    const records = type.records - (before?.records ?? 0);
    if (records === 0) continue;
    const fields = (type.fields ?? []).map((f, j) => ({ ...f, bytes: f.bytes - (before?.fields?.[j]?.bytes ?? 0) }));
    const bytes = fields.reduce((sum, field) => sum + field.bytes, 0);
    rest -= bytes;
    rows.push(rowOf("type", type.name, bytes, colourOf(i), ` ${whole(records / seconds)} updates`));
    for (const field of fields.filter((f) => f.bytes > 0)) {
      rows.push(rowOf("field", field.name, field.bytes, colourOf(i)));
    }
  }
  table.replaceChildren(...rows, rowOf("type", "Headers, flags, messages", Math.max(rest, 0), "#a3b0c4"));
}

export function showAnswer({ answer }: Reading): void {
  byId("answer", HTMLElement).className = answer ? (answer.seen ? "yes" : "no") : "faint";
  say("verdict", answer ? `${answer.seen ? "Sees" : "Does not see"} this ${answer.type || "entity"}.` : "");
  say("because", answer?.because ?? "Select a client, then click an entity on the map or type its id.");
}
