import { damaged } from "../errors.js";
import { MAX_FRAME } from "../link/letter.js";
import { isWhole } from "../schema/schema.js";
import { attempt, toText } from "../util.js";

export const MAX_NOTICE_BYTES = 8 << 10;

/** Tells a client where it is in a world of several servers, and where it may soon be. */
export interface Notice {
  ticket: string;
  room: string;
  servers: string[] | null;
  toward?: string;
  crossing?: number;
  stalled?: boolean;
  left?: boolean;
}

/** A room or a server that makes no sense only fails to be dialled. */
export function readNotice(parcel: Uint8Array): Notice {
  const notice: Notice | undefined = attempt(() => JSON.parse(toText(parcel)));
  return notice && isWhole(notice.crossing ?? 0, 0, MAX_FRAME) ? notice : damaged("a notice is malformed");
}
