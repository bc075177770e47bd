import { targetOf, type Hpa } from "../../model/hpa.ts";
import type { Installation, OverviewRow } from "../answers.ts";
import type { ExplainerParts } from "../parts.ts";
import type { Finding } from "../findings.ts";
import { ranked, type RowState } from "../row-states.ts";
import { visitAll } from "../slices.ts";
import { ageSeconds } from "../words.ts";
import { HPA_KIND } from "./answers.ts";
import { isAsleep, isFailing, leadingMetric, metricsOf, targetFigure } from "./metrics.ts";

/** Without rules, upbeat has no part in them. */
export function plainHpas({ hpas, rules }: Pick<ExplainerParts, "hpas" | "rules">): Hpa[] {
  return rules ? [...hpas.values()].filter(({ owner }) => owner === undefined) : [];
}

export function plainHpaRow(parts: ExplainerParts, hpa: Hpa): OverviewRow {
  const { namespace, name, content, lastScale, scalingActive } = hpa;
  const { minReplicas = 1, maxReplicas } = content.spec;
  const { replicas, readyReplicas } = parts.targets.countsOf(namespace, targetOf(hpa)) ?? {};
  const metrics = metricsOf(hpa, parts.rules);
  const leading = leadingMetric(metrics, replicas);
  const states = new Set<RowState>();
  if (isAsleep(hpa)) states.add("asleep");
  else {
    if (scalingActive?.status === "False" || metrics.some((one) => isFailing(one, parts.settings)))
      states.add("failing");
    if (metrics.some(({ trace }) => trace?.state === "pending")) states.add("starting");
    if (replicas !== undefined && replicas >= maxReplicas && maxReplicas > minReplicas)
      states.add("atMaximum");
  }
  return {
    kind: HPA_KIND,
    namespace,
    name,
    replicas,
    readyReplicas,
    bounds: { min: minReplicas, max: maxReplicas },
    trigger: leading && {
      name: leading.target.type === "Utilization" ? `${leading.name} %` : leading.name,
      // As for a ScaledObject, the value is the total beside a target for each replica.
      value:
        leading.spec.pods && leading.value !== undefined ? leading.value * (replicas ?? 1) : leading.value,
      target: targetFigure(leading.target),
      metricType: leading.target.type === "Value" ? "Value" : "AverageValue",
    },
    lastChange: lastScale && { ageSeconds: ageSeconds(parts.clock().wallMs - lastScale.wallMs) },
    states: ranked(states),
  };
}

/** The number of plain HPAs in each namespace, and what is wrong with them and with the rules. */
export async function surveyPlainHpas(
  parts: ExplainerParts,
): Promise<{ counts: Record<string, number>; rules: Installation["rules"]; findings: Finding[] }> {
  if (!parts.rules) return { counts: {}, rules: undefined, findings: [] };
  const { problems, ...rules } = parts.rules.report();
  const findings = problems.map(({ severity, message }): Finding => {
    return { kind: severity === "error" ? "rules" : "rulesNote", message: `${rules.file}: ${message}` };
  });
  const counts = new Map<string, number>();
  await visitAll(parts, plainHpas(parts), (hpa) => {
    const { namespace, name } = hpa;
    counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
    for (const metric of isAsleep(hpa) ? [] : metricsOf(hpa, parts.rules)) {
      const { problem = "", remarks = [] } = metric.trace ?? {};
      const place = { namespace, name, objectKind: "HPA" };
      if (isFailing(metric, parts.settings))
        findings.push({
          kind: "plainHpa",
          ...place,
          message: `${metric.name}: ${problem}; see upbeat explain hpa/${name}`,
        });
      for (const remark of remarks)
        findings.push({ kind: "rulesNote", ...place, message: `${metric.name}: ${remark}` });
    }
  });
  return { counts: Object.fromEntries(counts), rules, findings };
}
