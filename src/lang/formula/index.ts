import type { Formula, FormulaResult } from "../../model/plan.ts";
import { Evaluation } from "./evaluation.ts";
import { Fault, OverflowFault, TypeFault } from "./fault.ts";
import { MAX_FORMULA_LENGTH } from "./limits.ts";
import type { Mentions, Names } from "./names.ts";
import { Parser } from "./parser.ts";
import type { Node } from "./tree.ts";
import { isNumeric, toFloat, typeOf } from "./values.ts";

type Triggers = ReadonlyMap<string, number | null>;

export type Compiled = { ok: true; formula: Formula; mentions: Mentions } | { ok: false; message: string };

/** Parses a `scalingModifiers` formula and, as KEDA does, tries it with every trigger at -1. Pure. */
export function compileFormula(
  text: string,
  variableNames: readonly string[],
  resources: Names["resources"] = new Map(),
): Compiled {
  if (text.length > MAX_FORMULA_LENGTH) {
    return { ok: false, message: `the formula is longer than ${MAX_FORMULA_LENGTH} characters` };
  }
  try {
    const parser = new Parser(text, { usable: variableNames, resources });
    const tree = parser.formula();
    tryOut(text, tree, variableNames);
    return {
      ok: true,
      mentions: parser.mentions,
      formula: { text, evaluate: (variables, wallMs) => evaluate(text, tree, variables, wallMs) },
    };
  } catch (error) {
    return failure(error, text);
  }
}

function tryOut(text: string, tree: Node, names: readonly string[]): void {
  const triggers = new Map(names.map((name) => [name, -1]));
  try {
    resultOf(text, tree, triggers, 0);
  } catch (error) {
    if (error instanceof Fault && !(error instanceof TypeFault))
      error.message += " (tried with every trigger at -1)";
    // At -1, int(a / (b + 1)) divides by zero. Go makes some int of that, so KEDA takes the formula.
    if (!(error instanceof OverflowFault)) throw error;
  }
  // A mistake in a branch that only a busy day reaches should not wait for that day.
  try {
    new Evaluation(triggers, 0, true).valueOf(tree);
  } catch (error) {
    if (error instanceof TypeFault || !(error instanceof Fault)) throw error;
  }
}

function evaluate(text: string, tree: Node, triggers: Triggers, wallMs: number): FormulaResult {
  try {
    const value = resultOf(text, tree, triggers, wallMs);
    if (value === null || Number.isFinite(value)) return { ok: true, value };
    return { ok: false, message: `the result is ${value}; guard a division, as in a / max(b, 1)` };
  } catch (error) {
    return failure(error, text);
  }
}

function resultOf(text: string, tree: Node, triggers: Triggers, wallMs: number): number | null {
  const value = new Evaluation(triggers, wallMs).valueOf(tree);
  if (value === null) {
    // Nil asks for the fallback count, which the mere `max` of an empty array must not bring about.
    if (text.includes("??") || [...triggers.values()].includes(null)) return null;
    throw new Fault("the result is nil; give a default with ??");
  }
  if (isNumeric(value) || typeof value === "string") return toFloat(value);
  const remedy = typeof value === "boolean" ? "; write condition ? 1 : 0" : "";
  throw new TypeFault(`the result must be a number, not ${typeOf(value)}${remedy}`);
}

function failure(error: unknown, text: string): { ok: false; message: string } {
  return {
    ok: false,
    message: error instanceof Fault ? error.locatedIn(text) : `internal error: ${String(error)}`,
  };
}
