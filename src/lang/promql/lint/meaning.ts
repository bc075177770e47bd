// Queries that are well formed, and still do not give a workload's load as one number.

import type { ProblemCode } from "../../../model/problem-codes.ts";
import { quoted } from "../../../model/text.ts";
import { childrenOf, selectorsOf, type Expression } from "../tree.ts";

export interface QueryDoubt {
  code: ProblemCode;
  /** It continues the word "query". */
  message: string;
}

const TAKES_RANGE = /^(i?rate|increase|i?delta|deriv|changes|resets|predict_linear|\w+_over_time)$/;
/** What these give does not grow with a counter's total. */
const SHEDS_TOTAL =
  /^(i?rate|increase|i?delta|deriv|changes|resets|timestamp|group|(count|absent|present)(_over_time)?)$/;
const GIVES_ONE = /^(scalar|vector|absent(_over_time)?|time|pi)$/;

/** Only `_total` and `_bucket` are sure signs. Many a gauge ends in `_count`, and a colon marks a recorded rule. */
function rawCounter(part: Expression): string | undefined {
  if (part.kind === "selector") return /^[^:]+_(total|bucket)$/.exec(part.name ?? "")?.[0];
  if ((part.kind === "call" || part.kind === "aggregation") && SHEDS_TOTAL.test(part.name)) return undefined;
  if (part.kind === "binary") {
    // produced_total - consumed_total is a backlog.
    if (part.operator === "-" && selectorsOf(part.right).length > 0) return undefined;
    if (part.operator === "and" || part.operator === "unless") return rawCounter(part.left);
  }
  return childrenOf(part).map(rawCounter).find(Boolean);
}

function callWithoutRange(part: Expression): string | undefined {
  const isRange = (arg: Expression): boolean => "rangeMs" in arg && arg.rangeMs !== undefined;
  if (part.kind === "call" && TAKES_RANGE.test(part.name) && !part.args.some(isRange)) return part.name;
  return childrenOf(part).map(callWithoutRange).find(Boolean);
}

/** The labels that the query itself groups its result by. What a bare selector gives, only its source knows. */
function groupedBy(part: Expression): readonly string[] {
  switch (part.kind) {
    case "aggregation":
      return part.by ?? [];
    case "call": {
      const labels = GIVES_ONE.test(part.name) ? [] : part.args.flatMap(groupedBy);
      return part.name.startsWith("histogram_")
        ? labels.filter((label) => !/^(le|vmrange)$/.test(label))
        : labels;
    }
    case "binary": {
      const [left, right] = [groupedBy(part.left), groupedBy(part.right)];
      const isNumber = (side: Expression): boolean => selectorsOf(side).length === 0;
      if (part.operator === "or" || isNumber(part.left) || isNumber(part.right)) return [...left, ...right];
      // Matching keeps only the series that both sides have.
      return left.filter((label) => right.includes(label));
    }
    default:
      return childrenOf(part).flatMap(groupedBy);
  }
}

function openLabel(query: Expression): string | undefined {
  const pinned = new Set(
    selectorsOf(query)
      .flatMap(({ matchers }) => matchers)
      .filter(({ operator, value }) => operator === "=" || (operator === "=~" && /^[\w-]*$/.test(value)))
      .map(({ label }) => label),
  );
  return groupedBy(query).find((label) => !pinned.has(label));
}

export function doubtsAbout(query: Expression): QueryDoubt[] {
  const [counter, call, label] = [rawCounter(query), callWithoutRange(query), openLabel(query)];
  const doubts: QueryDoubt[] = [];
  if (counter) {
    const message = `reads ${quoted(counter)} as it is, and a counter only grows; unless it is a gauge, put it in rate(…[2m])`;
    doubts.push({ code: "counter-without-rate", message });
  }
  if (call) {
    const message = `calls ${call} without a range, which only VictoriaMetrics allows; add one, as in ${call}(…[2m])`;
    doubts.push({ code: "rate-without-range", message });
  }
  if (label) {
    const message = `gives a series for each ${quoted(label)}, and fails once there are two; remove it from by (…), or put max(…) around the query`;
    doubts.push({ code: "several-series", message });
  }
  return doubts;
}
