import { ALLOW_SOURCE_ANNOTATION } from "../model/plan.ts";
import { holdsSecret, TOKEN_URL_PARAMETERS } from "../model/shared-credentials.ts";
import { sourceRuleProblem } from "../net/rules.ts";
import { namedAddresses } from "./named-addresses.ts";
import { unusable } from "../net/errors.ts";

function annotatedRules(annotation: string | undefined): string[] | undefined {
  const rules = annotation?.split(/[\s,]+/).filter(Boolean);
  const problem =
    rules?.length === 0
      ? "it is empty; add a rule or remove it"
      : rules?.map(sourceRuleProblem).find(Boolean);
  if (problem) unusable(`${ALLOW_SOURCE_ANNOTATION}: ${problem}`);
  return rules;
}

/**
 * The only addresses that a trigger may call with a ClusterTriggerAuthentication, or undefined if it may call
 * any. `authored` are the parameters that the administrator filled, and so the only ones that can name one.
 */
export function boundAddresses(
  annotation: string | undefined,
  authored: readonly string[],
  parameters: Readonly<Record<string, string>>,
): string[] | undefined {
  const rules = annotatedRules(annotation);
  const named = namedAddresses(
    Object.fromEntries(Object.entries(parameters).filter(([name]) => authored.includes(name))),
  );
  if (!holdsSecret(authored)) return rules;
  // A token endpoint is sent the client's secret, and needs no rule because the administrator names it.
  const chosen = TOKEN_URL_PARAMETERS.find((name) => parameters[name] && !authored.includes(name));
  if (chosen) unusable(`${chosen} comes from env, which a workload's author sets; take it from a ConfigMap`);
  return [...(rules ?? []), ...named];
}
