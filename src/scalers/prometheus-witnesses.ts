import { childrenOf, parsePromQl, selectorText } from "../lang/promql/index.ts";
import type { Expression, Selector } from "../lang/promql/index.ts";
import { quoted } from "../model/text.ts";
import { blind, unknown, type Verdict } from "./empty.ts";
import { parsePrometheusVector, type SendQuery } from "./prometheus-reply.ts";

export const MAX_WITNESSED_SELECTORS = 16;
const HOUR_MS = 3_600_000;
const NEED_TWO_SAMPLES =
  /^(i?rate|increase|i?delta|deriv|predict_linear|holt_winters|double_exponential_smoothing)$/;
/** A target takes the place of another if it has the same of these. One job often scrapes every annotated pod. */
const SAME_APPLICATION = "job,namespace,kubernetes_namespace,service,container,app,app_kubernetes_io_name";

const TRUE_ZERO: Verdict = { kind: "ended" };
/** A result needs all of its selectors, so the one with the worst news decides. */
const WORST_FIRST = ["lost", "unknown", "unseen", "ended"];
/** Either side of an `or` will do, but one that never had data does not excuse one that has lost it. */
const EITHER_FIRST = ["ended", "lost", "unseen", "unknown"];

/** A selector without whose series the result is empty. */
interface Need extends Selector {
  samples: 1 | 2;
}

type Sign = keyof ReturnType<typeof signsOf>;

/** Whether an empty result of the query is a true zero. `hadSeries` says that the cheapest question may settle it. */
export async function judgeEmptyResult(
  query: string,
  ask: SendQuery,
  signal: AbortSignal,
  hadSeries: boolean,
): Promise<Verdict> {
  const tree = parsePromQl(query);
  if (!tree) return unknown("upbeat cannot read the query to find out why");
  const needs = new Map<string, Need>();
  verdictOn(tree, (need) => (needs.set(JSON.stringify(need), need), TRUE_ZERO));
  if (needs.size === 0) return TRUE_ZERO;
  if (needs.size > MAX_WITNESSED_SELECTORS)
    return unknown("the query has too many selectors to find out why");

  const keys = [...needs.keys()];
  const judge = async (asked: (sign: string) => boolean): Promise<Verdict> => {
    const questions = [...needs.values()].flatMap((need, index) =>
      Object.entries(signsOf(need))
        .filter(([sign, series]) => series && asked(sign))
        .map(([sign, series]) => `label_replace(count(${series}),"witness","${index} ${sign}","","")`),
    );
    const { series, partial } = parsePrometheusVector(await ask(questions.join(" or "), signal));
    if (partial) return unknown("the server had warnings when asked why", "check its stores");
    const shown = new Set(series.map(({ labels }) => labels.witness));
    return verdictOn(tree, (need) =>
      verdictOf(need, (sign) => shown.has(`${keys.indexOf(JSON.stringify(need))} ${sign}`)),
    );
  };
  // The first sign costs as much as the query. The others read an hour of samples.
  if (hadSeries && (await judge((sign) => sign === "usable")).kind === "ended")
    return { ...TRUE_ZERO, hasSeries: true };
  return judge(() => true);
}

/** Each is PromQL that gives a series if the sign is there. */
function signsOf(need: Need): Record<"usable" | "present" | "had" | "down" | "gone" | "exists", string> {
  const selector = selectorText(need);
  const offset = need.offsetMs ? ` offset ${Math.round(need.offsetMs)}ms` : "";
  const window = `[${Math.ceil(Math.max(HOUR_MS, need.rangeMs || 0))}ms]`;
  const had = `count by(job,instance)(count_over_time(${selector}${window}))`;
  const theirTargets = `(count_over_time(up${window}) and on(job,instance) ${had})`;
  // A label that the metric never has is a slip, whereas a value may be yet to come.
  const labelled = need.matchers
    .filter(({ operator, value }) => operator === "=" && value !== "")
    .map(({ label }) => ({ label, operator: "!=" as const, value: "" }));
  return {
    usable: need.rangeMs
      ? `count_over_time(${selector}[${Math.ceil(need.rangeMs)}ms]${offset})>=${need.samples}`
      : selector + offset,
    present: need.rangeMs || offset ? selector : "",
    had,
    down: `up==0 and on(job,instance) ${had}`,
    gone: `(${had} unless on(job) up==1) or (${theirTargets} unless on(${SAME_APPLICATION}) up==1)`,
    exists: need.name === undefined ? "" : selectorText({ name: need.name, matchers: labelled }),
  };
}

function verdictOf(need: Need, shows: (sign: Sign) => boolean): Verdict {
  const selector = quoted(selectorText(need));
  const lost = (cause: string, remedy: string): Verdict => ({
    kind: "lost",
    lowerBound: blind(cause, remedy),
  });
  if (shows("usable")) return TRUE_ZERO;
  if (shows("present")) {
    return need.offsetMs
      ? unknown(`${selector} has no samples at its offset`, "wait until it has")
      : unknown(
          `${selector} has too few samples in its window`,
          "make the window four scrape intervals long",
        );
  }
  if (shows("down")) return lost(`a target that had ${selector} is down`, "mend the exporter");
  if (shows("gone")) return lost(`no target is up that could give ${selector}`, "bring its exporter back");
  if (shows("had")) return TRUE_ZERO;
  if (shows("exists")) return { kind: "unseen" };
  return unknown(`no series has the name and labels of ${selector}`, "check their spelling and the exporter");
}

function verdictOn(expression: Expression, judge: (need: Need) => Verdict, samples: 1 | 2 = 1): Verdict {
  if (expression.kind === "selector") return judge({ ...expression, samples });
  const name = expression.kind === "call" ? expression.name : "";
  const operator = expression.kind === "binary" ? expression.operator : "";
  // These make a result empty by having series, not by lacking them.
  if (name.startsWith("absent")) return TRUE_ZERO;
  const operands = childrenOf(expression).slice(0, operator === "unless" ? 1 : undefined);
  const order = operator === "or" ? EITHER_FIRST : WORST_FIRST;
  const [first = TRUE_ZERO] = operands
    .map((operand) => verdictOn(operand, judge, NEED_TWO_SAMPLES.test(name) ? 2 : 1))
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  return first;
}
