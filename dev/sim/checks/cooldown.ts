import {
  entriesIn,
  stateAt,
  type AppHistory,
  type Change,
  type History,
  type Intent,
  type Reading,
} from "../history.ts";
import { hasFormula, seriesOf } from "../story/manifests.ts";
import type { Spec } from "../story/story.ts";
import { timeOf } from "../story/words.ts";
import { believedSince, BLINDING, DELAYING, isQuiet, PROMPT_MS, skewIn } from "./allowances.ts";
import { freshReadings, isCronOpen } from "./asks.ts";

/** Why the workload may not go to its idle count yet, under any of these manifests. */
export function whyNotAtRest(
  history: History,
  past: AppHistory,
  intents: Intent[],
  change: Change,
): string | undefined {
  const objections = intents.map(({ spec }) => objectionTo(history, past, spec, change));
  return objections.includes(undefined) ? undefined : objections[0];
}

function objectionTo(history: History, past: AppHistory, spec: Spec, change: Change): string | undefined {
  const { at, to, replica } = change;
  const decidedAt = believedSince(history, DELAYING, at);
  const activation = spec.activation ?? 0;
  // The HPA makes the descent to an idle count, long after upbeat has allowed it.
  if (to === 0)
    for (const series of seriesOf(spec)) {
      const fresh = freshReadings(past, spec, series, decidedAt, at);
      const isIdle = fresh.some(({ quality, value }) => quality === "whole" && value <= activation);
      if (!isIdle) return `no whole reading of ${series} says that it is idle`;
    }

  // A new ScaledObject knows of no earlier activity, and starts with a whole cooldown.
  const madeAt =
    past.intents.findLast((one, index) => one.at <= at && past.intents[index - 1]?.exists === false)?.at ?? 0;
  // What another replica has read may be lost with it, or never reach the leader.
  const isKnown = (one: Reading): boolean =>
    isQuiet(
      history,
      one.replica === replica ? BLINDING : [...BLINDING, "crash", "roll", "cut"],
      one.askedAt,
      one.at + PROMPT_MS,
    ) && entriesIn(past.intents, one.askedAt - PROMPT_MS, one.at + PROMPT_MS).length === 0;
  const lists = seriesOf(spec).map((series) => entriesIn(past.readings[series], madeAt, decidedAt));
  const isActive = (one: Reading): boolean =>
    one.quality !== "failed" &&
    one.value > activation &&
    (!hasFormula(spec) || isQuiet(history, ["source"], one.askedAt, one.at, past.name));
  const times = lists.map(
    (list) => list.findLast((one) => isActive(one) && isKnown(one))?.askedAt ?? -Infinity,
  );
  const cronEnd = Math.min(decidedAt, (spec.cron?.end ?? 0) * 60_000) - 1;
  if (
    isCronOpen(spec, cronEnd - PROMPT_MS) &&
    cronEnd > madeAt + PROMPT_MS &&
    isQuiet(history, [...DELAYING, "skew"], cronEnd - PROMPT_MS, cronEnd)
  )
    times.push(cronEnd);
  const wasFoundAtRest = to > 0 && stateAt(past.scales, madeAt).count <= to;
  const activeAt = Math.max(wasFoundAtRest ? -Infinity : madeAt, ...times);
  if (activeAt === -Infinity) return undefined;

  // Doubt that begins after the cooldown's end, or that no leader could note, takes nothing from it.
  const isWatched = isQuiet(history, [...DELAYING, "cut"], activeAt, at);
  const doubtMs = isWatched
    ? Math.max(...lists.map((list) => doubtIn(list.filter((one) => one.at > activeAt))))
    : 0;
  const idleMs = at - activeAt - doubtMs + skewIn(history, activeAt, at) + PROMPT_MS;
  const cooldownMs =
    1000 * Math.min(spec.cooldown, ...entriesIn(past.intents, activeAt, at).map((one) => one.spec.cooldown));
  if (idleMs >= cooldownMs) return undefined;
  const doubt = doubtMs > 0 ? `, and for ${Math.round(doubtMs / 1000)} s since then nobody knew` : "";
  return `it was active or new at ${timeOf(activeAt)}${doubt}, and its cooldown is ${spec.cooldown} s`;
}

/** The time from each reading that is not whole to the start of the next that is. */
function doubtIn(readings: readonly Reading[]): number {
  let [total, since] = [0, Infinity];
  for (const { at, askedAt, quality } of readings) {
    if (quality !== "whole") since = Math.min(since, at);
    else [total, since] = [total + Math.max(0, askedAt - since), Infinity];
  }
  return total;
}
