import type { ResourceKind } from "../../../src/adapter/kinds.ts";
import { customQuestion } from "../../../src/adapter/question.ts";
import type { Binding } from "../../../src/adapter/rules/query.ts";
import { parseRuleSet } from "../../../src/adapter/rules/rule-set.ts";

export const SUM = "sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)";

const kind = (resource: string, singular: string, namespaced = true, group = ""): ResourceKind => ({
  id: group ? `${resource}.${group}` : resource,
  ...{ group, version: "v1", resource, singular, kind: singular, namespaced },
});
export const POD = kind("pods", "pod");
export const INGRESS = kind("ingresses", "ingress", true, "networking.k8s.io");
const all = [POD, kind("namespaces", "namespace", false), INGRESS];
export const kinds = {
  all,
  named: (name: string) => all.find(({ resource, singular }) => name === resource || name === singular),
};

export const rule = (fields: object = {}) => ({
  seriesQuery: "busy",
  resources: { template: "<<.Resource>>" },
  metricsQuery: SUM,
  ...fields,
});
export const ruleSet = (...rules: object[]) => parseRuleSet({ rules }).set!;

export function binding(metricsQuery = SUM): Binding {
  return {
    rule: ruleSet(rule({ metricsQuery })).custom[0]!,
    series: "busy",
    label: "pod",
    namespaceLabel: "namespace",
  };
}

export function question(asked: object = {}) {
  return customQuestion(POD, {
    namespace: "shop",
    name: "*",
    selector: "app=web",
    metric: "busy",
    metricSelector: "",
    ...asked,
  });
}
