import { hasCode } from "../../kube/errors.ts";
import type { KubeEvent } from "../../kube/events.ts";
import { JOBS, pathOf, SCALED_JOBS } from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";
import type { ObjectEvent } from "../../model/reasons.ts";
import { SCALED_JOB, type Job, type JobPlan, type ScaledJob } from "../../model/scaled-job.ts";
import type { ScaledJobStatus } from "../../model/schemas/scaled-job.ts";
import type { ScaledJobs } from "../../objects/scaled-jobs.ts";
import { desiredJob, stampsOf } from "../../policy/jobs/manifest.ts";
import type { Jobs, RawJob } from "../../targets/jobs.ts";
import type { Logger } from "../../telemetry/logger.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { eventOn, type Writer } from "../writer.ts";

/** How long a new leader waits before it counts the Jobs, so that the last one's creates have landed or failed. */
export const SETTLE_MS = 5000;
/** For the request's way to kube-apiserver, and the answer's way back. */
const TRAVEL_MS = 500;

export interface JobWriterOptions {
  kube: KubeApi;
  log: Logger;
  metrics: Metrics;
  scaledJobs: ScaledJobs;
  election: { readonly leaseLeftMs: number };
  record(event: KubeEvent): void;
}

/** The writes for ScaledJobs. A reply goes straight into the caches. */
export class JobWriter {
  readonly #options: JobWriterOptions;
  readonly #jobs: Jobs;
  readonly #writer: Writer;

  constructor(options: JobWriterOptions, jobs: Jobs, writer: Writer) {
    this.#options = options;
    this.#jobs = jobs;
    this.#writer = writer;
  }

  notify(object: ScaledJob, event: ObjectEvent): void {
    if (event.isAction) this.#options.log.info({ scaledJob: object.key }, event.note);
    this.#options.record(eventOn(SCALED_JOB, object, event));
  }

  confirm(object: ScaledJob): Promise<void> {
    return this.#writer.confirm(SCALED_JOBS, object, this.#options.scaledJobs);
  }

  async setStatus(object: ScaledJob, status: ScaledJobStatus): Promise<void> {
    this.#options.scaledJobs.observe(await this.#writer.patchStatus(SCALED_JOBS, object, status));
  }

  async setFinalizers(object: ScaledJob, finalizers: string[]): Promise<void> {
    this.#options.scaledJobs.observe(await this.#writer.patchMetadata(SCALED_JOBS, object, { finalizers }));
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
    this.#jobs.observe(
      await this.#writer.send<RawJob>("PATCH", pathOf(JOBS, object.namespace, name), { body }),
    );
  }

  async delete(
    { namespace }: ScaledJob,
    { name, uid }: Job,
    propagationPolicy: JobPlan["propagation"],
    action: "replaced" | "pruned",
  ): Promise<void> {
    if (await this.#writer.delete(pathOf(JOBS, namespace, name), uid, propagationPolicy))
      this.#options.metrics.jobWrites.inc({ action });
  }

  /**
   * A frozen leader cannot cancel a create that a slow webhook holds, so kube-apiserver is told to give up before
   * the next leader counts. That is about 14 + 5 − 0.5 s from now, which is time enough
   * for a webhook that is down to time out and let the Job pass.
   */
  #post(object: ScaledJob, plan: JobPlan, name: string, more?: { dryRun: "All" }): Promise<RawJob> {
    const timeoutMs = Math.floor(this.#options.election.leaseLeftMs) + SETTLE_MS;
    // Without Strict, kube-apiserver drops a misspelt field and makes the Job without it.
    const query = { ...more, fieldValidation: "Strict", timeout: `${timeoutMs - TRAVEL_MS}ms` };
    const path = `${pathOf(JOBS, object.namespace)}?${new URLSearchParams(query).toString()}`;
    return this.#writer.send("POST", path, { body: desiredJob(object, plan, name), timeoutMs });
  }
}
