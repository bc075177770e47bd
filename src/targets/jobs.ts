import { listOf } from "../kube/list.ts";
import { Multimap } from "../kube/multimap.ts";
import { JOBS, pathOf, PODS } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { Emitter } from "../model/emitter.ts";
import { keyOf, type Condition, type KubeObject } from "../model/object.ts";
import {
  GENERATION_ANNOTATION,
  JOB_OWNER_LABEL,
  SCALED_JOB,
  TEMPLATE_ANNOTATION,
  type Job,
  type JobEnd,
  type JobPod,
  type ScaledJob,
} from "../model/scaled-job.ts";
import { needsPods } from "../policy/jobs/count.ts";
import type { Logger } from "../telemetry/logger.ts";

export interface RawJob extends KubeObject {
  status?: { conditions?: (Condition & { lastTransitionTime?: string })[] };
}

interface RawPod extends KubeObject {
  status?: { phase?: string; conditions?: Condition[] };
}

/** One ScaledJob's Jobs, and their pods if its strategy looks at them. */
export interface JobsOf {
  jobs: Job[];
  podsOf: (job: Job) => readonly JobPod[];
}

function toJob({ metadata, status }: RawJob, previous?: Job): Job {
  const { name, uid, annotations = {}, ownerReferences, deletionTimestamp } = metadata;
  const ended = status?.conditions?.find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
  const job = {
    name,
    uid,
    ownerUid: ownerReferences?.find(({ kind }) => kind === SCALED_JOB.kind)?.uid,
    deleting: deletionTimestamp !== undefined,
    end: ended?.type as JobEnd | undefined,
    endedAtWallMs: Date.parse(ended?.lastTransitionTime ?? "") || 0,
    generation: Number(annotations[GENERATION_ANNOTATION]) || 0,
    template: annotations[TEMPLATE_ANNOTATION],
  };
  const same =
    previous && Object.entries(job).every(([field, value]) => previous[field as keyof Job] === value);
  return same ? previous : job;
}

function toPod({ metadata: { namespace, labels }, status = {} }: RawPod): JobPod {
  return {
    job: keyOf({ namespace, name: labels?.["job-name"] ?? "" }),
    started: status.phase === "Running" || status.phase === "Succeeded",
    conditions: status.conditions?.filter((one) => one.status === "True").map(({ type }) => type) ?? [],
  };
}

/** As kube-apiserver has them now, for a replica that does not watch them. */
export async function listJobs(kube: Pick<KubeApi, "request">, object: ScaledJob): Promise<JobsOf> {
  const { namespace, name, uid, plan } = object;
  const query = { labelSelector: `${JOB_OWNER_LABEL}=${name}` };
  const pods = new Multimap<JobPod>();
  if (plan && needsPods(plan))
    for (const pod of await listOf(kube, pathOf(PODS, namespace), toPod, query)) pods.add(pod.job, pod);
  const jobs = await listOf(kube, pathOf(JOBS, namespace), toJob, query);
  return {
    jobs: jobs.filter(({ ownerUid }) => ownerUid === uid),
    podsOf: (job) => pods.get(keyOf({ namespace, name: job.name })),
  };
}

/** The cluster's Jobs, by the UID of their ScaledJob. */
export async function listAllJobs(kube: Pick<KubeApi, "request">): Promise<Multimap<Job>> {
  const all = new Multimap<Job>();
  for (const job of await listOf(kube, pathOf(JOBS), toJob, { labelSelector: JOB_OWNER_LABEL }))
    all.add(job.ownerUid, job);
  return all;
}

/** The Jobs of ScaledJobs, and their pods, until the signal aborts. Each kind is listed when it is first needed. */
export class Jobs {
  readonly #jobs: Store<RawJob, Job>;
  readonly #pods: Store<RawPod, JobPod>;
  readonly #signal: AbortSignal;
  /** Whether each store that has been started has synced. */
  readonly #synced = new Map<object, boolean>();
  readonly #byOwner = new Map<string | undefined, Set<Job>>();
  readonly #byJob = new Multimap<JobPod>();
  readonly #changes = new Emitter<[ownerUid: string | undefined]>();
  readonly #syncs = new Emitter();
  readonly onChange = this.#changes.on;
  readonly onSync = this.#syncs.on;

  constructor(kube: KubeApi, log: Logger, signal: AbortSignal) {
    const query = { labelSelector: JOB_OWNER_LABEL };
    this.#signal = signal;
    this.#jobs = new Store({ kube, log, query, path: pathOf(JOBS), keep: toJob });
    this.#pods = new Store({ kube, log, query, path: pathOf(PODS), keep: toPod });
    this.#jobs.onChange((_key, current, previous) => this.#index(current, previous));
    this.#pods.onChange((_key, current, previous) => {
      if (previous) this.#byJob.move(previous, previous.job, undefined);
      if (current) this.#byJob.move(current, undefined, current.job);
    });
  }

  /** Undefined until they have been listed. */
  of({ uid, namespace, plan }: ScaledJob): JobsOf | undefined {
    const needed = plan && needsPods(plan) ? [this.#jobs, this.#pods] : [this.#jobs];
    if (needed.map((store) => this.#start(store)).includes(false)) return undefined;
    return {
      jobs: [...(this.#byOwner.get(uid) ?? [])],
      podsOf: ({ name }) => this.#byJob.get(keyOf({ namespace, name })),
    };
  }

  /** Takes in a reply, so that a Job counts before the watch shows it. */
  observe(raw: RawJob): void {
    // The watch would never tell of the end of any other.
    if (raw.metadata.labels?.[JOB_OWNER_LABEL] !== undefined) this.#jobs.observe(raw);
  }

  #start(store: Pick<Store<KubeObject, unknown>, "run" | "synced">): boolean {
    if (!this.#synced.has(store)) {
      this.#synced.set(store, false);
      void store.run(this.#signal);
      void store.synced.then(() => {
        this.#synced.set(store, true);
        this.#syncs.emit();
      });
    }
    return this.#synced.get(store) === true;
  }

  #index(current: Job | undefined, previous: Job | undefined): void {
    if (previous) {
      const siblings = this.#byOwner.get(previous.ownerUid);
      siblings?.delete(previous);
      if (siblings?.size === 0) this.#byOwner.delete(previous.ownerUid);
    }
    if (current)
      this.#byOwner.set(
        current.ownerUid,
        (this.#byOwner.get(current.ownerUid) ?? new Set<Job>()).add(current),
      );
    this.#changes.emit((current ?? previous)?.ownerUid);
  }
}
