import { HOUR_MS } from "../../lang/cron/expression.ts";
import { describePath } from "../../model/problem.ts";
import { thresholdsOf } from "../../replay/need.ts";
import type { Choice, Result } from "../../replay/tune/choices.ts";
import type { Part } from "../../replay/tune/days.ts";
import { editsOf } from "../../replay/tune/knobs.ts";
import { presentValuesOf } from "../../replay/tune/moves.ts";
import type { Figures } from "../../replay/tune/trials.ts";
import { MOST_STARTS, type Verdict } from "../../replay/tune/verdict.ts";
import { amount, changeIn } from "../replay/report.ts";
import { isoOf, spellDuration } from "../replay/times.ts";
import { proposalOf } from "./proposal.ts";
import { TOLERANCE_SINCE, usesTolerance, type Study } from "./study.ts";

const FAILURES: Record<Exclude<Verdict, "holds">, string> = {
  nothingFound: "the search found no such settings",
  noGain: "its gain did not hold on the later days",
  costsMore: "it cost more than that on the later days",
  fallsShort: "it fell shorter than the present settings on the later days",
  startsMore: `it started over ${MOST_STARTS} times as many pods`,
};

const FIGURES: [name: string, of: (figures: Figures) => number, spell: (value: number) => string][] = [
  ["Replica-hours", ({ cost }) => cost / HOUR_MS, amount],
  ["Replica-hours short", ({ missing }) => missing / HOUR_MS, amount],
  ["Short of the load", ({ shortMs }) => shortMs, spellDuration],
  ["Pods started", ({ starts }) => starts, amount],
];

export const heldChoices = ({ choices }: Study): Choice[] =>
  choices.filter(({ verdict }) => verdict === "holds");

export const titleOf = ({ subject, earlier, later }: Study): string =>
  `Tuning of ${subject.object.name}, ${isoOf(earlier.from)} to ${isoOf(later.to)}`;

export const methodOf = ({ earlier, later }: Study): string =>
  `Chosen on the first ${spellDuration(earlier.to - earlier.from)}. The figures are estimates, from the last ${spellDuration(later.to - later.from)}, which the search never saw.`;

/** A row for each setting that a choice changes. */
function settingRows({ workload }: Study, choices: readonly Choice[]): string[][] {
  const { plan, series } = workload.scenario;
  const present = presentValuesOf(workload.scenario);
  const row = (name: string, before: string, of: (choice: Choice) => string | undefined): string[][] =>
    choices.some(of) ? [[name, before, ...choices.map((choice) => of(choice) ?? "same")]] : [];
  const knob = (name: string, key: keyof typeof present, spell: (value: number) => string): string[][] =>
    row(name, spell(present[key]), ({ knobs: { [key]: value } }) =>
      value === undefined ? undefined : spell(value),
    );
  const seconds = (value: number): string => spellDuration(value * 1000);
  const percent = (value: number): string => `${amount(value * 100)}%`;
  return [
    ...row(
      "Threshold",
      [...thresholdsOf(plan, series).values()].join(", "),
      ({ knobs: { threshold } }) =>
        editsOf(workload, { threshold })
          .map(({ value }) => value)
          .join(", ") || undefined,
    ),
    ...knob("Minimum", "minimum", amount),
    ...knob("Cooldown", "cooldown", seconds),
    ...knob("Scale-down window", "downWindow", seconds),
    ...row("Scale-down policy", "none", ({ knobs }) =>
      knobs.downPolicies
        ?.map(
          ({ type, value, periodSeconds }) =>
            `${value}${type === "Pods" ? " pod" : "%"} in ${seconds(periodSeconds)}`,
        )
        .join(),
    ),
    ...knob(`Tolerance up (1.${TOLERANCE_SINCE}+)`, "upTolerance", percent),
    ...knob(`Tolerance down (1.${TOLERANCE_SINCE}+)`, "downTolerance", percent),
    ...row(
      "Scheduled windows",
      `${workload.scenario.schedules.flatMap(({ windows }) => windows).length}`,
      ({ knobs }) => knobs.schedule && `${knobs.schedule.floors.length} new`,
    ),
  ];
}

/** The present settings, and each choice that held. */
export function tableOf(study: Study): string[][] {
  const choices = heldChoices(study);
  const figures = FIGURES.map(([name, of, spell]) => {
    const before = of(study.present.later);
    const cells = choices.map(
      ({ later }) => spell(of(later)) + (before > 0 ? ` (${changeIn(before, of(later))})` : ""),
    );
    return [name, spell(before), ...cells];
  });
  return [
    ["", "present", ...choices.map(({ wish }) => wish.name)],
    ...figures,
    ...settingRows(study, choices),
  ];
}

/** Why each other choice is not shown, and what to do. */
export function adviceOf(study: Study): string[] {
  const { choices, proposed } = study;
  const failures = choices.flatMap(({ wish, verdict }) =>
    verdict === "holds" ? [] : `No choice for ${wish.name}: ${FAILURES[verdict]}.`,
  );
  const others = heldChoices(study).flatMap((choice) =>
    choice === proposed ? [] : `--choice ${choice.wish.name}`,
  );
  const advice = proposed ? `Proposed: ${proposed.wish.name}.` : "Keep the present settings.";
  return [
    ...failures,
    others.length > 0 ? `${advice} For another diff, give ${others.join(" or ")}.` : advice,
  ];
}

const jsonOfFigures = ({ cost, missing, shortMs, starts }: Figures): object => ({
  replicaHours: cost / HOUR_MS,
  replicaHoursShort: missing / HOUR_MS,
  secondsShort: shortMs / 1000,
  podsStarted: starts,
});

export function jsonOf(study: Study): object {
  const { subject, workload } = study;
  const times = ({ from, to }: Part): object => ({ from: isoOf(from), to: isoOf(to) });
  const figures = ({ earlier, later }: Result): object => ({
    earlier: jsonOfFigures(earlier),
    later: jsonOfFigures(later),
  });
  return {
    object: subject.object.name,
    earlier: times(study.earlier),
    later: times(study.later),
    notes: study.notes,
    present: figures(study.present),
    choices: study.choices.map((choice) => ({
      name: choice.wish.name,
      verdict: choice.verdict,
      ...figures(choice),
      needsKubernetes: usesTolerance(choice) ? `1.${TOLERANCE_SINCE}` : undefined,
      changes: editsOf(workload, choice.knobs).map(({ path, value }) => ({
        field: describePath(path),
        value,
      })),
      manifests: proposalOf(subject, workload, choice.knobs).manifests,
    })),
    proposed: study.proposed?.wish.name ?? null,
    manifests: study.proposal.manifests,
  };
}
