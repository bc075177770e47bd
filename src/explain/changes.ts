import { HPAS, pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { HpaContent, LiveHpa } from "../model/hpa.ts";
import { parseQuantity } from "../model/quantity.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import { figure } from "../model/text.ts";
import { demandOf } from "../policy/object/demand.ts";
import { comparable, desiredHpa, sameHpa } from "../policy/hpa/manifest.ts";
import type { Forecast, Running } from "../policy/object/state.ts";
import { TOLERANCE } from "../policy/hpa/step.ts";
import { WRITE_CAUSES } from "../policy/object/replicas.ts";
import type { Finding } from "./findings.ts";
import { findingsAbout, type Remark } from "./troubles.ts";

const HPA_READ_TIMEOUT_MS = 2000;

/** The cache keeps no HPA's status. An answer can do without it, so a failure gives undefined. */
export function readHpa(
  kube: Pick<KubeApi, "request">,
  { namespace, hpaName }: ScaledObject,
): Promise<LiveHpa | undefined> {
  return kube
    .request<LiveHpa>("GET", pathOf(HPAS, namespace, hpaName), { timeoutMs: HPA_READ_TIMEOUT_MS })
    .catch(() => undefined);
}

/** What would change if upbeat stopped observing now. `live` can only take a change of count off the list. */
export function changesOf(object: ScaledObject, forecast: Forecast, live?: LiveHpa): Finding[] {
  const { pause } = object.intent;
  if (forecast.state === "running")
    return findingsAbout(object, [...countChange(object, forecast, live), ...hpaChange(object, forecast)]);
  const replicas = forecast.target?.replicas;
  if (forecast.state !== "paused" || pause.kind !== "atCount" || replicas === pause.replicas) return [];
  if (replicas === undefined)
    return findingsAbout(object, [["unchecked", "its target has not been read yet"]]);
  return findingsAbout(object, [
    ["countChange", `${replicas} → ${pause.replicas}: paused-replicas asks for it`],
  ]);
}

function countChange({ status }: ScaledObject, running: Running, live: LiveHpa | undefined): Remark[] {
  const { plan, target, decision } = running;
  const to = (replicas: number, why: string): Remark[] => [
    ["countChange", `${target.replicas} → ${replicas}: ${why}`],
  ];
  if (decision.write) return to(decision.write.replicas, WRITE_CAUSES[decision.write.cause]);
  if (decision.idleFrom !== undefined && conditionOf(status, "Active")?.status === "True")
    return to(
      plan.idleReplicas ?? 0,
      "after its cooldown, as upbeat finds it idle while its status says active",
    );

  const { proposals, wanted } = demandOf(running, live);
  if (wanted === target.replicas) return [];
  const fallsBackToday = conditionOf(status, "Fallback")?.status === "True";
  // An HPA that reads the same values today is merely on its way, or stabilizing, and the switch changes nothing.
  const differences = proposals.flatMap(({ metric, value, replicas }) => {
    if (value === undefined)
      return replicas === undefined || fallsBackToday ? [] : `${metric} is in fallback`;
    if (/^(cpu|memory)\b/.test(metric)) return [];
    const theirs = live && lastRead(live, metric);
    if (theirs === undefined) return `${metric} is ${figure(value)}`;
    return Math.abs(value - theirs) <= theirs * TOLERANCE
      ? []
      : `${metric} is ${figure(value)}, where the HPA last read ${figure(theirs)}`;
  });
  return differences.length > 0 ? to(wanted, differences.join("; ")) : [];
}

function hpaChange(object: ScaledObject, running: Running): Remark[] {
  const { plan, target, reading, decision, hpa, scheduled } = running;
  if (!hpa) return [["hpaChange", `the HPA ${object.hpaName} would be created`]];
  const { triggers } = reading;
  const live = hpa.content;
  const wanted = desiredHpa({
    object,
    plan,
    target,
    triggers,
    minReplicas: decision.hpaMinReplicas,
    live,
    mark: scheduled?.mark,
  });
  if (!wanted || sameHpa(live, wanted)) return [];
  const inSpec = differingFields(comparable(live.spec), comparable(wanted.spec), "spec");
  // An annotation may hold a whole manifest, so the metadata's values are not repeated.
  const metadataOf = (content: HpaContent): object => ({ ...content, spec: undefined });
  const fields = [
    ...inSpec.map(({ path, from, to }) => `${path} ${spell(from)} → ${spell(to)}`),
    ...differingFields(metadataOf(live), metadataOf(wanted), "metadata").map(({ path }) => path),
  ];
  return [[inSpec.length > 0 ? "hpaChange" : "hpaMetadata", `${hpa.name}: ${fields.join(", ")}`]];
}

const spell = (value: unknown): string => (value === undefined ? "unset" : JSON.stringify(value));

const isTree = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

export function differingFields(
  from: unknown,
  to: unknown,
  path: string,
): { path: string; from: unknown; to: unknown }[] {
  if (!isTree(from) || !isTree(to)) return from === to ? [] : [{ path, from, to }];
  return [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key) =>
    differingFields(from[key], to[key], /^[a-z]+$/i.test(key) ? `${path}.${key}` : `${path}[${key}]`),
  );
}

/** The total that the HPA last read for an external metric, from whichever provider serves it. */
export function lastRead({ status }: LiveHpa, metric: string): number | undefined {
  const current = status?.currentMetrics?.find(({ external }) => external?.metric.name === metric)?.external
    ?.current;
  const average = parseQuantity(current?.averageValue ?? "");
  return average === undefined
    ? parseQuantity(current?.value ?? "")
    : average * (status?.currentReplicas ?? 1);
}
