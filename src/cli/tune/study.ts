import { DAY_MS } from "../../lang/cron/expression.ts";
import { tune, type Choice, type Tuning } from "../../replay/tune/choices.ts";
import { PRESENT, type Workload } from "../../replay/tune/knobs.ts";
import { obstacleToTuning } from "../../replay/tune/obstacle.ts";
import type { Wish } from "../../replay/tune/verdict.ts";
import { capacitiesOf } from "../replay/capacity.ts";
import { fetchCases, type Case } from "../replay/history.ts";
import type { Subject } from "../replay/subject.ts";
import type { TuneFlags } from "./flags.ts";
import { proposalOf, type Proposal } from "./proposal.ts";

/** The first version of Kubernetes 1 that takes an HPA's own tolerance by default. */
export const TOLERANCE_SINCE = 35;

/** All that was found out about one object. */
export interface Study extends Case, Tuning {
  workload: Workload;
  /** The choice that the diff is for. Without one, the present settings should stay. */
  proposed: Choice | undefined;
  proposal: Proposal;
}

export const usesTolerance = ({ knobs }: Choice): boolean =>
  (knobs.upTolerance ?? knobs.downTolerance) !== undefined;

function notesOn(one: Case, { earlier, choices }: Tuning, flags: TuneFlags): string[] {
  const held = choices.filter(({ verdict }) => verdict === "holds");
  const scheduled = held.some(({ knobs }) => knobs.schedule);
  const notes = [
    flags.startup === 0 &&
      "Pods are taken to be of use at once. Give --startup, since their start causes most shortage.",
    flags.kubernetes === undefined &&
      held.some(usesTolerance) &&
      `A tolerance needs Kubernetes 1.${TOLERANCE_SINCE}. An older cluster drops it, and may then fall shorter than today. --kubernetes 1.${TOLERANCE_SINCE - 1} leaves it out.`,
    scheduled &&
      earlier.to - earlier.from < 14 * DAY_MS &&
      "The schedule rests on under two weeks of history, so it may miss what differs by the day of the week.",
  ];
  return [...one.notes, ...notes.filter((note) => note !== false)];
}

export async function study(
  subject: Subject,
  wishes: readonly Wish[],
  flags: TuneFlags,
  report: (share: number) => void,
): Promise<Study> {
  const [one] = (await fetchCases([subject], flags)) as [Case];
  const obstacle = obstacleToTuning(one.scenario);
  if (obstacle) throw new Error(`${subject.label}: ${obstacle}`);
  const workload = { scenario: one.scenario, spec: subject.spec, timezone: flags.timezone };
  const capacities = capacitiesOf(one.scenario, flags.capacity);
  const tolerances = (flags.kubernetes ?? Infinity) >= TOLERANCE_SINCE;
  const tuning = tune(workload, { wishes, capacities, tolerances, schedule: flags.schedule }, report);
  // Nobody's bill rises unless they ask for it.
  const wanted = ({ name }: Wish): boolean => (flags.choice ? name === flags.choice : name !== "safer");
  const proposed = tuning.choices.find(({ verdict, wish }) => verdict === "holds" && wanted(wish));
  const proposal = proposalOf(subject, workload, proposed?.knobs ?? PRESENT);
  return { ...one, ...tuning, workload, proposed, proposal, notes: notesOn(one, tuning, flags) };
}
