import { error, type Problem } from "../../model/problem.ts";
import { SCALING_SCHEDULE, type SchedulePlan } from "../../model/schedule.ts";
import { scalingScheduleSpec } from "../../model/schemas/scaling-schedule.ts";
import { nextOpenings } from "../../lang/cron/calendar.ts";
import { valueAt } from "../../net/json.ts";
import { nearest } from "../../scalers/fields.ts";
import { changesForSchedule } from "../../spec/changes/index.ts";
import { MAX_NAMESPACE_WINDOWS, planSchedule, TOO_MANY_WINDOWS } from "../../spec/scaling-schedule.ts";
import { scheduleAdvice, type Selectable } from "../../policy/schedule/advice.ts";
import type { Judged } from "./judged.ts";
import { textAt, titleOf, type Manifest, type Place } from "./manifest.ts";
import { manifestSchema, readShape } from "./shape.ts";

/** Of each schedule. */
const LISTED_OPENINGS = 5;
const schema = manifestSchema(scalingScheduleSpec);

/** One opening of a window, by the window's own clocks. */
export interface ListedWindow extends Place {
  object: string;
  window: string;
  from: string;
  until: string;
  minReplicas: number | undefined;
  maxReplicas: number | undefined;
}

/** Undefined for a manifest that is not meant as a ScalingSchedule. */
export function judgeSchedule(manifest: Manifest, namespace: string): Judged | undefined {
  const { value } = manifest;
  const [apiVersion = "", kind = ""] = [textAt(value, "apiVersion"), textAt(value, "kind")];
  const ours = /^(upbeat|keda)\.sh\//.test(apiVersion);
  if (kind !== SCALING_SCHEDULE.kind) {
    const misspelt = ours && nearest(kind, [SCALING_SCHEDULE.kind]);
    return misspelt
      ? { manifest, problems: [error(["kind"], `is misspelt; did you mean ${misspelt}?`)] }
      : undefined;
  }
  // Other projects have a kind of this name.
  if (!ours && /\..*\//.test(apiVersion)) return undefined;
  const problems: Problem[] = [];
  if (apiVersion && apiVersion !== SCALING_SCHEDULE.apiVersion)
    problems.push(error(["apiVersion"], `must be ${SCALING_SCHEDULE.apiVersion}`));
  const { metadata, spec } = readShape(schema, value, problems) ?? {};
  if (!metadata || !spec) return { manifest, problems };
  const { plan, problems: found } = planSchedule(metadata.name ?? metadata.generateName ?? "", spec);
  const changes = manifest.stored && plan ? changesForSchedule(plan) : [];
  return { manifest, problems: [...problems, ...found, ...changes], schedule: plan && { namespace, plan } };
}

export function labelsOf({ value }: Manifest): Record<string, string> {
  return (valueAt(value, "metadata", "labels") ?? {}) as Record<string, string>;
}

/** Adds to each schedule's problems what shows only beside its namespace's objects and other schedules. */
export function adviseOnSchedules(all: readonly Judged[], wallMs: number): void {
  const byNamespace = new Map<string | undefined, Judged[]>();
  for (const { schedule } of all) if (schedule) byNamespace.set(schedule.namespace, []);
  for (const one of all) byNamespace.get((one.schedule ?? one.object)?.namespace)?.push(one);
  for (const members of byNamespace.values()) {
    const objects = members.flatMap(({ manifest, object, plan }): Selectable[] =>
      object ? [{ name: object.name, labels: labelsOf(manifest), plan }] : [],
    );
    const problemsOf = new Map<SchedulePlan, Problem[]>();
    let room = MAX_NAMESPACE_WINDOWS;
    for (const { schedule, problems } of members) {
      if (!schedule) continue;
      if (schedule.plan.windows.length > room) problems.push(TOO_MANY_WINDOWS);
      else {
        room -= schedule.plan.windows.length;
        problemsOf.set(schedule.plan, problems);
      }
    }
    for (const [plan, advice] of scheduleAdvice([...problemsOf.keys()], objects, wallMs))
      problemsOf.get(plan)?.push(...advice);
  }
}

export function listWindows(all: readonly Judged[], wallMs: number): ListedWindow[] {
  return all.flatMap(({ manifest, schedule }) =>
    nextOpenings(schedule?.plan.windows ?? [], wallMs, LISTED_OPENINGS).map(
      ({ index, window: { name, calendar, minReplicas, maxReplicas }, from, until }) => ({
        ...manifest.locate(["spec", "windows", index]),
        object: titleOf(manifest),
        window: name,
        from: calendar.local(from),
        until: calendar.local(until),
        minReplicas,
        maxReplicas,
      }),
    ),
  );
}
