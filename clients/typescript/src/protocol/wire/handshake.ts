import { malformed } from "../../common/errors.js";
import { attempt, toText } from "../../common/util.js";
import { isWhole } from "../../schema/schema.js";
import { MAX_FRAME } from "./wire.js";

export const MAX_REGION_STATUS_BYTES = 8 << 10;

/** Tells a client where it is in a world of several servers, and where it may soon be. */
export interface RegionStatus {
  ticket: string;
  room: string;
  servers: string[] | null;
  toward?: string;
  crossing?: number;
  stalled?: boolean;
  left?: boolean;
}

/** A room or a server that makes no sense only fails to be dialled. */
export function readRegionStatus(message: Uint8Array): RegionStatus {
  const regionStatus: RegionStatus | undefined = attempt(() => JSON.parse(toText(message)));
  return regionStatus && isWhole(regionStatus.crossing ?? 0, 0, MAX_FRAME)
    ? regionStatus
    : malformed("a notice is malformed");
}
