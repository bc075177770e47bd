import type { Plan } from "../model/plan.ts";
import { notice, type Problem } from "../model/problem.ts";
import { quoted } from "../model/text.ts";

export interface Container {
  name: string;
  resources?: { requests?: Record<string, unknown>; limits?: Record<string, unknown> };
}

/** Any kind that keeps its pod template where a Deployment does. */
export interface PodOwner {
  spec?: { template?: { spec?: { containers?: Container[]; initContainers?: Container[] } } };
}

export function readsPods({ triggers }: Plan): boolean {
  return triggers.some(({ description }) => description.kind === "resource");
}

/** Only warnings, since a LimitRange or another webhook may yet complete the pods. */
export function requestProblems({ triggers }: Plan, workload: PodOwner): Problem[] {
  const { containers, initContainers } = workload.spec?.template?.spec ?? {};
  if (!containers) return [];
  return triggers.flatMap(({ index, description }) => {
    if (description.kind !== "resource") return [];
    const { resource, container: wanted, target } = description;
    const measured = wanted
      ? [...containers, ...(initContainers ?? [])].filter(({ name }) => name === wanted)
      : containers;
    if (wanted && measured.length === 0) {
      const path = ["spec", "triggers", index, "metadata", "containerName"];
      return [
        notice("missing-requests", path, `the workload has no container ${quoted(wanted)}; correct the name`),
      ];
    }
    // A limit stands in for an absent request.
    const bare = measured.find(
      ({ resources }) => !(resources?.requests?.[resource] ?? resources?.limits?.[resource]),
    );
    if (!bare || target.type !== "Utilization") return [];
    const message = `container ${quoted(bare.name)} requests no ${resource}, so it has no utilization; add a request, unless a LimitRange gives it one`;
    return [notice("missing-requests", ["spec", "triggers", index], message)];
  });
}
