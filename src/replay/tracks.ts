import type { ExternalMetric, TriggerPlan } from "../model/plan.ts";
import { NO_LOG, type Reading } from "../model/reading.ts";
import type { Sample } from "../model/result.ts";
import { cronSampler, type CronConfig } from "../scalers/cron.ts";
import { DOUBT, type Scenario, type Series, type Settings, type Span } from "./types.ts";

/** What one trigger would have answered. It is asked for times that never go back. */
export interface Track {
  plan: TriggerPlan;
  metrics: readonly ExternalMetric[];
  /** Undefined for a query that fails. */
  sampleAt(now: number): Sample | undefined;
  /** The answer stays the same until then. */
  steadyUntil(now: number): number;
}

export function gapIsZero({ type, config }: TriggerPlan, { gaps }: Settings): boolean {
  const mayBeEmpty = type === "prometheus" || type === "loki";
  return (
    gaps !== "outage" && mayBeEmpty && (config as { ignoreNullValues?: boolean }).ignoreNullValues !== false
  );
}

function recorded(
  series: Series,
  doubts: Series | undefined,
  { from, stepMs }: Span,
  gap: Sample | undefined,
): Omit<Track, "plan" | "metrics"> {
  const indexAt = (now: number): number => Math.floor((now - from) / stepMs);
  let end = 0;
  return {
    sampleAt(now) {
      const index = indexAt(now);
      const [value = NaN, doubt] = [series[index], doubts?.[index]];
      const sample = Number.isNaN(value) ? gap : { values: [value] };
      if (!sample || !doubt) return sample;
      return {
        ...sample,
        lowerBound: "the history is in doubt",
        ...(doubt === DOUBT.infinite && { active: true }),
      };
    },
    steadyUntil(now) {
      const index = indexAt(now);
      end = Math.max(end, index + 1);
      while (
        end < series.length &&
        Object.is(series[end], series[index]) &&
        doubts?.[end] === doubts?.[index]
      )
        end++;
      return from + end * stepMs;
    },
  };
}

function scheduled(config: CronConfig): Omit<Track, "plan" | "metrics"> {
  const sampleAt = cronSampler(config);
  return { sampleAt, steadyUntil: (now) => now + sampleAt(now).changesInMs };
}

/** Of the triggers that have a history, cpu and memory among them. */
export function tracksOf({ plan: { triggers }, series, doubts, span, settings }: Scenario): Track[] {
  return triggers.flatMap((plan) => {
    const { index, description } = plan;
    const { name, target } =
      description.kind === "external" ? description.metric : { name: plan.type, target: 1 };
    const values = series.get(index);
    const answers = values
      ? recorded(values, doubts?.get(index), span, gapIsZero(plan, settings) ? { values: [0] } : undefined)
      : plan.type === "cron" && scheduled(plan.config as CronConfig);
    return answers ? { plan, metrics: [{ name: `s${index}-${name}`, target }], ...answers } : [];
  });
}

export const isQueried = ({ plan }: Track): boolean => plan.description.kind !== "resource";

/** The reading after a query at `askedAt`, which followed so many failures in a row. */
export function readingAt(track: Track, askedAt: number, failures: number): Reading {
  const { plan, metrics } = track;
  const sample = track.sampleAt(askedAt);
  if (sample)
    return {
      plan,
      metrics,
      pushed: false,
      log: NO_LOG,
      outcome: { kind: "value", sample, askedAt, latencyMs: 0 },
    };
  const outcome = { kind: "failed", cause: "empty", message: "no data", askedAt, latencyMs: 0 } as const;
  return { plan, metrics, pushed: false, log: { ...NO_LOG, failures: failures + 1 }, outcome };
}
