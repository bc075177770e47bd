import { parseQuantity } from "../../src/model/quantity.ts";
import type { Cluster } from "./cluster.ts";
import { deployment, type Manifest } from "./manifests.ts";
import type { Namespace } from "./namespace.ts";

export const CUSTOM_METRICS = "/apis/custom.metrics.k8s.io";
export const SUM_BY_OBJECT = "sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)";

const RUNNING = {
  phase: "Running",
  startTime: "2020-01-01T00:00:00Z",
  conditions: [{ type: "Ready", status: "True", lastTransitionTime: "2020-01-01T00:01:00Z" }],
};

/** A Deployment and its running pods, NAME-0 and so on, for a cluster without the controllers that would make them. */
export async function runningApp(
  cluster: Cluster,
  ns: Namespace,
  name: string,
  replicas: number,
): Promise<string[]> {
  await ns.create(deployment(name, replicas));
  await cluster.api("PATCH", `${ns.deploymentPath(name)}/status`, { status: { replicas } });
  const pods = Array.from({ length: replicas }, (_, index) => `${name}-${index}`);
  for (const pod of pods) await runningPod(cluster, ns, pod, { app: name });
  return pods;
}

export async function runningPod(
  cluster: Cluster,
  ns: Namespace,
  name: string,
  labels: object,
): Promise<void> {
  const spec = { containers: [{ name: "app", image: "app:1" }] };
  await cluster.api("POST", ns.path("v1", "pods"), { metadata: { name, labels }, spec });
  await markRunning(cluster, ns, name);
}

export async function markRunning(cluster: Cluster, ns: Namespace, pod: string): Promise<void> {
  await cluster.api("PATCH", `${ns.path("v1", "pods", pod)}/status`, { status: RUNNING });
}

/** An HPA for the Deployment of the same name. */
export function plainHpa(name: string, ...metrics: object[]): Manifest {
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name };
  const spec = { scaleTargetRef, maxReplicas: 20, metrics };
  return { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name }, spec };
}

const each = (averageValue: number): object => ({ type: "AverageValue", averageValue: `${averageValue}` });

export function podsMetric(name: string, target: number): object {
  return { type: "Pods", pods: { metric: { name }, target: each(target) } };
}

export function objectMetric(name: string, describedObject: object, target: number): object {
  return { type: "Object", object: { metric: { name }, describedObject, target: each(target) } };
}

export function externalMetric(name: string, matchLabels: object, target: number): object {
  return {
    type: "External",
    external: { metric: { name, selector: { matchLabels } }, target: each(target) },
  };
}

export function seriesOf(name: string, labels: Record<string, string>): string {
  return `${name}{${Object.entries(labels)
    .map(([key, value]) => `${key}="${value}"`)
    .join()}}`;
}

interface ValueList {
  items: {
    describedObject?: { name: string };
    metricLabels?: Record<string, string> | null;
    value: string;
  }[];
  message?: string;
}

/** A read's values by object, or by an external series' label values; or else its status and message. */
export async function readValues(
  cluster: Cluster,
  path: string,
): Promise<Record<string, number | undefined> | string> {
  const { status, body } = await cluster.send<ValueList>("GET", path);
  if (status !== 200) return `${status} ${body.message}`;
  return Object.fromEntries(
    body.items.map(({ describedObject, metricLabels, value }) => [
      describedObject?.name ?? Object.values(metricLabels ?? {}).join(),
      parseQuantity(value),
    ]),
  );
}
