import type { ScrapeAge } from "./scrape.ts";

export type FailureKind =
  | "timeout"
  | "connection"
  | "unauthorized"
  | "throttled"
  | "serverError"
  /** Any other status that is no success. */
  | "rejected"
  /** Oversized, malformed, or of a shape that gives no single number. */
  | "badReply"
  | "empty"
  | "partial"
  /** The address guard, an allow list or our own RBAC stands in the way. */
  | "forbidden"
  /** Credentials are missing or unusable. This never counts towards a fallback. */
  | "credentials";

/** What is known of why a result is empty. */
export interface Absence {
  kind:
    /** Nobody asked, since no workload that goes by it has a replica. */
    | "unchecked"
    /** Its data is being collected, or was until it ended in good order. */
    | "ended"
    /** It has had no data lately. That is a true zero, unless the trigger remembers some. */
    | "unseen"
    /** It had data, from a target that is down or gone. */
    | "lost"
    | "unknown";
  /** As in `Sample`. Absent for a true zero. */
  lowerBound?: string;
  /** Whether the series are there now, and only the query's own filter or arithmetic left no number. */
  hasSeries?: boolean;
  /** For how many polls in all this verdict stands, and how many of those are still to come. */
  keptFor: number;
  pollsLeft: number;
}

export interface Sample {
  /** One finite number per metric, in the order described. */
  values: readonly number[];
  /** Set by a source that judges activity itself; otherwise the activation threshold decides. */
  active?: boolean;
  /** An empty or NaN result taken as 0, or a partial one that was used. */
  caveat?: "empty" | "partial";
  /** Set if the true value may be higher, to the cause and its remedy. Such a value may only wake or raise. */
  lowerBound?: string;
  /** Set with an empty result whose meaning the user has left to upbeat. */
  absence?: Absence;
  /** Set by a source that cannot see the work that consumers hold, so that its 0 may hide some. */
  hidesHeldWork?: boolean;
  /** Set if the value names a count, as a cron trigger's does. The HPA's tolerance must not keep it from that. */
  exact?: boolean;
  /** Set by a source that knows when its value next changes, so that it is read again just then. */
  changesInMs?: number;
}

/** Why a query gave no value. The message is shown to users, so it never holds a secret. */
export interface Failure {
  kind: FailureKind;
  message: string;
  /** The HTTP status, if there was one. */
  status?: number;
}

/** One run of a query, as plain data. Times are by the monotonic clock. */
export type Result<T> = {
  askedAt: number;
  latencyMs: number;
  /** How long the query waited for a slot at its origin. */
  waitedMs: number;
  /** Set if the query is timed to the scrapes that feed it. */
  scrape?: ScrapeAge;
  /** Set on a failure that no leader has weighed. It may be this replica's alone, so it starts no fallback. */
  unconfirmed?: boolean;
} & ({ ok: true; value: T } | { ok: false; error: Failure });

/** An error that names no kind is a reply that its parser did not foresee. */
export function failureOf({ kind = "badReply", message, status }: Error & Partial<Failure>): Failure {
  return status === undefined ? { kind, message } : { kind, message, status };
}
