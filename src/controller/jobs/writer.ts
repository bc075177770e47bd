import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { ApiError, hasCode } from "../../kube/errors.ts";
import type { KubeEvent } from "../../kube/events.ts";
import { JOBS, pathOf, SCALED_JOBS } from "../../kube/resources.ts";
import type { KubeApi, Method, RequestOptions } from "../../kube/types.ts";
import { JOB_EVENT_REASONS } from "../../model/job-reasons.ts";
import { EVENT_REASONS } from "../../model/reasons.ts";
import { SCALED_JOB, type Job, type JobPlan, type ScaledJob } from "../../model/scaled-job.ts";
import type { ScaledJobStatus } from "../../model/schemas/scaled-job.ts";
import type { RawScaledJob, ScaledJobs } from "../../objects/scaled-jobs.ts";
import { desiredJob, stampsOf } from "../../policy/jobs/manifest.ts";
import type { Jobs, RawJob } from "../../targets/jobs.ts";
import type { Logger } from "../../telemetry/logger.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { statusPatch } from "../writer.ts";

const REASONS = { ...EVENT_REASONS, ...JOB_EVENT_REASONS };
/** How long a new leader waits before it counts the Jobs, so that the last one's creates have landed or failed. */
export const SETTLE_MS = 5000;
/** Of a Lease of 15 s that is renewed each 2 s. */
const LEASE_LEFT_MS = 12_000;
/** For the request's way to kube-apiserver, and the answer's way back. */
const TRAVEL_MS = 500;

export const notLeading = (): ApiError => new ApiError(409, "this replica no longer leads");

export interface JobWriterOptions {
  kube: KubeApi;
  log: Logger;
  metrics: Metrics;
  scaledJobs: ScaledJobs;
  /** Asked just before each write. */
  mayWrite(): boolean;
  record(event: KubeEvent): void;
}

/** Every write for ScaledJobs. Each is fenced by the Lease, and its reply goes straight into the caches. */
export class JobWriter {
  readonly #options: JobWriterOptions;
  readonly #jobs: Jobs;
  readonly #term: AbortSignal;

  /** The end of the `term` cancels the writes under way and refuses later ones, since the next term counts afresh. */
  constructor(options: JobWriterOptions, jobs: Jobs, term: AbortSignal) {
    this.#options = options;
    this.#jobs = jobs;
    this.#term = term;
    setMaxListeners(0, term);
  }

  notify(
    { namespace, name, uid }: ScaledJob,
    event: { reason: keyof typeof REASONS; note: string; isAction?: boolean },
  ): void {
    const regarding = { ...SCALED_JOB, namespace, name, uid };
    if (event.isAction) this.#options.log.info({ scaledJob: `${namespace}/${name}` }, event.note);
    this.#options.record({ regarding, type: REASONS[event.reason].type, ...event });
  }

  /** Fails with a conflict if a slow watch is hiding an edit or a pause. */
  async confirm({ namespace, name, uid, generation, annotations }: ScaledJob): Promise<void> {
    const { kube, scaledJobs } = this.#options;
    const raw = await kube.request<RawScaledJob>("GET", pathOf(SCALED_JOBS, namespace, name));
    scaledJobs.observe(raw);
    const { metadata: now } = raw;
    if (!isDeepStrictEqual([now.uid, now.generation, now.annotations ?? {}], [uid, generation, annotations]))
      throw new ApiError(409, "the ScaledJob has changed");
  }

  async setStatus({ namespace, name, resourceVersion }: ScaledJob, status: ScaledJobStatus): Promise<void> {
    const path = `${pathOf(SCALED_JOBS, namespace, name)}/status`;
    this.#options.scaledJobs.observe(await this.#write("PATCH", path, statusPatch(resourceVersion, status)));
  }

  async setFinalizers({ namespace, name, resourceVersion }: ScaledJob, finalizers: string[]): Promise<void> {
    const body = { metadata: { resourceVersion, finalizers } };
    const reply = await this.#write<RawScaledJob>("PATCH", pathOf(SCALED_JOBS, namespace, name), { body });
    this.#options.scaledJobs.observe(reply);
  }

  /** Resolves once a Job of this name exists and counts, even if an earlier attempt made it. */
  async create(object: ScaledJob, plan: JobPlan, name: string): Promise<void> {
    const { kube, metrics } = this.#options;
    try {
      this.#jobs.observe(await this.#post(object, plan, name));
    } catch (error) {
      const found = hasCode(error, 409) && (await kube.find<RawJob>(pathOf(JOBS, object.namespace, name)));
      if (!found) {
        metrics.jobWrites.inc({ action: "failed" });
        throw error;
      }
      this.#jobs.observe(found);
    }
    metrics.jobWrites.inc({ action: "created" });
  }

  /** Rejects if kube-apiserver would refuse such a Job. Nothing is stored. */
  async tryOut(object: ScaledJob, plan: JobPlan, name: string): Promise<void> {
    try {
      await this.#post(object, plan, name, { dryRun: "All" });
    } catch (error) {
      // A quota is checked last, and may be full of the very Jobs that are to go.
      if (!hasCode(error, 403) || !error.message.includes("exceeded quota")) throw error;
    }
  }

  async restamp(object: ScaledJob, { name, uid }: Job): Promise<void> {
    const body = { metadata: { uid, annotations: stampsOf(object) } };
    this.#jobs.observe(await this.#write<RawJob>("PATCH", pathOf(JOBS, object.namespace, name), { body }));
  }

  async delete(
    { namespace }: ScaledJob,
    { name, uid }: Job,
    propagationPolicy: JobPlan["propagation"],
    action: "replaced" | "pruned",
  ): Promise<void> {
    const body = { preconditions: { uid }, propagationPolicy };
    try {
      await this.#write("DELETE", pathOf(JOBS, namespace, name), { body });
      this.#options.metrics.jobWrites.inc({ action });
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
    }
  }

  /**
   * A frozen leader cannot cancel a create that a slow webhook holds, so kube-apiserver is told to give up before
   * the next leader counts. That is 12 + 5 − 0.5 s from now, which is time enough
   * for a webhook that is down to time out and let the Job pass.
   */
  #post(object: ScaledJob, plan: JobPlan, name: string, more?: { dryRun: "All" }): Promise<RawJob> {
    const timeoutMs = LEASE_LEFT_MS + SETTLE_MS;
    // Without Strict, kube-apiserver drops a misspelt field and makes the Job without it.
    const query = { ...more, fieldValidation: "Strict", timeout: `${timeoutMs - TRAVEL_MS}ms` };
    const path = `${pathOf(JOBS, object.namespace)}?${new URLSearchParams(query).toString()}`;
    return this.#write("POST", path, { body: desiredJob(object, plan, name), timeoutMs });
  }

  async #write<T>(method: Method, path: string, options: RequestOptions): Promise<T> {
    if (this.#term.aborted || !this.#options.mayWrite()) throw notLeading();
    return this.#options.kube.request<T>(method, path, { ...options, signal: this.#term });
  }
}
