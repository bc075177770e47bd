import { entriesIn, stateAt, statesIn, type AppHistory, type History, type Violation } from "../history.ts";
import { CALM_SECONDS } from "../story/story.ts";
import { timeOf } from "../story/words.ts";
import { ANY, countLagMs, intentsFor, isQuiet, PROMPT_MS } from "./allowances.ts";
import { ceilingOf, floorOf, isCronOpen, isScaled, lastingLoad, pollMs, restOf } from "./asks.ts";

const GRID_MS = 5000;

/** While there is no fault, a pause or a minimum is met at once, and activity wakes a workload within a poll. */
export function* checkPromptness(history: History, past: AppHistory): Iterable<Violation> {
  const { calmAt, syncSeconds } = history.story;
  for (let at = 0; at < (calmAt + CALM_SECONDS) * 1000; at += GRID_MS) {
    const [intent, { count }] = [stateAt(past.intents, at), stateAt(past.scales, at)];
    const { spec, pause } = intent;
    const isTimed = spec.cron !== undefined || intentsFor(history, past, at).some(({ window }) => window);
    const hasStood = (ms: number): boolean =>
      intent.at < at - ms &&
      statesIn(past.scales, at - ms, at).every((one) => one.count === count) &&
      entriesIn(past.hpaEnds, at - ms, at).length === 0 &&
      isQuiet(history, isTimed ? [...ANY, "skew"] : ANY, at - ms, at, past.name);
    const found = (rule: string, why: string): Violation => ({
      at,
      rule,
      message: `${past.name} stays at ${count}, though ${why}`,
    });
    // A count that someone sets may go unnoticed until the next poll of a kind that is not watched.
    const noticedMs = 2 * PROMPT_MS + countLagMs(history, past, at);
    if (intent.exists && typeof pause === "number" && count !== pause && hasStood(noticedMs))
      yield found("pause", `it is paused at ${pause}`);
    if (!isScaled(intent)) continue;
    if (count > ceilingOf(intent) && pause !== "in" && hasStood(noticedMs + 2.6 * syncSeconds * 1000))
      yield found("bounds", `its maximum is ${ceilingOf(intent)}`);
    if (count >= floorOf(intent) || pause === "out") continue;
    if (count < restOf(intent) && (intent.window ?? spec.idle === undefined) && hasStood(noticedMs))
      yield found("bounds", `its minimum is ${restOf(intent)}`);
    const lateMs = pollMs(spec, false) + PROMPT_MS;
    const isActive =
      lastingLoad(past, spec, at - lateMs, at) > (spec.activation ?? 0) ||
      (isCronOpen(spec, at - lateMs) && isCronOpen(spec, at));
    if (isActive && hasStood(Math.max(lateMs, noticedMs)))
      yield found("wake", `it has been active since ${timeOf(at - lateMs)}`);
  }
}

/** Steady load gives a steady count: it may overshoot and come back, but not turn three times. */
export function* checkSteadiness(history: History, past: AppHistory): Iterable<Violation> {
  const { changes, name } = past;
  const isRise = (index: number): boolean => (changes[index]?.to ?? 0) > (changes[index]?.from ?? 0);
  const turns = changes.filter((_, index) => index > 0 && isRise(index) !== isRise(index - 1));
  for (const [index, { at }] of turns.entries()) {
    const first = turns[index - 2];
    if (!first || past.app.spec.shape === "value") continue;
    const from = (changes[changes.indexOf(first) - 1]?.at ?? 0) - 1;
    const swings = entriesIn(changes, from, at);
    const { spec } = stateAt(past.intents, at);
    const readFrom = Math.max(1, from - pollMs(spec, true));
    const isSteady =
      Object.values(past.loads).every((list) =>
        statesIn(list, readFrom, at).every((load) => load.at < readFrom && !load.noise),
      ) &&
      statesIn(past.intents, from, at).length === 1 &&
      !swings.some(({ by }) => by === "user") &&
      !past.rollouts.some((one) => one.at <= at && one.until >= from) &&
      !(spec.cron && spec.cron.start * 60_000 <= at && spec.cron.end * 60_000 >= from) &&
      isQuiet(history, ["source"], from, at, name);
    if (isSteady)
      yield {
        at,
        rule: "steady",
        message: `under steady load, ${name} went ${[swings[0]?.from, ...swings.map(({ to }) => to)].join(", ")}`,
      };
  }
}

/** At the end of the calm, the count is what the load asks for, and an idle workload rests. */
export function* checkOutcome({ story }: History, past: AppHistory): Iterable<Violation> {
  const at = (story.calmAt + CALM_SECONDS) * 1000;
  const [intent, { count }] = [stateAt(past.intents, at), stateAt(past.scales, at)];
  const { spec } = intent;
  if (!isScaled(intent) || intent.pause) return;
  const load = lastingLoad(past, spec, at, at);
  const bounded = (asked: number): number => Math.min(ceilingOf(intent), Math.max(floorOf(intent), asked));
  const ratio = load / spec.threshold;
  let [least, most] = [
    Math.min(Math.ceil(ratio / 1.1 - 1e-9), Math.ceil(ratio)),
    Math.max(Math.floor(ratio / 0.9 + 1e-9), Math.ceil(ratio)),
  ].map(bounded) as [number, number];
  // A Value of half its target halves the count once in each scale-down window, and the calm has room for two.
  const shrunk = spec.shape === "value" ? Math.ceil(ceilingOf(intent) * ratio ** 2) : 0;
  if (spec.shape === "value")
    [least, most] = [
      ratio > 1.1 ? ceilingOf(intent) : floorOf(intent),
      ratio < 0.9 ? bounded(shrunk) : ceilingOf(intent),
    ];
  const rest = restOf(intent);
  // The descent to an idle count above zero is the HPA's too.
  if (load <= (spec.activation ?? 0) && rest < floorOf(intent))
    [least, most] = [rest, rest && Math.max(rest, shrunk)];
  if (spec.down?.selectPolicy === "Disabled" && most > 0) most = ceilingOf(intent);
  if (count >= least && count <= most) return;
  const wanted = least === most ? `${least}` : `${least} to ${most}`;
  yield {
    at,
    rule: "outcome",
    message: `long after the last fault, ${past.name} has ${count}, where a load of ${load} asks for ${wanted}`,
  };
}
