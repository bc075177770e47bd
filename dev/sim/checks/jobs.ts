import { entriesIn, stateAt, statesIn, type History, type JobHistory, type Violation } from "../history.ts";
import { JOB_THRESHOLD } from "../story/manifests.ts";
import { CALM_SECONDS } from "../story/story.ts";
import { believedSince, DELAYING } from "./allowances.ts";

/** Jobs never pass their maximum, none at work is ended unasked, and work gets its Jobs. */
export function* checkJobs(
  history: History,
  { name, intents, starts, kills, loads }: JobHistory,
): Iterable<Violation> {
  const specsAt = (at: number): JobHistory["intents"] =>
    statesIn(intents, believedSince(history, DELAYING, at), at);
  for (const { at, unfinished } of starts) {
    const max = Math.max(...specsAt(at).map(({ spec }) => spec.max));
    if (unfinished > max)
      yield {
        at,
        rule: "jobs",
        message: `${name} has ${unfinished} unfinished Jobs, though its maximum is ${max}`,
      };
  }
  for (const { at, image } of kills)
    if (!specsAt(at).some(({ spec }) => spec.rollout === "immediate" && spec.image !== image))
      yield { at, rule: "work", message: `upbeat ended a Job of ${name} that was at work` };

  const { calmAt } = history.story;
  const at = (calmAt + CALM_SECONDS) * 1000;
  const [{ level }, { spec }] = [stateAt(loads.a, at), stateAt(intents, at)];
  const wanted = Math.min(spec.max, Math.ceil(level / JOB_THRESHOLD));
  // No Job works for longer than seven minutes.
  const lately = entriesIn(starts, calmAt * 1000 + 120_000, at).map(({ unfinished }) => unfinished);
  const most = Math.max(0, ...lately);
  if (wanted === 0 ? most > 0 : most < wanted)
    yield {
      at,
      rule: "outcome",
      message: `long after the last fault, ${name} has up to ${most} Jobs for a load of ${level}`,
    };
}
