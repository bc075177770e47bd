import {
  entriesIn,
  statesIn,
  type AppHistory,
  type Change,
  type History,
  type Sync,
  type Violation,
} from "../history.ts";
import { ANY, BLINDING, isPolled, isQuiet, PROMPT_MS } from "./allowances.ts";

const SCALED = /^Scaled \S+ \S+ from (\d+) to (\d+): (.*)$/s;
/** An Event waits for its author's account, and then for its turn. */
const EVENT_MS = 10_000;

/** The reason on record for a change is the one that its author had. Only a fault, or polling, may keep upbeat from knowing it. */
export function* checkReasons(history: History, past: AppHistory): Iterable<Violation> {
  for (const { at, reason, note } of past.events) {
    const [, from, to, why = ""] = SCALED.exec(note) ?? [];
    // Changes that come close together share an Event.
    const [change, ...others] = entriesIn(past.changes, at - EVENT_MS, at);
    if (!change || others.length > 0 || `${change.from} ${change.to}` !== `${from} ${to}`) continue;
    // Two may have set the same count, and the HPA's write may be slow.
    if (
      !change.sync &&
      statesIn(past.syncs, change.at - PROMPT_MS, at).some(
        ({ count, desired }) => count === change.from && desired === change.to,
      )
    )
      continue;
    if (change.sync && change.sync.count !== change.from) continue;
    if (
      !isQuiet(history, BLINDING, change.at, at) ||
      entriesIn(past.intents, change.at - 10_000 - PROMPT_MS, at).length > 0
    )
      continue;
    const canKnow = !isPolled(history, past) && isQuiet(history, ANY, change.at, at, past.name);
    const unknown = canKnow && why.includes("has not seen") ? "every replica was on the stream" : undefined;
    // The HPA may decide on the same count again before upbeat has copied it from a ScaleProxy.
    const syncs = change.sync ? entriesIn(past.syncs, change.sync.at - 1, change.at) : [];
    const objections = syncs
      .filter(({ desired }) => desired === change.to)
      .map((sync) => wrongGrounds(sync, why, isPolled(history, past)));
    const truth =
      wrongAuthor(change, reason) ?? unknown ?? (objections.includes(undefined) ? undefined : objections[0]);
    if (truth) yield { at, rule: "reason", message: `an Event says "${reason}: ${note}", but ${truth}` };
  }
}

function wrongAuthor({ by, replica }: Change, reason: string): string | undefined {
  const named = reason === "ScaledByHPA" ? "hpa" : reason === "ScaledByOthers" ? "user" : "upbeat";
  return named === (replica ? "upbeat" : by)
    ? undefined
    : `it was ${{ hpa: "the HPA", user: "a user", upbeat: "upbeat" }[by]}`;
}

function wrongGrounds(
  { recommended, stabilized = 0, desired, limit, rules }: Sync,
  why: string,
  polled: boolean,
): string | undefined {
  const [, asked, limited] = /asks for (\d+)(?:, limited by its ([^;]+))?/.exec(why) ?? [];
  // A note that rests on upbeat's own value, or on polled pods, claims only that this value fits the step.
  if (asked === undefined || ((polled || why.includes("as last queried")) && Number(asked) === desired))
    return undefined;
  if (recommended === undefined) return "the HPA moved it to a bound";
  if (Number(asked) !== recommended) return `the HPA's metrics asked for ${recommended}`;
  // Several limits may apply to one step, and any of them will do.
  const limits = [
    limit === "ScaleUpLimit" && "scale-up policy",
    limit === "ScaleDownLimit" && "scale-down policy",
    desired === rules.maxReplicas && Math.max(recommended, stabilized) > desired && "maximum",
    desired === rules.minReplicas && recommended < desired && "minimum",
    stabilized !== recommended && `scale-${recommended > stabilized ? "up" : "down"} stabilization window`,
  ].filter(Boolean);
  // upbeat names no limit where it has not heard which one it was.
  return limited === undefined || limits.includes(limited)
    ? undefined
    : `the HPA was limited by ${limits.join(" and ") || "nothing"}`;
}
