import type { TriggerPlan } from "../../model/plan.ts";
import { doubtsOf, idleSchedule, obstacleTo } from "../../replay/doubts.ts";
import { gapIsZero } from "../../replay/tracks.ts";
import {
  DOUBT,
  sampleCount,
  type Scenario,
  type Series,
  type Settings,
  type Span,
} from "../../replay/types.ts";
import type { PrometheusQuery } from "../../scalers/prometheus.ts";
import type { HistoryFlags } from "./flags.ts";
import { fetchHistories, MAX_SAMPLES, type History } from "./fetch.ts";
import { blindHoles } from "./holes.ts";
import { queriesOf } from "./queries.ts";
import type { Line } from "./report.ts";
import { schedulesSelecting, type Subject } from "./subject.ts";
import { isoOf } from "./times.ts";

/** Past this many samples, a step that is finer than the HPA's period grows towards it. */
const USUAL_SAMPLES = 100_000;

/** A subject with its history, ready to run. */
export interface Case {
  subject: Subject;
  scenario: Scenario;
  loads: Line[];
  /** What a replay of it cannot know. */
  notes: string[];
}

function spanOf(subjects: readonly Subject[], { from, to: end, step, hpaPeriod }: HistoryFlags): Span {
  // The future has no data, which must not pass for a time without load.
  const to = Math.min(end, Math.floor(Date.now() / 1000) * 1000);
  if (from >= to) throw new Error("--from must come before --to, and lie in the past");
  const fineMs = Math.min(15_000, ...subjects.map(({ plan }) => plan.pollingIntervalMs));
  const affordableMs = Math.ceil((to - from) / USUAL_SAMPLES / 1000) * 1000;
  const stepMs = step ?? Math.min(hpaPeriod, Math.max(fineMs, affordableMs));
  if (sampleCount({ from, to, stepMs: Math.min(stepMs, hpaPeriod) }) > MAX_SAMPLES)
    throw new Error(`that is over ${MAX_SAMPLES} samples; give a later --from`);
  // VictoriaMetrics and caching proxies move a range down to multiples of its step, which would lose its last point.
  return { from: from - (from % stepMs), to, stepMs };
}

function showProgress(done: number, total: number): void {
  if (total < 4) return;
  const text = `Fetched ${done} of ${total} pieces`;
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${done < total ? `${text}\r` : ""}`);
  else if (done % Math.ceil(total / 4) === 0 || done === total) console.error(text);
}

function settingsOf(flags: HistoryFlags): Settings {
  const { hpaPeriod: hpaPeriodMs, downscaleWindow: downWindowMs, startup: startupMs, gaps, replicas } = flags;
  return {
    hpaPeriodMs,
    downWindowMs,
    startupMs,
    gaps,
    replicas,
    earlyByDefault: flags.earlyScaleUp === "on",
  };
}

/** What the manifest or the caller says of an empty result wins. */
function needsWitnesses(trigger: TriggerPlan, settings: Settings): boolean {
  const { ignoreNullValues } = trigger.config as { ignoreNullValues?: boolean };
  return settings.gaps === "checked" && gapIsZero(trigger, settings) && ignoreNullValues === undefined;
}

const textsOf = (queries: ReadonlyMap<number, PrometheusQuery>): Map<number, string> =>
  new Map([...queries].map(([index, { query }]) => [index, query]));

/** One for each subject, all over the same span. */
export async function fetchCases(subjects: readonly Subject[], flags: HistoryFlags): Promise<Case[]> {
  const asked = spanOf(subjects, flags);
  const queries = queriesOf(subjects, flags);
  const cases = subjects.map((subject, index) => ({
    subject,
    queries: queries[index] ?? new Map<number, PrometheusQuery>(),
  }));
  for (const { subject, queries } of cases) {
    const obstacle = obstacleTo(subject.plan, textsOf(queries));
    if (obstacle) throw new Error(`${subject.label}: ${obstacle}`);
  }
  const histories = await fetchHistories(
    queries.flatMap((some) => [...some.values()]),
    asked,
    showProgress,
  );

  // The time before Prometheus's oldest data must not pass for a time without load.
  const firsts = [...histories.values()].map(({ series }) =>
    series.findIndex((value) => !Number.isNaN(value)),
  );
  const skipped = firsts.length > 0 ? Math.min(...firsts) : 0;
  const span = { ...asked, from: asked.from + skipped * asked.stepMs };
  const notes =
    skipped > 0 ? [`There is no data before ${isoOf(span.from)}, so the replay starts then.`] : [];
  const settings = settingsOf(flags);

  const caseOf = async ({ subject, queries }: (typeof cases)[number]): Promise<Case> => {
    const { object, plan } = subject;
    const [series, doubts] = [new Map<number, Series>(), new Map<number, Series>()];
    for (const [index, query] of queries) {
      const history = histories.get(query) as History;
      const [values, marks] = [history.series.subarray(skipped), history.doubts.slice(skipped)];
      const blind = needsWitnesses(plan.triggers[index] as TriggerPlan, settings)
        ? await blindHoles(query, values, span)
        : [];
      for (const { from, to } of blind) for (let at = from; at < to; at++) marks[at] ||= DOUBT.blind;
      series.set(index, values);
      if (marks.some(Boolean)) doubts.set(index, marks);
    }
    const scenario: Scenario = {
      object,
      plan,
      schedules: schedulesSelecting(subject),
      span,
      series,
      doubts,
      settings,
    };
    const texts = textsOf(queries);
    const idle = subject.schedules.flatMap(({ plan: given }) => idleSchedule(given, scenario));
    const loads = [...series].map(([index, values]) => ({ label: texts.get(index) ?? "", values }));
    return { subject, scenario, loads, notes: [...notes, ...doubtsOf(scenario, texts), ...idle] };
  };
  return Promise.all(cases.map(caseOf));
}
