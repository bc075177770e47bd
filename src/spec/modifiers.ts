import type { ModifiersPlan } from "../model/plan.ts";
import { error, notice, type Problem } from "../model/problem.ts";
import type { ScaledObjectSpec } from "../model/schemas/scaled-object.ts";
import { quoted } from "../model/text.ts";
import { doubtAboutZone, explainUnknownZone } from "../lang/cron/zone-names.ts";
import { findZone } from "../lang/cron/zone.ts";
import { compileFormula } from "../lang/formula/index.ts";
import { explainName, type Mentions, type Names } from "../lang/formula/names.ts";
import { isResourceTrigger, MAX_TRIGGERS, type Trigger } from "./triggers.ts";

const FORMULA = ["spec", "advanced", "scalingModifiers", "formula"];
// Looser than a trigger's numbers: KEDA takes ".5", "5." and "+5" here.
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/;

/** An empty block, as charts render it and KEDA stores it, asks for nothing. */
export function usesModifiers(spec: ScaledObjectSpec): boolean {
  const { formula, target, activationTarget, metricType } = spec.advanced?.scalingModifiers ?? {};
  return Boolean(formula || target || activationTarget || metricType);
}

function toNumber(text: string): number {
  return DECIMAL.test(text.trim()) && Number.isFinite(Number(text)) ? Number(text) : NaN;
}

/** KEDA cuts this target to thousandths, though it rounds a trigger's. */
function cutToThousandths(target: number): number {
  return target < 1e12 ? Math.trunc(target * 1000) / 1000 : target;
}

export function planModifiers(spec: ScaledObjectSpec, problems: Problem[]): ModifiersPlan | undefined {
  if (!usesModifiers(spec)) return undefined;
  const given = spec.advanced?.scalingModifiers ?? {};
  const refuse = (field: keyof typeof given, message: string): void =>
    void problems.push(error(["spec", "advanced", "scalingModifiers", field], message));

  const target = cutToThousandths(toNumber(given.target ?? ""));
  if (!given.target) refuse("target", 'is required beside a formula; add one such as "10"');
  else if (!(target >= 0.001)) {
    refuse("target", `${quoted(given.target)} is not a number of at least 0.001; write one such as "10"`);
  }

  const activationText = given.activationTarget || "0";
  const activationTarget = toNumber(activationText);
  if (Number.isNaN(activationTarget)) {
    refuse("activationTarget", `${quoted(activationText)} is not a number; write one such as "0"`);
  }

  // KEDA's older CRDs do not restrict this field.
  const metricType: string = given.metricType || "AverageValue";
  if (metricType !== "AverageValue" && metricType !== "Value") {
    refuse("metricType", `${quoted(metricType)} does not suit a formula; use AverageValue or Value`);
    return undefined;
  }

  if (!given.formula) {
    refuse("formula", "is required; add one, or remove scalingModifiers");
    return undefined;
  }
  const triggers = spec.triggers ?? [];
  // The list of triggers is refused, and with it the object.
  if (triggers.length > MAX_TRIGGERS) return undefined;
  const names = namesOf(triggers);
  const compiled = compileFormula(given.formula, names.usable, names.resources);
  if (!compiled.ok) {
    refuse("formula", compiled.message);
    return undefined;
  }
  const { formula, mentions } = compiled;
  problems.push(...zoneProblems(mentions), ...coverageProblems(mentions, names, triggers));
  return { formula, target, activationTarget, metricType };
}

function namesOf(triggers: readonly Trigger[]): Names {
  const [usable, resources] = [[] as string[], new Map<string, string>()];
  for (const trigger of triggers) {
    if (trigger.name && isResourceTrigger(trigger)) resources.set(trigger.name, trigger.type);
    else if (trigger.name) usable.push(trigger.name);
  }
  return { usable, resources };
}

/** Also of a zone in a branch that the trial run did not take. */
function zoneProblems({ zones }: Mentions): Problem[] {
  return [...zones].flatMap((name) => {
    if (!findZone(name)) return [error(FORMULA, `timezone() ${explainUnknownZone(name)}`)];
    const doubt = doubtAboutZone(name);
    return doubt ? [notice("fixed-zone", FORMULA, `timezone() ${doubt}`)] : [];
  });
}

function coverageProblems(mentions: Mentions, names: Names, triggers: readonly Trigger[]): Problem[] {
  const strangers = [...mentions.triggers].filter((name) => !names.usable.includes(name));
  const problems = strangers
    .slice(0, 1)
    .map((name) =>
      notice("doubtful-formula", FORMULA, `$env[${quoted(name)}] is always nil; ${explainName(name, names)}`),
    );
  for (const [index, trigger] of triggers.entries()) {
    const { name } = trigger;
    if (isResourceTrigger(trigger) || (name && (mentions.anyTrigger || mentions.triggers.has(name))))
      continue;
    const remedy = name ? `use ${quoted(name)} in the formula` : "give it a name and use that in the formula";
    const message = `is left out of the formula, so it can never add a replica; ${remedy}, or remove the trigger`;
    problems.push(notice("doubtful-formula", ["spec", "triggers", index], message));
  }
  return problems;
}
