// Why pods are missing. No pod is watched for this: they are listed when someone asks, a few workloads at a time.

import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { EVENTS, pathOf, PODS } from "../kube/resources.ts";
import type { Page } from "../kube/types.ts";
import type { Condition } from "../model/object.ts";
import { JOB_OWNER_LABEL, type Job, type ScaledJob } from "../model/scaled-job.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import type { Target } from "../model/workload.ts";
import {
  isLive,
  isOverdue,
  isShort,
  jobFailures,
  podFault,
  START_DEADLINE_MS,
  type Pod,
} from "../policy/capacity.ts";
import { scalePath } from "../targets/workloads.ts";
import { within } from "../telemetry/clock.ts";
import type { ExplainerParts } from "./parts.ts";
import { duration } from "./words.ts";

/** For one `top`, and four times that for one `status`. The next one takes those that were looked at longest ago. */
export const MOST_LOOK_UPS = 24;
const FRESH_MS = 5000;
const KEPT_MS = 120_000;
const WAIT_MS = 2000;
const CONCURRENT = 8;
const PODS_READ = 200;

type Parts = Pick<ExplainerParts, "kube" | "targets" | "scope" | "clock" | "kept">;

/** Looks at the pods of the workloads that lack some, and of the ScaledJobs that have unfinished Jobs. */
export async function lookAtPods(
  parts: Parts,
  objects: Iterable<ScaledObject>,
  busy: readonly ScaledJob[] = [],
  most = MOST_LOOK_UPS,
): Promise<void> {
  const { targets, scope, clock } = parts;
  if (scope.observing !== undefined) return;
  const known = (parts.kept.podFaults ??= new LRUCache({ max: 5000, ttl: KEPT_MS }));
  const wanted: { uid: string; at: number; look: () => Promise<string | undefined> }[] = [];
  const add = (uid: string, look: () => Promise<string | undefined>): unknown =>
    wanted.push({ uid, look, at: known.peek(uid)?.at ?? -KEPT_MS });
  for (const object of objects) {
    const state = targets.stateOf(object.key);
    if (state.phase === "found" && mayLack(state.target))
      add(object.uid, () => workloadFault(parts, object, state.target));
  }
  for (const { uid, namespace, name } of busy)
    add(uid, async () =>
      podFault((await listPods(parts, namespace, `${JOB_OWNER_LABEL}=${name}`)).items, clock().wallMs),
    );

  const limit = pLimit(CONCURRENT);
  const looks = wanted
    .filter(({ at }) => clock.now() - at > FRESH_MS)
    .sort((a, b) => a.at - b.at)
    .slice(0, most)
    .map(({ uid, look }) =>
      limit(async () => known.set(uid, { at: clock.now(), fault: await look().catch(() => undefined) })),
    );
  if (looks.length > 0) await within(clock, WAIT_MS, Promise.all(looks));
}

/** Such as "3 of 8 pods are ready, and 5 are unschedulable: …". Undefined while pods are merely starting. */
export function shortfallOf(
  parts: Parts,
  { uid, namespace }: ScaledObject,
  target: Target | undefined,
): string | undefined {
  if (!target || !mayLack(target) || parts.scope.observing !== undefined) return undefined;
  const fault = parts.kept.podFaults?.get(uid)?.fault;
  if (!isShort(target)) return fault && `of its pods, ${fault}`;
  const ready = `${target.readyReplicas} of ${target.replicas} pods are ready`;
  if (fault) return `${ready}, and ${fault}`;
  return isOverdue(target, parts.clock.now())
    ? `${ready} after more than ${duration(START_DEADLINE_MS / 1000)}; see kubectl -n ${namespace} describe pods`
    : undefined;
}

export function jobShortfallOf(
  parts: Parts,
  { uid, plan }: ScaledJob,
  jobs: readonly Job[],
): string | undefined {
  const fault = jobs.some(({ end }) => !end) ? parts.kept.podFaults?.get(uid)?.fault : undefined;
  const failures = jobFailures(jobs, plan?.historyLimits.Complete ?? Infinity, parts.clock().wallMs);
  return (fault && `of its pods, ${fault}`) ?? failures;
}

/** A custom kind does not tell how many of its pods are ready. */
const mayLack = (target: Target): boolean =>
  isShort(target) || (target.kind.paths !== undefined && target.replicas > 0);

async function workloadFault(
  parts: Parts,
  { namespace }: ScaledObject,
  target: Target,
): Promise<string | undefined> {
  const { status } = await parts.kube.request<{ status?: { selector?: string } }>("GET", scalePath(target));
  const pods = status?.selector
    ? await listPods(parts, namespace, status.selector).catch(() => undefined)
    : undefined;
  const fault = podFault(pods?.items ?? [], parts.clock().wallMs);
  if (fault || (pods && pods.items.filter(isLive).length >= Math.min(target.replicas, PODS_READ)))
    return fault;

  const refusal = await refusalOf(parts, namespace, target);
  // Without the pod's random name, one cause gives one message.
  return refusal && `new ones are refused: ${refusal.replace(/^pods "[^"]*" is forbidden: /, "")}`;
}

/** A Deployment has a condition for it. Of other kinds, only Events tell. */
async function refusalOf(
  { kube }: Parts,
  namespace: string,
  { kind, name }: Target,
): Promise<string | undefined> {
  if (kind.kind === "Deployment") {
    const workload = await kube.find<{ status?: { conditions?: Condition[] } }>(
      pathOf(kind, namespace, name),
    );
    return workload?.status?.conditions?.find(
      ({ type, status }) => type === "ReplicaFailure" && status === "True",
    )?.message;
  }
  const query = new URLSearchParams({
    fieldSelector: `regarding.name=${name},reason=FailedCreate`,
    limit: "20",
  });
  return (
    await kube.request<Page<{ note?: string }>>("GET", `${pathOf(EVENTS, namespace)}?${query.toString()}`)
  ).items.at(-1)?.note;
}

function listPods({ kube }: Parts, namespace: string, labelSelector: string): Promise<Page<Pod>> {
  const query = new URLSearchParams({ labelSelector, limit: `${PODS_READ}` });
  return kube.request("GET", `${pathOf(PODS, namespace)}?${query.toString()}`);
}
