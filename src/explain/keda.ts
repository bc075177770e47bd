import { pages } from "../kube/list.ts";
import { DEPLOYMENTS, pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { KubeObject } from "../model/object.ts";
import { coversNamespace } from "../policy/claims/scope.ts";
import type { Finding } from "./findings.ts";

type Kube = Pick<KubeApi, "request">;

export interface Deployment extends KubeObject {
  spec: {
    replicas?: number;
    template: { spec: { containers: { command?: string[]; args?: string[]; env?: Variable[] }[] } };
  };
  status?: { readyReplicas?: number };
}

interface Variable {
  name: string;
  value?: string;
  valueFrom?: { fieldRef?: { fieldPath: string } };
}

export interface Operator {
  replicas: number;
  readyReplicas: number;
  /** Undefined if `WATCH_NAMESPACE` comes from a ConfigMap or a Secret. */
  namespaces: string[] | "all" | undefined;
}

export async function findOperator(kube: Kube, namespace: string): Promise<Operator | undefined> {
  for await (const { items } of pages<Deployment>(kube, pathOf(DEPLOYMENTS, namespace))) {
    for (const { metadata, spec, status } of items) {
      for (const { command = [], args = [], env = [] } of spec.template.spec.containers) {
        // KEDA's metrics server and webhooks have the variable too.
        const isOperator =
          metadata.name === "keda-operator" || [...command, ...args].some((word) => word === "/keda");
        const variable = env.filter(({ name }) => name === "WATCH_NAMESPACE").at(-1);
        if (!isOperator || !variable) continue;
        const namespaces = watchedBy(variable, namespace);
        return { replicas: spec.replicas ?? 1, readyReplicas: status?.readyReplicas ?? 0, namespaces };
      }
    }
  }
  return undefined;
}

function watchedBy({ value = "", valueFrom }: Variable, home: string): Operator["namespaces"] {
  if (valueFrom) return valueFrom.fieldRef?.fieldPath === "metadata.namespace" ? [home] : undefined;
  // KEDA does not trim the names, so " b" in "a, b" is no namespace of its.
  return value === "" || value === '""' ? "all" : value.split(",");
}

export interface Division {
  /** The namespaces that have ScaledObjects or ScaledJobs. */
  inUse: Iterable<string>;
  watchNamespace: readonly string[];
  observing: boolean;
  kedaLive: boolean;
  operator: Operator | undefined;
}

export function kedaRuns({ kedaLive, operator }: Pick<Division, "kedaLive" | "operator">): boolean {
  return kedaLive || (operator?.readyReplicas ?? 0) > 0;
}

/** The namespaces that have two autoscalers, or none. */
export function divisionFindings(division: Division): Finding[] {
  const { inUse, watchNamespace, observing, operator } = division;
  const running = kedaRuns(division);
  const divided = watchNamespace.length > 0;
  const watched = operator?.namespaces;
  if (running && watched === undefined) {
    const message =
      "KEDA runs, but no Deployment in --keda-namespace shows its WATCH_NAMESPACE; see for yourself that it watches just the namespaces that --watch-namespace leaves out";
    return divided ? [{ kind: "unchecked", message }] : [];
  }
  const named = [...(Array.isArray(watched) ? watched : []), ...watchNamespace];
  const used = new Set(inUse);
  const all = new Set([...used, ...named.filter((name) => /^[a-z0-9-]+$/.test(name))]);
  return [...all].flatMap((namespace): Finding[] => {
    const ours = coversNamespace(watchNamespace, namespace);
    const theirs = watched === "all" || watched?.includes(namespace) === true;
    // Undivided, upbeat gives way to a live KEDA by itself.
    if (ours && theirs && (divided ? running || (operator?.replicas ?? 0) > 0 : running && !observing)) {
      const message = `both ${observing ? "would run it after the switch" : "run it"}; take it out of KEDA's WATCH_NAMESPACE, or out of upbeat's --watch-namespace`;
      return [{ kind: "runByBoth", namespace, message }];
    }
    if (!used.has(namespace) || (ours && !observing) || (theirs && running)) return [];
    const upbeat = ours ? "upbeat only observes" : "--watch-namespace leaves it out";
    const keda = running ? "KEDA's WATCH_NAMESPACE leaves it out" : "KEDA's operator is not running";
    return [{ kind: "runByNeither", namespace, message: `${upbeat}, and ${keda}` }];
  });
}
