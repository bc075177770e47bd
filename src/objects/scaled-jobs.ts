import { createHash } from "node:crypto";
import { may } from "../kube/access.ts";
import { unless } from "../kube/errors.ts";
import { JOBS, pathOf, SCALED_JOBS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { keyOf, type KubeObject, type Resource } from "../model/object.ts";
import { describeProblems } from "../model/problem.ts";
import { parseQuantity } from "../model/quantity.ts";
import type { ScaledJob } from "../model/scaled-job.ts";
import type { ScaledJobSpec, ScaledJobStatus } from "../model/schemas/scaled-job.ts";
import { readIntent } from "../spec/intent.ts";
import { isTooDeep } from "../spec/job-template.ts";
import { isJobPaused, planScaledJob } from "../spec/scaled-job.ts";
import { pausedAt } from "./scaled-object.ts";
import { sleep } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";

const RECHECK_MS = 15_000;
const RIGHTS: [verb: string, Resource][] = [
  ["create", JOBS],
  ["watch", SCALED_JOBS],
];
const FILLED_IN = new Map<string, unknown>([
  ["protocol", "TCP"],
  ["divisor", 0],
]);
const QUANTITIES = new Set(["requests", "limits", "overhead", "sizeLimit", "divisor"]);

export interface RawScaledJob extends KubeObject {
  spec?: ScaledJobSpec;
  status?: ScaledJobStatus;
}

/**
 * KEDA writes an object back with empty fields and defaults added and `0.5` respelt as `500m`, and the next
 * apply undoes that. Neither is a new template.
 */
function normalized(value: unknown, isQuantity = false): unknown {
  if (typeof value === "string")
    return (isQuantity ? parseQuantity(value) : undefined) ?? (value || undefined);
  if (typeof value !== "object" || value === null) return value ?? undefined;
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => normalized(item)) : undefined;
  const fields = Object.entries(value)
    .map(([key, field]): [string, unknown] => [key, normalized(field, isQuantity || QUANTITIES.has(key))])
    .filter(([key, field]) => field !== undefined && field !== FILLED_IN.get(key))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** Running Jobs carry it, so a release that changed how it is made would end them. */
export function templateDigest(jobSpec: unknown): string {
  const text = JSON.stringify(normalized(jobSpec) ?? {});
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

function fromSpec(
  name: string,
  namespace: string,
  spec = {} as ScaledJobSpec,
): Pick<ScaledJob, "plan" | "problem" | "warning" | "template"> {
  const { plan, problems } = planScaledJob({ name, namespace, spec });
  const template = isTooDeep(spec.jobTargetRef) ? "" : templateDigest(spec.jobTargetRef);
  return { plan, ...describeProblems(problems), template };
}

export function toScaledJob({ metadata, spec, status = {} }: RawScaledJob, previous?: ScaledJob): ScaledJob {
  const { uid, name, namespace = "", resourceVersion, generation = 0 } = metadata;
  const { labels = {}, annotations = {}, finalizers = [] } = metadata;
  const same = previous?.uid === uid && previous.generation === generation;
  const paused = isJobPaused(annotations);
  const known = previous?.uid === uid ? previous.pausedAtWallMs : undefined;
  return {
    ...(same ? previous : fromSpec(name, namespace, spec)),
    ...{ key: keyOf(metadata), uid, namespace, name, resourceVersion, generation },
    ...{ labels, annotations, finalizers, status },
    deleting: metadata.deletionTimestamp !== undefined,
    paused,
    pausedAtWallMs: paused ? pausedAt(metadata, readIntent(annotations), known) : undefined,
  };
}

/** Why this installation cannot run ScaledJobs, if that is so. Rejects if kube-apiserver cannot say. */
export async function whyJobsAreOff(kube: Pick<KubeApi, "request">): Promise<string | undefined> {
  for (const [verb, what] of RIGHTS)
    if (!(await may(kube, verb, what)))
      return `upbeat may not ${verb} ${what.resource}; turn on the chart's rbac.jobs`;
  const page = await unless(404, kube.request("GET", `${pathOf(SCALED_JOBS)}?limit=1`));
  return page ? undefined : "the cluster has no ScaledJob CRD; apply upbeat's CRDs";
}

/** Every ScaledJob of the cluster. It stays empty, and watches nothing, until the CRD and the rights are there. */
export class ScaledJobs extends Store<RawScaledJob, ScaledJob> {
  readonly #kube: KubeApi;
  readonly #log: Logger;

  constructor(kube: KubeApi, log: Logger) {
    super({ kube, log, path: pathOf(SCALED_JOBS), keep: toScaledJob });
    this.#kube = kube;
    this.#log = log;
  }

  override async run(signal: AbortSignal): Promise<void> {
    for (let said: string | undefined; !signal.aborted; await sleep(this.#kube.clock, RECHECK_MS, signal)) {
      const cause = await whyJobsAreOff(this.#kube).catch(messageOf);
      if (cause === undefined) return super.run(signal);
      if (cause !== said) this.#log.info({ cause }, "not running ScaledJobs");
      said = cause;
    }
  }
}
