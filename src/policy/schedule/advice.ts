// What is valid in a schedule, but unlikely to be what its author meant.

import type { Plan } from "../../model/plan.ts";
import type { ProblemCode } from "../../model/problem-codes.ts";
import { notice, type Problem } from "../../model/problem.ts";
import type { SchedulePlan, Window } from "../../model/schedule.ts";
import { nextOverlap } from "../../lang/cron/calendar.ts";
import { selects } from "./selector.ts";

export interface Selectable {
  name: string;
  labels: Readonly<Record<string, string>>;
  /** Absent for an invalid object. */
  plan: Pick<Plan, "minReplicas" | "maxReplicas"> | undefined;
}

type Own = NonNullable<Selectable["plan"]> & { name: string };
type Advice = [code: ProblemCode, field: string, message: string];

function ownBounds(objects: readonly Selectable[]): Own[] {
  return objects.flatMap(({ name, plan }) => (plan ? { ...plan, name } : []));
}

function aboutWindow(index: number, [code, field, message]: Advice): Problem {
  return notice(code, ["spec", "windows", index, field], message);
}

function againstObjects(window: Window, objects: readonly Own[]): Advice[] {
  const { minReplicas: min = 0, maxReplicas: max, rampUpMs, rampDownMs } = window;
  const about = (
    code: ProblemCode,
    field: string,
    holds: (own: Own) => boolean,
    say: (own: Own, who: string) => string,
  ): Advice[] => {
    const [first, ...more] = objects.filter(holds);
    const others = more.length > 0 ? ` and ${more.length} more` : "";
    return first ? [[code, field, say(first, `ScaledObject ${first.name}${others}`)]] : [];
  };
  if (max === undefined)
    return about(
      "schedule-minimum-cut",
      "minReplicas",
      (own) => min > own.maxReplicas,
      (own, who) =>
        `${min} is above the maximum of ${who} (${own.maxReplicas}), where the count stops; give the window a maxReplicas`,
    );
  return [
    ...about(
      "schedule-conflict",
      "maxReplicas",
      (own) => max < own.minReplicas,
      (own, who) =>
        `${max} is below the minimum of ${who} (${own.minReplicas}), and wins; raise it, or narrow the selector`,
    ),
    ...about(
      "schedule-without-ramp",
      "maxReplicas",
      (own) => max < own.maxReplicas && rampUpMs === 0,
      (own, who) =>
        `would cut ${who} from up to ${own.maxReplicas} replicas to ${max} at once as the window opens; add a rampUp`,
    ),
    ...about(
      "schedule-without-ramp",
      "maxReplicas",
      (own) => max > own.maxReplicas && rampDownMs === 0,
      (own, who) =>
        `would cut ${who} from up to ${max} replicas to ${own.maxReplicas} at once as the window ends; add a rampDown`,
    ),
  ];
}

/** `caps` says whether the window lowers the maximum of an object that both select. Two raised ones do not conflict. */
function againstWindow(window: Window, other: Window, who: string, caps: boolean, wallMs: number): Advice[] {
  const { maxReplicas: max = Infinity } = window;
  const { minReplicas: otherMin = 0, maxReplicas: otherMax } = other;
  if (otherMax === undefined ? otherMin <= max : !caps || otherMax <= max) return [];
  const at = nextOverlap(window.calendar, other.calendar, wallMs);
  if (at === undefined) return [];
  const effect =
    otherMax === undefined
      ? `holds down the minimum (${otherMin}) of ${who}`
      : `gives way to the higher maximum (${otherMax}) of ${who}`;
  return [
    [
      "schedule-conflict",
      "maxReplicas",
      `${effect}, from ${window.calendar.local(at)}; part the two, or align their bounds`,
    ],
  ];
}

/** What shows beside the ScaledObjects that the schedule's namespace has now. It is quick enough for admission. */
export function selectionAdvice(
  { selector, windows }: SchedulePlan,
  objects: readonly Selectable[],
): Problem[] {
  const selected = objects.filter(({ labels }) => selects(selector, labels));
  if (selected.length === 0) {
    const message = "matches no ScaledObject of its namespace; compare it with their metadata.labels";
    return [{ ...SELECTS_NOTHING, message }];
  }
  const owns = ownBounds(selected);
  return windows.flatMap((window, index) =>
    againstObjects(window, owns).map((one) => aboutWindow(index, one)),
  );
}

/** For the schedules of one namespace, beside its ScaledObjects. Paths start at each schedule's root. */
export function scheduleAdvice(
  schedules: readonly SchedulePlan[],
  objects: readonly Selectable[],
  wallMs: number,
): Map<SchedulePlan, Problem[]> {
  const selections = schedules.map((schedule) => ({
    schedule,
    selected: new Set(objects.filter(({ labels }) => selects(schedule.selector, labels))),
  }));
  const advice = selections.map(({ schedule, selected }): [SchedulePlan, Problem[]] => {
    const owns = ownBounds([...selected]);
    const neighbours = selections.flatMap((other) => {
      let highest = other.schedule === schedule ? 0 : -Infinity;
      for (const one of selected)
        if (other.selected.has(one)) highest = Math.max(highest, one.plan?.maxReplicas ?? 0);
      const suffix = other.schedule === schedule ? "" : ` of ScalingSchedule ${other.schedule.name}`;
      return highest < 0
        ? []
        : other.schedule.windows.map((window) => ({ window, who: `${window.name}${suffix}`, highest }));
    });
    const adviceOn = (window: Window): Advice[] => {
      if (!window.calendar.around(wallMs).next)
        return [["past-window", "until", "is in the past; remove the window"]];
      for (const { window: other, who, highest } of neighbours) {
        const conflict = againstWindow(window, other, who, (window.maxReplicas ?? 0) < highest, wallMs);
        if (conflict.length > 0) return [...againstObjects(window, owns), ...conflict];
      }
      return againstObjects(window, owns);
    };
    const problems = schedule.windows.flatMap((window, index) =>
      adviceOn(window).map((one) => aboutWindow(index, one)),
    );
    return [schedule, selected.size > 0 ? problems : [SELECTS_NOTHING, ...problems]];
  });
  return new Map(advice);
}

const SELECTS_NOTHING = notice(
  "schedule-selects-nothing",
  ["spec", "selector"],
  "matches no ScaledObject of its namespace that was checked; compare it with their metadata.labels, and check their files in the same run",
);
