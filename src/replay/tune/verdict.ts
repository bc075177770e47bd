import type { Figures } from "./trials.ts";

/** The least shortage within a multiple of the present cost or, without one, the least cost at the present shortage. */
export interface Wish {
  name: string;
  spend?: number | undefined;
}

export type Verdict = "holds" | "nothingFound" | "noGain" | "costsMore" | "fallsShort" | "startsMore";

/** As a multiple of the pods that the present settings start. */
export const MOST_STARTS = 1.5;
/** Smaller gains than these are within the error of a replay. */
const LEAST_SHORTAGE_GAIN = 0.1;
const LEAST_SAVING = 0.02;
/** A floor costs as much on a quiet day as on a busy one, so the cost is judged over all days, with this much room. */
const COST_ROOM = 1.04;
const SHORTAGE_ROOM = 1.1;
/** A shortage below this share of the cost is as good as none: 4 s a day for each replica. */
const NEGLIGIBLE = 5e-5;

type Parts = Record<"earlier" | "later", Figures>;

/** Whether the later days bear out what the search promised. */
export function verdictOn({ spend }: Wish, ours: Parts, present: Parts): Verdict {
  const [after, before] = [ours.later, present.later];
  if (
    after.starts > MOST_STARTS * before.starts ||
    ours.earlier.starts > MOST_STARTS * present.earlier.starts
  )
    return "startsMore";
  const noise = NEGLIGIBLE * before.cost;
  const saves = after.cost <= (1 - LEAST_SAVING) * before.cost && after.cost < before.cost;
  if (spend === undefined) {
    if (after.missing > SHORTAGE_ROOM * before.missing + noise) return "fallsShort";
    return saves ? "holds" : "noGain";
  }
  if (ours.earlier.cost + after.cost > COST_ROOM * spend * (present.earlier.cost + before.cost))
    return "costsMore";
  if (spend < 1) return saves ? "holds" : "noGain";
  return after.missing < (1 - LEAST_SHORTAGE_GAIN) * before.missing - noise ? "holds" : "noGain";
}
