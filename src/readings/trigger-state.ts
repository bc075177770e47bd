import { isDeepStrictEqual } from "node:util";
import { LONGEST_RETRY_WAIT_MS } from "../collector/schedule.ts";
import type { ExternalMetric } from "../model/plan.ts";
import { NO_LOG, type TriggerLog } from "../model/reading.ts";
import type { Failure, Result, Sample } from "../model/result.ts";
import { countsTowardsFallback } from "../policy/object/assess.ts";
import { expectsDataAfter } from "./empty-result.ts";

const VALUES_KEPT = 20;
const TIMER_SLACK_MS = 250;

/** All that is known of one trigger. */
export interface TriggerState {
  /** The source's key, which outlasts a loss of credentials. */
  key: string | undefined;
  metrics: readonly ExternalMetric[] | undefined;
  latest: Result<Sample> | undefined;
  pushedAt: number | undefined;
  /** When the last failure that was counted began. */
  countedAt: number;
  /** Whether it has had data whose end nothing explains, so that a source that knows of none is blind. */
  expectsData: boolean;
  log: TriggerLog;
}

export type TriggerEvent =
  /** `follows` says that it takes over from a source whose value may serve until its own is there. */
  | { kind: "source"; key: string; follows: boolean }
  | { kind: "described"; metrics: readonly ExternalMetric[] }
  /** A result that the query had before this trigger shared it. */
  | { kind: "inherited"; result: Result<Sample> | undefined }
  /** `wasStale` says that the value before it had grown too old. */
  | {
      kind: "result";
      result: Result<Sample>;
      wasStale: boolean;
      intervalMs: number;
      failureThreshold?: number;
    }
  | { kind: "pushed" }
  /** There is nothing to query: it has no usable credentials. */
  | { kind: "unusable"; error: Failure };

export const NO_STATE: TriggerState = {
  key: undefined,
  metrics: undefined,
  latest: undefined,
  pushedAt: undefined,
  countedAt: -Infinity,
  expectsData: false,
  log: NO_LOG,
};

export function stateAfter(state: TriggerState, event: TriggerEvent, now: number): TriggerState {
  const { latest, pushedAt, log } = state;
  switch (event.kind) {
    case "source":
      // The failures of another query say nothing about this one.
      return {
        ...state,
        key: event.key,
        latest: event.follows ? latest : undefined,
        log: event.key === state.key ? log : { ...log, failures: 0 },
      };
    case "described":
      return isDeepStrictEqual(event.metrics, state.metrics)
        ? state
        : { ...state, metrics: event.metrics, latest: undefined };
    case "inherited":
      return event.result ? { ...state, ...taken(state, event.result) } : state;
    case "pushed":
      return { ...state, pushedAt: now };
    case "unusable": {
      const { error } = event;
      const failed = { ok: false, error, askedAt: now, latencyMs: 0, waitedMs: 0 } as const;
      return {
        ...state,
        latest: failed,
        pushedAt: undefined,
        log: { ...log, lastError: { message: error.message, at: now } },
      };
    }
    case "result": {
      const { result, wasStale } = event;
      const counts =
        !result.ok &&
        countsTowardsFallback(result.error.kind) &&
        isDue(state, result.askedAt, event.intervalMs) &&
        // The failure that starts a fallback must be one that a leader has weighed.
        !(result.unconfirmed && log.failures === event.failureThreshold);
      const failures = result.ok ? 0 : log.failures + Number(counts);
      const staleSpell = wasStale && latest ? { from: latest.askedAt, to: now } : log.staleSpell;
      return {
        ...state,
        ...taken(state, result),
        pushedAt: result.askedAt >= (pushedAt ?? Infinity) ? undefined : pushedAt,
        countedAt: counts ? result.askedAt : state.countedAt,
        log: logAfter({ ...log, staleSpell, failures }, result),
      };
    }
  }
}

function taken(
  { expectsData }: TriggerState,
  latest: Result<Sample>,
): Pick<TriggerState, "latest" | "expectsData"> {
  return { latest, expectsData: latest.ok ? expectsDataAfter(expectsData, latest.value) : expectsData };
}

/** Failures count at the trigger's own pace, however often others who share its query have it run. */
function isDue({ log, countedAt }: TriggerState, askedAt: number, intervalMs: number): boolean {
  return (
    log.failures === 0 || askedAt - countedAt >= Math.min(intervalMs, LONGEST_RETRY_WAIT_MS) - TIMER_SLACK_MS
  );
}

function logAfter(log: TriggerLog, result: Result<Sample>): TriggerLog {
  const history = log.history
    .slice(1 - VALUES_KEPT)
    .concat(result.ok ? (result.value.values[0] ?? NaN) : NaN);
  const next = { ...log, history, waitedMs: result.waitedMs };
  if (caveatOf(result) === "empty")
    Object.assign(next, { empties: log.empties + 1, ignoresEmpty: result.ok });
  if (result.ok) return Object.assign(next, { successes: log.successes + 1 });
  const status = statusOf(result);
  return Object.assign(next, {
    lastError: { message: result.error.message, at: result.askedAt },
    errors: { ...log.errors, [status]: (log.errors?.[status] ?? 0) + 1 },
  });
}

export function caveatOf(result: Result<Sample>): Sample["caveat"] {
  if (result.ok) return result.value.caveat;
  const { kind } = result.error;
  return kind === "empty" || kind === "partial" ? kind : undefined;
}

export function statusOf(result: Result<Sample>): string {
  return result.ok || caveatOf(result) ? "200" : `${result.error.status ?? "error"}`;
}
