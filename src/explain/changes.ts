import { HPAS, pathOf } from "../kube/resources.ts";
import type { KubeApi } from "../kube/types.ts";
import type { HpaContent, LiveHpa } from "../model/hpa.ts";
import { restingCount } from "../model/plan.ts";
import { parseQuantity } from "../model/quantity.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import { figure } from "../model/text.ts";
import { demandOf } from "../policy/object/outlook.ts";
import { comparable, sameHpa } from "../policy/hpa/manifest.ts";
import { wantedHpa, type Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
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
export function changesOf(object: ScaledObject, state: Stopped | Reasons, live?: LiveHpa): Finding[] {
  const { pause } = object.intent;
  if (state.state === "running")
    return findingsAbout(object, [...countChange(object, state, live), ...hpaChange(object, state)]);
  const replicas = state.target?.replicas;
  if (state.state !== "paused" || pause.kind !== "atCount" || replicas === pause.replicas) return [];
  if (replicas === undefined)
    return findingsAbout(object, [["unchecked", "its target has not been read yet"]]);
  return findingsAbout(object, [
    ["countChange", `${replicas} → ${pause.replicas}: paused-replicas asks for it`],
  ]);
}

function countChange({ status }: ScaledObject, running: Reasons, live: LiveHpa | undefined): Remark[] {
  const { plan, target, count } = running;
  const to = (replicas: number, why: string): Remark[] => [
    ["countChange", `${target.replicas} → ${replicas}: ${why}`],
  ];
  if (count.write) return to(count.write.replicas, WRITE_CAUSES[count.write.cause]);
  if (count.idleFrom !== undefined && conditionOf(status, "Active")?.status === "True")
    return to(restingCount(plan), "after its cooldown, as upbeat finds it idle while its status says active");

  const { asks, wanted } = demandOf(running, live);
  if (wanted === target.replicas) return [];
  const fallsBackToday = conditionOf(status, "Fallback")?.status === "True";
  // An HPA that reads the same values today is merely on its way, or stabilizing, and the switch changes nothing.
  const differences = asks.flatMap(({ metric, source, value, replicas }) => {
    if (value === undefined)
      return replicas === undefined || fallsBackToday ? [] : `${metric} is in fallback`;
    if (source === "pods") return [];
    const theirs = live && lastRead(live, metric);
    if (theirs === undefined) return `${metric} is ${figure(value)}`;
    return Math.abs(value - theirs) <= theirs * TOLERANCE
      ? []
      : `${metric} is ${figure(value)}, where the HPA last read ${figure(theirs)}`;
  });
  return differences.length > 0 ? to(wanted, differences.join("; ")) : [];
}

function hpaChange(object: ScaledObject, running: Reasons): Remark[] {
  const { hpa } = running;
  if (!hpa) return [["hpaChange", `the HPA ${object.hpaName} would be created`]];
  const [live, wanted] = [hpa.content, wantedHpa(running)];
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
