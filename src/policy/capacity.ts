// Replicas that were asked for and have not arrived, and Jobs that do not get their work done.

import type { Condition } from "../model/object.ts";
import type { Job } from "../model/scaled-job.ts";
import type { Counts } from "../model/workload.ts";

/** Kubernetes' default `progressDeadlineSeconds`. Until then, pods that show no fault are only starting. */
export const START_DEADLINE_MS = 600_000;
/** The kubelet, too, resets its back-off after this. */
const CRASH_FORGOTTEN_MS = 600_000;
const RECENT_MS = 3_600_000;
const LATEST_JOBS = 10;
const FEWEST_JOBS = 3;

type ContainerState = Partial<
  Record<
    "waiting" | "terminated",
    { reason?: string; message?: string; exitCode?: number; finishedAt?: string }
  >
>;

interface ContainerStatus {
  name: string;
  ready?: boolean;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface Pod {
  metadata: { deletionTimestamp?: string };
  status?: {
    phase?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

const NO_IMAGE = /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/;
const NO_START = /^(CreateContainerConfigError|CreateContainerError|RunContainerError)$/;

export const isLive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status?.phase !== "Succeeded" && status?.phase !== "Failed";

function faultOf({ status = {} }: Pod, wallMs: number): [fault: string, detail: string] | undefined {
  const scheduling = status.conditions?.find(({ type }) => type === "PodScheduled");
  if (scheduling?.reason === "Unschedulable") return ["unschedulable", scheduling.message ?? ""];
  for (const { name, ready, state, lastState } of [
    ...(status.initContainerStatuses ?? []),
    ...(status.containerStatuses ?? []),
  ]) {
    const { reason = "", message = reason } = state?.waiting ?? {};
    if (NO_IMAGE.test(reason)) return ["unable to pull an image", message];
    if (NO_START.test(reason)) return ["unable to start", message];
    // Between two back-offs, a container that keeps crashing is running or has just ended.
    const end = state?.terminated ?? lastState?.terminated;
    const longAgo = wallMs - Date.parse(end?.finishedAt ?? "") > CRASH_FORGOTTEN_MS;
    if (reason === "CrashLoopBackOff" || (!ready && end?.exitCode && !longAgo))
      return [
        "crashing",
        end ? `${name} ended with ${end.reason ?? "Error"}, code ${end.exitCode}` : message,
      ];
  }
  return undefined;
}

/** The commonest fault among the pods, such as "5 are unschedulable: 0/4 nodes…". Undefined if they are only starting. */
export function podFault(pods: readonly Pod[], wallMs: number): string | undefined {
  const faults = pods
    .filter(isLive)
    .map((pod) => faultOf(pod, wallMs))
    .filter((fault) => fault !== undefined);
  const tally = new Map<string, number>();
  for (const [fault] of faults) tally.set(fault, (tally.get(fault) ?? 0) + 1);
  const [[fault, count] = []] = [...tally].sort((a, b) => b[1] - a[1]);
  const detail = faults.find(([one]) => one === fault)?.[1];
  return fault && `${count} ${count === 1 ? "is" : "are"} ${fault}${detail ? `: ${detail}` : ""}`;
}

export const isShort = ({ replicas, readyReplicas }: Counts): boolean => readyReplicas < replicas;

export const isOverdue = (counts: Counts, now: number): boolean =>
  isShort(counts) && now - (counts.shortSince ?? now) >= START_DEADLINE_MS;

/** Such as "7 of its last 10 Jobs failed". Undefined unless most of those that ended in the last hour did. */
export function jobFailures(jobs: readonly Job[], successesKept: number, wallMs: number): string | undefined {
  // With only 1 success kept, 3 older failures may have stood among 1,000 successes.
  const successes = jobs.flatMap(({ end, endedAtWallMs }) => (end === "Complete" ? endedAtWallMs : []));
  const wholeSince = successes.length >= successesKept ? Math.min(...successes) : -Infinity;
  const latest = jobs
    .filter(({ end, endedAtWallMs: at }) => end && at >= wholeSince && wallMs - at < RECENT_MS)
    .sort((a, b) => b.endedAtWallMs - a.endedAtWallMs)
    .slice(0, LATEST_JOBS);
  const failed = latest.filter(({ end }) => end === "Failed");
  if (latest.length < FEWEST_JOBS || failed.length * 2 <= latest.length) return undefined;
  return `${failed.length} of its last ${latest.length} Jobs failed; see kubectl logs job/${failed[0]?.name}`;
}
