import { tokensOf } from "../../lang/promql/lint/tokens.ts";

/** The functions that take a window, which MetricsQL lets a query leave out. */
const ROLLUP =
  /^(\w+_over_(time|sum)|rollup\w*|(changes|delta|increase|rate)(_prometheus|_pure)?|i(delta|deriv|rate)|deriv(_fast)?|hoeffding_bound_\w+|holt_winters|integrate|lag|lifetime|predict_linear|resets|scrape_interval)$/i;
/** MetricsQL's `2i` is two steps. */
const IN_STEPS = /^[\d.]+i$/;

/** The first function or duration whose window is the step of the request. Prometheus itself allows none. */
export function windowLeftToStep(query: string): string | undefined {
  const tokens = tokensOf(query);
  // For each open bracket, the function that still lacks its window.
  const open: (string | undefined)[] = [];
  for (const [index, { text }] of tokens.entries()) {
    const before = tokens[index - 1]?.text ?? "";
    if (IN_STEPS.test(text)) return text;
    if (text === "(") open.push(ROLLUP.test(before) ? before : undefined);
    else if (text === "[") open.splice(-1, 1, undefined);
    else if (text === ")" && open.at(-1) !== undefined) return open.at(-1);
    else if (text === ")") open.pop();
  }
  return undefined;
}
