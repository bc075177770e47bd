import type { JobFleet } from "../../fleet/job-fleet.ts";
import type { Priority } from "../../kube/queue.ts";
import type { ObjectKey } from "../../model/object.ts";
import { SCALED_JOB } from "../../model/scaled-job.ts";
import type { Clock } from "../../model/time.ts";
import type { Scope } from "../../objects/scope.ts";
import { Jobs } from "../../targets/jobs.ts";
import type { Enqueue, Reconciler, Revisit } from "../controller.ts";
import type { Writer } from "../writer.ts";
import type { JobMemory } from "./context.ts";
import { reconcileJobs } from "./reconcile.ts";
import { JobWriter, SETTLE_MS, type JobWriterOptions } from "./writer.ts";

export interface JobReconcilerOptions extends JobWriterOptions {
  jobFleet: JobFleet;
  scope: Pick<Scope, "runs">;
  clock: Clock;
}

/** What lasts for one term, and only while there are ScaledJobs to run. */
interface Term {
  end: AbortController;
  jobs: Jobs;
  writer: JobWriter;
  memories: Map<ObjectKey, JobMemory>;
  keysByUid: Map<string | undefined, ObjectKey>;
}

/** Says which changes concern which ScaledJob, and keeps the leader's watch of Jobs. */
export class ScaledJobReconciler implements Reconciler {
  readonly kind = SCALED_JOB.kind;
  readonly #options: JobReconcilerOptions;
  #add: Enqueue = () => {};
  #term: Term | undefined;
  #listFrom = Infinity;

  constructor(options: JobReconcilerOptions) {
    this.#options = options;
  }

  watch(enqueue: Enqueue): void {
    this.#add = enqueue;
    this.#options.jobFleet.onChange((key) => enqueue(key, "routine"));
    this.#options.scaledJobs.onChange((key, current, previous) => {
      const edited = current?.generation !== previous?.generation || current?.paused !== previous?.paused;
      enqueue(key, edited ? "edited" : "routine");
    });
  }

  *sweep(): Iterable<[ObjectKey, Priority]> {
    this.#listFrom = this.#options.clock().now + SETTLE_MS;
    for (const { key } of this.#options.scaledJobs.values()) yield [key, "routine"];
  }

  forget(): void {
    this.#term?.end.abort();
    this.#term = undefined;
  }

  reconcile(key: ObjectKey, fenced: Writer): Promise<Revisit> | "gone" {
    const { scaledJobs, scope, jobFleet, clock } = this.#options;
    const object = scaledJobs.get(key);
    if (this.#term?.memories.get(key)?.uid !== object?.uid) this.#drop(key);
    if (!object || !scope.runs(object.namespace)) {
      if (this.#term?.memories.size === 0) this.forget();
      return "gone";
    }
    const { jobs, writer, memories, keysByUid } = (this.#term ??= this.#begin(fenced));
    const { uid, generation, paused } = object;
    const progress = { generation, paused };
    const memory = memories.get(key) ?? { uid, unsure: new Set(), deleted: new Set(), progress };
    if (memory.progress.generation !== generation || memory.progress.paused !== paused)
      memory.progress = progress;
    memories.set(key, memory);
    keysByUid.set(uid, key);

    const waitMs = this.#listFrom - clock().now;
    if (waitMs > 0) this.#add(key, "routine", waitMs);
    return reconcileJobs(
      { object, memory, jobFleet, writer, clock },
      waitMs > 0 ? undefined : jobs.of(object),
    );
  }

  #drop(key: ObjectKey): void {
    this.#term?.keysByUid.delete(this.#term.memories.get(key)?.uid);
    this.#term?.memories.delete(key);
  }

  #begin(fenced: Writer): Term {
    const options = this.#options;
    const end = new AbortController();
    const jobs = new Jobs(options.kube, options.log, end.signal);
    const keysByUid: Term["keysByUid"] = new Map();
    jobs.onSync(() => keysByUid.forEach((key) => this.#add(key, "routine")));
    jobs.onChange((uid) => {
      const key = keysByUid.get(uid);
      if (key) this.#add(key, "routine");
    });
    const writer = new JobWriter(options, jobs, fenced);
    return { end, jobs, writer, memories: new Map(), keysByUid };
  }
}
