// How far upbeat may lag behind the truth. Each check says which faults it excuses, and why.

import { stateAt, statesIn, type AppHistory, type History, type Intent, type Trouble } from "../history.ts";

type Kinds = readonly Trouble["kind"][];

/** With no fault, upbeat knows of a change and acts on it within this time. */
export const PROMPT_MS = 3000;
/** After a fault: the Lease's 15 s, a retry's longest back-off of 15 s, and a query's timeout. */
export const RECOVERY_MS = 45_000;

/** These keep a replica from seeing the cluster as it is. */
export const BLINDING: Kinds = ["api", "freeze"];
/** These keep an edit from reaching the HPA or the count, too. */
export const DELAYING: Kinds = [...BLINDING, "crash", "roll", "hpaRefused", "hpaSlow"];
export const ANY: Kinds = [...DELAYING, "source", "cut", "hpaRestart"];

/** The faults of these kinds, and of this workload, that were on in a span or ended shortly before it. */
export function troublesIn(
  history: History,
  kinds: Kinds,
  from: number,
  to: number,
  app?: string,
): Trouble[] {
  return history.troubles.filter(
    (one) =>
      one.at <= to &&
      one.until + RECOVERY_MS >= from &&
      kinds.includes(one.kind) &&
      !(one.kind === "source" && one.app && one.app !== app),
  );
}

/** The start of a story counts as a fault, since no replica runs yet. */
export const isQuiet = (history: History, kinds: Kinds, from: number, to: number, app?: string): boolean =>
  from > 2 * PROMPT_MS && troublesIn(history, kinds, from, to, app).length === 0;

/** The earliest state of the cluster that may still be acted on at a time. */
export function believedSince(history: History, kinds: Kinds, at: number): number {
  const earliest = Math.min(...troublesIn(history, kinds, at - PROMPT_MS, at).map((one) => one.at));
  return earliest < at ? believedSince(history, kinds, earliest - 1) : at - PROMPT_MS;
}

/** All that the user may be taken to ask for, from one time to another. */
export function intentsFor(history: History, past: AppHistory, from: number, to = from): Intent[] {
  return intentsIn(past, believedSince(history, DELAYING, from), to, skewIn(history, from, to));
}

/** Each manifest of a span, with each window: one opens by a wall clock, and arrives by a watch of its own. */
export function intentsIn({ intents }: AppHistory, from: number, to: number, skewMs: number): Intent[] {
  const windows = new Set(statesIn(intents, from - skewMs, to + skewMs).map(({ window }) => window));
  return statesIn(intents, from, to).flatMap((one) => [...windows].map((window) => ({ ...one, window })));
}

/** The most by which two wall clocks differed in a span. */
export function skewIn(history: History, from: number, to: number): number {
  const skews = troublesIn(history, ["skew"], from, to).map((one) =>
    one.kind === "skew" ? one.by * 1000 : 0,
  );
  return Math.max(0, ...skews) - Math.min(0, ...skews);
}

/** Whether upbeat only polls the workload's count. */
export const isPolled = ({ story }: History, { app: { kind } }: AppHistory): boolean =>
  kind === "Pool" || (kind === "Rollout" && story.polled);

/** For how long a count that another has set may go unnoticed, beyond the usual. */
export const countLagMs = (history: History, past: AppHistory, at: number): number =>
  isPolled(history, past) ? stateAt(past.intents, at).spec.polling * 1000 : 0;
