import pLimit from "p-limit";
import { comesFromRules } from "../../adapter/question.ts";
import type { HpaMetricAnswer, PlainHpaExplanation } from "../../explain/plain-hpas/answers.ts";
import { ApiError, unless } from "../../kube/errors.ts";
import { listOf } from "../../kube/list.ts";
import { HPAS, pathOf } from "../../kube/resources.ts";
import type { KubeApi } from "../../kube/types.ts";
import type { MetricSpec, RawHpa } from "../../model/hpa.ts";
import { spellLabels } from "../../model/label-selector.ts";
import { parseQuantity } from "../../model/quantity.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { ask } from "../explain/api.ts";
import { judge, type Answer, type Verdict } from "./verdict.ts";

/** upbeat's value is up to 15 s old, so the attempts must span that. */
export const COMPARE_ATTEMPTS = 5;
export const COMPARE_PAUSE_MS = 5000;
/** The adapter lists pods at five requests a second. */
const CONCURRENT_HPAS = 4;

export interface Compared extends Verdict {
  namespace: string;
  hpa: string;
  metric: string;
}

export interface Comparing {
  kube: Pick<KubeApi, "request">;
  /** Undefined for all. */
  namespace: string | undefined;
  /** A share, such as 0.05. */
  tolerance: number;
  /** The version in which the provider serves each API, or undefined if there is nothing to compare with. */
  versions: Record<"custom" | "external", string | undefined>;
  pause(ms: number): Promise<unknown>;
}

interface Subject {
  namespace: string;
  name: string;
  /** By index in `spec.metrics`. */
  open: Map<number, Answer[]>;
  results: Map<number, Compared>;
}

/** Asks upbeat and the provider for each metric of each plain HPA. What differs is asked again a few times. */
export async function compareAll(comparing: Comparing): Promise<Compared[]> {
  const { kube, namespace, versions } = comparing;
  const isCompared = (metric: MetricSpec): boolean =>
    comesFromRules(metric) && Boolean(metric.external ? versions.external : versions.custom);
  const subjects = await listOf(kube, pathOf(HPAS, namespace), ({ metadata, spec }: RawHpa): Subject => {
    const open = new Map(
      (spec.metrics ?? []).flatMap((metric, index) => (isCompared(metric) ? [[index, []]] : [])),
    );
    return { namespace: metadata.namespace ?? "", name: metadata.name, open, results: new Map() };
  });
  const limit = pLimit(CONCURRENT_HPAS);
  for (let attempt = 0; attempt < COMPARE_ATTEMPTS; attempt++) {
    const open = subjects.filter((subject) => subject.open.size > 0);
    if (open.length === 0) break;
    if (attempt > 0) await comparing.pause(COMPARE_PAUSE_MS);
    await Promise.all(open.map((subject) => limit(compareHpa, subject, comparing)));
  }
  return subjects.flatMap(({ results }) => [...results.values()]);
}

async function compareHpa({ namespace, name, open, results }: Subject, comparing: Comparing): Promise<void> {
  const explanation = await unless(
    404,
    ask<Partial<PlainHpaExplanation>>(comparing.kube, "explanations", namespace, `hpa:${name}`),
  );
  for (const [index, theirs] of open) {
    const metric = explanation?.metrics?.[index];
    const ours = metric ? answerOf(metric) : { problem: "it does not know the HPA as a plain one" };
    // Without a path, as when the target is missing, the HPA controller asks nobody.
    theirs.push(
      metric?.path ? await askProvider(metric.path, comparing) : { problem: "there is nothing to read" },
    );
    const isUnsettled = !metric?.state || metric.state === "pending";
    const verdict: Verdict = isUnsettled
      ? {
          verdict: "differs",
          detail: `upbeat has no answer: ${metric?.servedBy ? `it is served by ${metric.servedBy}` : ours.values ? "" : ours.problem}`,
        }
      : judge(ours, theirs, comparing.tolerance);
    results.set(index, {
      namespace,
      hpa: name,
      metric: metric?.name ?? `spec.metrics[${index}]`,
      ...verdict,
    });
    if (verdict.verdict !== "differs") open.delete(index);
  }
}

function answerOf({ state, values = [], problem = "" }: HpaMetricAnswer): Answer {
  if (state !== "served") return { problem };
  return {
    values: new Map(values.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value]]))),
  };
}

interface ValueList {
  items?:
    | { describedObject?: { name: string }; metricLabels?: Record<string, string> | null; value: string }[]
    | null;
}

async function askProvider(path: string, { kube, versions }: Comparing): Promise<Answer> {
  const versioned = path.replace(/^(\/apis\/custom[^/]+)\/\w+/, `$1/${versions.custom}`);
  try {
    const { items } = await kube.request<ValueList>("GET", versioned, { timeoutMs: 60_000 });
    if (!items?.length) return { problem: "it gives no item" };
    const pairs = items.map(({ describedObject, metricLabels, value }): [string, number] => {
      return [describedObject?.name ?? spellLabels(metricLabels ?? {}), parseQuantity(value) ?? Infinity];
    });
    return { values: new Map(pairs) };
  } catch (error) {
    // A refusal of the caller, or a provider that is down, proves nothing.
    if (!(error instanceof ApiError) || error.code === 401 || error.code === 403) throw error;
    if (error.code > 500)
      throw new Error(`the provider does not answer (${error.message})`, { cause: error });
    return { problem: messageOf(error) };
  }
}
