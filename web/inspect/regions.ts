import { byId, make, update } from "../shared/page.ts";
import type { Reading, Selection } from "./reading.ts";

/** Leads to a region's inspector, with the same things selected. */
function linkTo({ place }: Reading, region: number, selection: Selection): HTMLElement {
  const link = make("a", "", `Region ${region}`);
  const url = place?.urls[region];
  if (url) link.setAttribute("href", `${url}#${new URLSearchParams({ ...selection })}`);
  if (region === place?.region) link.ariaCurrent = "page";
  return link;
}

/** Says which region this is, and where the selected client and entity are if they are not here. */
export function showPlace(reading: Reading, selection: Selection, clientName: string): void {
  const { place, clients = [] } = reading;
  const link = (region: number) => linkTo(reading, region, selection);
  const regions = place?.urls.flatMap((url, region) => (url || region === place.region ? [link(region)] : []));
  update(byId("regions", HTMLElement), regions ?? []);
  if (place) document.title = `Region ${place.region} · Afterimage inspector`;

  update(byId("keeper", HTMLElement), place?.entityIn === undefined ? [] : [link(place.entityIn), " keeps it."]);
  const gone = selection.client && !clients.some((client) => client.id === selection.client);
  const where =
    place?.clientIn === undefined ? [" is not here any more."] : [" has crossed to ", link(place.clientIn), "."];
  update(byId("gone", HTMLElement), gone ? [clientName || "The selected client", ...where] : []);
}
