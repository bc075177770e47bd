import { childrenOf, parsePromQl, type Expression } from "../../lang/promql/index.ts";
import { insertionsOf } from "../../lang/template.ts";
import { queryFor, type Binding, type Scope } from "./query.ts";

const STAND_INS = ["upbeat-first", "upbeat-second"];
/** Their result depends on all the series together. */
const MIXING = new Set(["scalar", "absent", "absent_over_time", "info", "count_values"]);

/** `free` does not depend on the names, `apart` has each object's value from its own series, and `mixed` has not. */
type Dependence = "free" | "apart" | "mixed";

/**
 * Whether an object's value is the same whichever other objects are in the query, so that HPAs can share one.
 * That holds for `sum(x{…}) by (pod)`, and not for `topk(1, x{…})` or `x{…} / scalar(count(x{…}))`.
 */
export function keepsObjectsApart(binding: Binding, scope: Scope): boolean {
  const { rule, label } = binding;
  if (insertionsOf(rule.metricsQuery).some(({ key }) => key === label)) return false;
  const expression = parsePromQl(queryFor(binding, scope, STAND_INS));
  return expression !== undefined && dependenceOf(expression, label) !== "mixed";
}

function dependenceOf(expression: Expression, label: string): Dependence {
  if (expression.kind === "selector")
    return expression.matchers.some(({ value }) => value === STAND_INS.join("|")) ? "apart" : "free";
  const operands = childrenOf(expression).map((child) => dependenceOf(child, label));
  if (operands.every((one) => one === "free")) return "free";
  return !operands.includes("mixed") && keepsLabel(expression, label) ? "apart" : "mixed";
}

function keepsLabel(expression: Expression, label: string): boolean {
  if ("name" in expression && MIXING.has(expression.name ?? "")) return false;
  switch (expression.kind) {
    case "call": {
      const [, written] = expression.args;
      return !(expression.name.startsWith("label_") && written?.kind === "string" && written.value === label);
    }
    case "aggregation":
      return expression.by?.includes(label) ?? expression.without?.includes(label) === false;
    case "binary":
      return expression.on?.includes(label) ?? !expression.ignoring?.includes(label);
    default:
      return true;
  }
}
