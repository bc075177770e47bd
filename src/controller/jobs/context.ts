import type { JobFleet } from "../../fleet/job-fleet.ts";
import type { ScaledJob } from "../../model/scaled-job.ts";
import type { Clock } from "../../model/time.ts";
import type { Poll } from "../../policy/jobs/poll.ts";
import type { JobWriter } from "./writer.ts";

/** Writes at a time. A reconcile makes one such batch and gives up its worker, so a burst holds up no other object. */
export const BATCH = 10;

/** The creations that one poll asked for. */
export interface Burst {
  polledAt: number;
  owed: number;
  made: number;
  /** The values behind it. */
  why: string;
}

/** What the leader remembers of one spec, until it is edited, paused or resumed. */
export interface Progress {
  readonly generation: number;
  readonly paused: boolean;
  poll?: Poll;
  burst?: Burst | undefined;
  /** Why the last Job was not created, how often in a row that happened, and when to try again. */
  refusal?: { message: string; count: number; until: number } | undefined;
  /** A new template that failed its trial is not tried again before this time. */
  trialAt?: number | undefined;
  /** The Jobs deleted so far, once the template has passed its trial. */
  replaced?: number | undefined;
  /** The reasons of the Events about readings that were last recorded. */
  reported?: string;
}

/** What the leader remembers of one UID, for one term. */
export interface JobMemory {
  readonly uid: string;
  /** The names of creates that got no answer. They are sent again before any new name, so none can make two Jobs. */
  readonly unsure: Set<string>;
  /** The UIDs of Jobs that we deleted, which the cache may still hold. */
  readonly deleted: Set<string>;
  progress: Progress;
}

/** One reconcile of one ScaledJob. */
export interface JobContext {
  object: ScaledJob;
  memory: JobMemory;
  jobFleet: JobFleet;
  writer: JobWriter;
  clock: Clock;
}

/** Runs `work` on the first batch, and rejects with the first error only when all of it has ended. */
export async function inBatch<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const results = await Promise.allSettled(items.slice(0, BATCH).map(work));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
