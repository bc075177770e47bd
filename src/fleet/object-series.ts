// The series behind a team's own alerts and panels. The leader works them out at each scrape.

import type { Assessment } from "../model/reading.ts";
import type { ScaledJob } from "../model/scaled-job.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import { isShort } from "../policy/capacity.ts";
import { asksOf, settled } from "../policy/object/demand.ts";
import { isExplainedBy, outagesOf, type Outage } from "../policy/outages.ts";
import { OBJECT_METRICS } from "../telemetry/catalogue.ts";
import type { Family, Series } from "../telemetry/series.ts";
import type { Fleet } from "./fleet.ts";
import type { JobFleet } from "./job-fleet.ts";

type Fleets = { fleet: Fleet; jobFleet: Pick<JobFleet, "of"> };

/** The pass over the objects runs as the first family is rendered, a little at a time. The others use what it found. */
export function objectFamilies(
  { fleet, jobFleet }: Fleets,
  objects: readonly ScaledObject[],
  scaledJobs: readonly ScaledJob[],
): Family[] {
  const values: Series[] = [];
  const thresholds: Series[] = [];
  const troubled: { labels: string[]; problems: string[]; triggers: Assessment["triggers"] }[] = [];
  const asking: { namespace: string; triggers: Assessment["triggers"] }[] = [];
  let outages = new Map<string, Outage>();

  function note(
    kind: string,
    { namespace, name, status }: ScaledObject | ScaledJob,
    assessment: Assessment | undefined,
    more: Record<string, boolean>,
  ): void {
    const is = (type: string): boolean => conditionOf(status, type)?.status === "True";
    const { triggers = [] } = assessment ?? {};
    const found = { failing: !is("Ready"), fallback: is("Fallback"), held: is("Held"), ...more };
    const problems = Object.entries(found).flatMap(([problem, isSo]) => (isSo ? problem : []));
    asking.push({ namespace, triggers });
    if (problems.length > 0) troubled.push({ labels: [namespace, name, kind], problems, triggers });
  }

  function* replicas(): Iterable<Series> {
    for (const object of objects) {
      const facts = fleet.readFacts(object.key);
      if (facts?.target.phase !== "found") {
        note("ScaledObject", object, facts?.assessment, {});
        continue;
      }
      const { target } = facts.target;
      const labels = [object.namespace, object.name, object.target.name];
      const asks = asksOf(facts, settled(target));
      const wanted = Math.max(...asks.map((ask) => ask.replicas ?? -1));
      for (const { name, value, target: threshold } of asks) {
        if (value !== undefined) values.push([[...labels, name], value]);
        thresholds.push([[...labels, name], threshold]);
      }
      const { maxReplicas } = facts.assessment.plan;
      note("ScaledObject", object, facts.assessment, {
        maximum: target.replicas >= maxReplicas && wanted > maxReplicas,
        capacity: isShort(target),
      });
      if (wanted >= 0) yield [[...labels, "wanted"], wanted];
      yield [[...labels, "set"], target.replicas];
      yield [[...labels, "ready"], target.readyReplicas];
    }
    for (const object of scaledJobs) note("ScaledJob", object, jobFleet.of(object.key), {});
    outages = outagesOf(asking);
  }

  function* problems(): Iterable<Series> {
    for (const { labels, problems, triggers } of troubled)
      for (const problem of problems)
        if (!(["failing", "fallback"].includes(problem) && isExplainedBy(outages, triggers)))
          yield [[...labels, problem], 1];
  }

  function* sourcesDown(): Iterable<Series> {
    for (const [origin, { namespace, objects }] of outages) yield [[namespace, origin], objects];
  }

  return [
    [OBJECT_METRICS.replicas, replicas()],
    [OBJECT_METRICS.value, values],
    [OBJECT_METRICS.threshold, thresholds],
    [OBJECT_METRICS.problem, problems()],
    [OBJECT_METRICS.sourceDown, sourcesDown()],
  ];
}
