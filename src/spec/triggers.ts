import type { TriggerPlan } from "../model/plan.ts";
import { error, isError, notice, type Path, type Problem } from "../model/problem.ts";
import type { ScaledObjectSpec } from "../model/schemas/scaled-object.ts";
import { quoted } from "../model/text.ts";
import { nearest, unknownKeys, type Fields } from "../scalers/fields.ts";
import { findScaler, type ParseContext } from "../scalers/index.ts";
import { explainUnknownType } from "./trigger-types.ts";

export const MAX_TRIGGERS = 200;
/** Of the metadata of all of an object's triggers together. */
export const MAX_TOTAL_KEYS = 5000;
export const MAX_TOTAL_LENGTH = 512 * 1024;

export type Trigger = ScaledObjectSpec["triggers"][number];
type ObjectContext = Pick<ParseContext, "namespace" | "objectName" | "underFormula" | "reachesZero">;

/** Whether the HPA reads it from the resource metrics API. */
export function isResourceTrigger({ type }: Trigger): boolean {
  return type === "cpu" || type === "memory";
}

/** A flag of a trigger's metadata, as its scaler will read it. */
export function isTrue(text = ""): boolean {
  return /^(true|t|1)$/i.test(text.trim());
}

function metricTypeProblems({ metricType }: Trigger, underFormula: boolean): Problem[] {
  if (!metricType || metricType === "AverageValue" || metricType === "Value") return [];
  if (metricType === "Utilization") {
    return [error(["metricType"], "Utilization is only for cpu and memory; use AverageValue or Value")];
  }
  // Under a formula a trigger's own type never reaches the HPA, so KEDA takes any text.
  const message = `${quoted(metricType)} is not a metric type; use AverageValue or Value`;
  return [underFormula ? notice("no-effect", ["metricType"], message) : error(["metricType"], message)];
}

/** A key that only some triggers need is missed after the metadata has been read, so its refusal lacks the hint. */
function namingMisspelling(
  problem: Problem,
  fields: Fields,
  metadata: Readonly<Record<string, string>>,
): Problem {
  const key = String(problem.path[1]);
  if (!isError(problem) || !fields[key] || fields[key].required || key in metadata) return problem;
  const known = Object.entries(fields).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  const misspelt = unknownKeys(metadata, known).find((given) => nearest(given, known) === key);
  if (misspelt === undefined) return problem;
  return {
    ...problem,
    message: `${problem.message}; the metadata has ${quoted(misspelt)}; did you mean ${key}?`,
  };
}

function planTrigger(
  trigger: Trigger,
  index: number,
  context: ObjectContext,
): { plan?: TriggerPlan; problems: Problem[] } {
  const { type, name, metadata, metricType, useCachedMetrics = false, authenticationRef } = trigger;
  const scaler = findScaler(type);
  if (!scaler) return { problems: [error(["type"], explainUnknownType(type))] };

  const parsed = scaler.parse(metadata ?? {}, {
    ...context,
    metricType: metricType || undefined,
    hasAuthentication: Boolean(authenticationRef?.name),
  });
  const problems = parsed.problems.map((problem) =>
    namingMisspelling(problem, scaler.fields, metadata ?? {}),
  );
  if (!isResourceTrigger(trigger)) problems.push(...metricTypeProblems(trigger, context.underFormula));
  if (useCachedMetrics && (isResourceTrigger(trigger) || type === "cron")) {
    problems.push(error(["useCachedMetrics"], `a ${type} trigger has nothing to cache; remove the field`));
  }
  if (problems.some(isError)) return { problems };

  const plan: TriggerPlan = {
    index,
    name: name || undefined,
    type: scaler.type,
    config: parsed.config,
    description: scaler.describe(parsed.config),
    metricType: (metricType || scaler.metricType?.(parsed.config)) === "Value" ? "Value" : "AverageValue",
    useCachedMetrics,
    authentication: authenticationRef?.name
      ? { kind: authenticationRef.kind || "TriggerAuthentication", name: authenticationRef.name }
      : undefined,
  };
  return { plan, problems };
}

function isOversized(triggers: readonly Trigger[]): boolean {
  let [keys, length] = [0, 0];
  for (const { metadata } of triggers) {
    for (const key in metadata) {
      length += key.length + (metadata[key]?.length ?? 0);
      if (++keys > MAX_TOTAL_KEYS || length > MAX_TOTAL_LENGTH) return true;
    }
  }
  return false;
}

/** The plans of the triggers that are sound. What is wrong with the others is added to `problems`. */
export function planTriggers(
  triggers: readonly Trigger[],
  context: ObjectContext,
  problems: Problem[],
): TriggerPlan[] {
  if (triggers.length === 0 || triggers.length > MAX_TRIGGERS) {
    const message = `has ${triggers.length} triggers; give it between 1 and ${MAX_TRIGGERS}`;
    problems.push(error(["spec", "triggers"], message));
    return [];
  }
  if (isOversized(triggers)) {
    const message = `has over ${MAX_TOTAL_KEYS} keys or ${MAX_TOTAL_LENGTH} characters of metadata in all; shorten it`;
    problems.push(error(["spec", "triggers"], message));
    return [];
  }
  // map() allocates exactly, whereas an array that was pushed to keeps spare room for as long as it lives.
  const plans = triggers.map((trigger, index) => {
    const at = (path: Path): Path => ["spec", "triggers", index, ...path];
    const { name } = trigger;
    const first = triggers.findIndex((other) => other.name === name);
    if (name && first < index) {
      problems.push(
        error(at(["name"]), `${quoted(name)} already names trigger ${first}; rename one of them`),
      );
    }
    const planned = planTrigger(trigger, index, context);
    for (const problem of planned.problems) problems.push({ ...problem, path: at(problem.path) });
    return planned.plan;
  });
  return plans.every((plan) => plan !== undefined) ? plans : plans.filter((plan) => plan !== undefined);
}
