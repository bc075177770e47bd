import { figure } from "../../model/text.ts";

/** One provider's answer to a read: a value for each object or series, or why there is none. */
export type Answer = { values: ReadonlyMap<string, number> } | { values?: undefined; problem: string };

export interface Verdict {
  /** `bothFail` changes nothing at the switch, so it is no difference. */
  verdict: "same" | "bothFail" | "differs";
  detail: string;
}

/** The adapter cuts its values to thousandths. */
const PRECISION = 0.001;

/**
 * Load moves between two reads, so each of upbeat's values need only lie within `tolerance` of the range that the
 * provider has given for it so far. The latest of `theirs` comes last.
 */
export function judge(ours: Answer, theirs: readonly Answer[], tolerance: number): Verdict {
  const latest = theirs.at(-1) ?? { problem: "it was not asked" };
  const differs = (detail: string): Verdict => ({ verdict: "differs", detail });
  if (!ours.values)
    return latest.values
      ? differs(`upbeat has no value: ${ours.problem}`)
      : { verdict: "bothFail", detail: ours.problem };
  if (!latest.values)
    return differs(`only upbeat has a value, so the count may change; the provider says: ${latest.problem}`);
  const lacking = [...latest.values.keys()].find((name) => !ours.values.has(name));
  if (lacking !== undefined) return differs(`upbeat has no value for ${lacking}`);
  for (const [name, value] of ours.values) {
    const now = latest.values.get(name);
    if (now === undefined) return differs(`only upbeat has a value for ${name}`);
    const seen = theirs.flatMap(({ values }) => values?.get(name) ?? []);
    const slack = Math.abs(value) * tolerance + PRECISION;
    if (value < Math.min(...seen) - slack || value > Math.max(...seen) + slack)
      return differs(`${name} is ${figure(value)} from upbeat, and ${figure(now)} from the provider`);
  }
  return { verdict: "same", detail: "" };
}
