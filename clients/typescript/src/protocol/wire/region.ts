import { malformed } from "../../common/errors.js";
import { attempt, toText } from "../../common/util.js";
import { isWhole } from "../../schema/schema.js";
import { MAX_FRAME } from "./wire.js";

/** Tells a client where it is in a world of several servers, and where it may soon be. */
export interface RegionStatus {
  ticket: string;
  room: string;
  servers: string[] | null;
  toward?: string;
  crossing?: number;
  stalled?: boolean;
  /** Whether this session follows on from the last, which the player left as agreed. */
  seamless?: boolean;
  left?: boolean;
}

/** The room and the servers need no check: a bad one only fails to be dialled. */
export function readRegionStatus(message: Uint8Array): RegionStatus {
  const status: RegionStatus | undefined = attempt(() => JSON.parse(toText(message)));
  return status && isWhole(status.crossing ?? 0, 0, MAX_FRAME) ? status : malformed("a region status is malformed");
}
