import { DAY_MS } from "../../lang/cron/expression.ts";
import { labelOf } from "../../model/plan.ts";
import { gapIsZero } from "../tracks.ts";
import type { Scenario } from "../types.ts";
import { partsOf } from "./choices.ts";

/** Two to choose on, and one to test on. */
export const LEAST_DAYS = 3;
/** Of either part. A time whose load is unknown shows no shortage, and so would flatter any setting. */
const MOST_UNKNOWN = 0.25;

/** Why this history cannot be searched, if so. */
export function obstacleToTuning({ plan, span, series, doubts, settings }: Scenario): string | undefined {
  const days = (span.to - span.from) / DAY_MS;
  if (days < LEAST_DAYS)
    return `its history covers ${Math.floor(days * 10) / 10} days, and tuning needs ${LEAST_DAYS}; give an earlier --from, or wait for more data`;
  const cut = Math.floor((partsOf(span)[1].from - span.from) / span.stepMs);
  for (const trigger of plan.triggers) {
    const [marks, fails] = [doubts?.get(trigger.index), !gapIsZero(trigger, settings)];
    const unknown = series
      .get(trigger.index)
      ?.map((value, at) => Number(Boolean(marks?.[at]) || (fails && Number.isNaN(value))));
    for (const [name, part = []] of Object.entries({
      earlier: unknown?.subarray(0, cut),
      later: unknown?.subarray(cut),
    })) {
      const share = part.filter(Boolean).length / part.length;
      if (share > MOST_UNKNOWN)
        return `${labelOf(trigger)} has missing or partial data for ${Math.round(share * 100)}% of the ${name} days; choose whole days with --from and --to or, if no data means 0, give --gaps empty`;
    }
  }
  const hasLoad = [...series.values()].some((values) => values.some((value) => value > 0));
  return hasLoad
    ? undefined
    : "its history shows no load to tune for; check the query, or give another --from";
}
