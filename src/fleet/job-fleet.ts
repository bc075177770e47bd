import { Emitter } from "../model/emitter.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Assessment } from "../model/reading.ts";
import { SCALED_JOB, type JobPlan } from "../model/scaled-job.ts";
import type { Clock } from "../model/time.ts";
import type { ScaledJobs } from "../objects/scaled-jobs.ts";
import type { Scope } from "../objects/scope.ts";
import { assessJobTriggers } from "../policy/jobs/count.ts";
import type { Readings } from "../readings/readings.ts";

/** No ScaledObject's key has a space. */
const OWNER_PREFIX = `${SCALED_JOB.kind} `;

export interface JobFleetOptions {
  scaledJobs: Pick<ScaledJobs, "get" | "onChange">;
  scope: Pick<Scope, "runs">;
  readings: Readings;
  clock: Clock;
}

/** Joins each ScaledJob to its readings, on every replica. */
export class JobFleet {
  readonly #options: JobFleetOptions;
  readonly #plans = new Map<ObjectKey, JobPlan>();
  readonly #changes = new Emitter<[key: ObjectKey]>();
  /** Announces every result. */
  readonly onChange = this.#changes.on;

  constructor(options: JobFleetOptions) {
    this.#options = options;
    options.scaledJobs.onChange((key) => this.#follow(key));
    options.readings.onChange((owner) => {
      if (owner.startsWith(OWNER_PREFIX)) this.#changes.emit(owner.slice(OWNER_PREFIX.length));
    });
  }

  /** Undefined for a ScaledJob that is invalid, paused, being deleted or not ours to run. */
  of(key: ObjectKey): Assessment | undefined {
    const { readings, clock } = this.#options;
    const plan = this.#plans.get(key);
    return plan && assessJobTriggers(plan, readings.of(OWNER_PREFIX + key, clock().now));
  }

  /** Asks for values queried at `since` or later. */
  refresh(key: ObjectKey, since: number): void {
    this.#options.readings.refresh(OWNER_PREFIX + key, since);
  }

  #follow(key: ObjectKey): void {
    const { scaledJobs, scope, readings } = this.#options;
    const object = scaledJobs.get(key);
    if (!object?.plan || object.paused || object.deleting || !scope.runs(object.namespace)) {
      this.#plans.delete(key);
      return readings.delete(OWNER_PREFIX + key);
    }
    const { plan, namespace, name, template } = object;
    if (plan === this.#plans.get(key)) return;
    this.#plans.set(key, plan);
    // With the digest in it, a new template does not inherit the variables that were read from the old one.
    const target = { ...SCALED_JOB, name, template };
    readings.set(OWNER_PREFIX + key, namespace, { ...plan, target }, false);
  }
}
