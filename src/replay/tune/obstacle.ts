import { DAY_MS } from "../../lang/cron/expression.ts";
import type { Scenario } from "../types.ts";

/** Two to choose on, and one to test on. */
export const LEAST_DAYS = 3;

/** Why this history cannot be searched, if so. */
export function obstacleToTuning({ span, series }: Scenario): string | undefined {
  const days = (span.to - span.from) / DAY_MS;
  if (days < LEAST_DAYS)
    return `its history covers ${Math.floor(days * 10) / 10} days, and tuning needs ${LEAST_DAYS}; give an earlier --from, or wait for more data`;
  const hasLoad = [...series.values()].some((values) => values.some((value) => value > 0));
  return hasLoad
    ? undefined
    : "its history shows no load to tune for; check the query, or give another --from";
}
