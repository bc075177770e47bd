import { queryFor } from "../../adapter/rules/query.ts";
import { parseRuleSet, readRulesText } from "../../adapter/rules/rule-set.ts";
import type { Rule } from "../../adapter/rules/rule.ts";
import { promQlFault } from "../../lang/promql/lint/syntax.ts";
import { notice, type Path, type Problem } from "../../model/problem.ts";
import { isObject, valueAt } from "../../net/json.ts";
import { messageOf } from "../../telemetry/logger.ts";
import { mappingAt, textAt, type Mapping } from "./manifest.ts";

/** The file's sections, by their names under a chart's `rules`. */
const IN_VALUES = { rules: "custom", externalRules: "external", resourceRules: "resource" };
/** In the adapter's own chart, in upbeat's, and below a parent chart. */
const CHARTS = [[], ["adapter"], ["prometheus-adapter"], ["upbeat", "adapter"]];
/** Other tools' files have `rules` too. */
const MARK = /\b(seriesQuery|metricsQuery|containerQuery)["']?\s*:/;

function holdsRules(sections: Mapping): boolean {
  const { rules, externalRules, resourceRules } = sections;
  const isRule = (one: unknown): boolean => isObject(one) && ("seriesQuery" in one || "metricsQuery" in one);
  return [rules, externalRules].flat().some(isRule) || valueAt(resourceRules, "cpu") !== undefined;
}

/** The problems of prometheus-adapter's rules in a file, a ConfigMap or a chart's values. Undefined if it has none. */
export function ruleProblems(value: Mapping): Problem[] | undefined {
  const kind = textAt(value, "kind");
  if (kind === undefined && holdsRules(value)) return problemsOf(value, (path) => path);
  const found =
    kind === "ConfigMap"
      ? inConfigMap(value)
      : kind === undefined
        ? inValues(value, [])
        : kind === "HelmRelease"
          ? inValues(value, ["spec", "values"])
          : [];
  return found.length > 0 ? found.flat() : undefined;
}

function inConfigMap(value: Mapping): Problem[][] {
  return Object.entries(mappingAt(value, "data")).flatMap(([key, text]): Problem[][] => {
    if (typeof text !== "string" || !/\.(ya?ml|json)$/.test(key) || !MARK.test(text)) return [];
    try {
      return [problemsOf(readRulesText(text), (path) => ["data", key, ...path])];
    } catch (error) {
      return [[notice("invalid-rule", ["data", key], messageOf(error))]];
    }
  });
}

function inValues(value: Mapping, root: string[]): Problem[][] {
  return CHARTS.flatMap((chart): Problem[][] => {
    const at = [...root, ...chart, "rules"];
    const given = mappingAt(value, ...at);
    const sections = Object.fromEntries(
      Object.entries(IN_VALUES).map(([section, key]) => [section, given[key]]),
    );
    const place = ([section, ...rest]: Path): Path => [
      ...at,
      IN_VALUES[section as keyof typeof IN_VALUES],
      ...rest,
    ];
    return holdsRules(sections) ? [problemsOf(sections, place)] : [];
  });
}

function problemsOf(file: unknown, place: (path: Path) => Path): Problem[] {
  const { set, problems } = parseRuleSet(file);
  const advice = [
    ...(set?.custom ?? []).flatMap((rule) => adviceOn(rule, false)),
    ...(set?.external ?? []).flatMap((rule) => adviceOn(rule, true)),
  ];
  return [...problems, ...advice].map((problem) => ({ ...problem, path: place(problem.path) }));
}

/** What loads, and then fails each read. */
function adviceOn(rule: Rule, isExternal: boolean): Problem[] {
  const { path, overrides, labelTemplate, namespaced } = rule;
  if (rule.error) return [];
  const example = { rule, series: "series", label: isExternal ? "" : "pod", namespaceLabel: "namespace" };
  const fault = promQlFault(
    queryFor(example, { namespace: "a", metricSelector: [{ key: "b", operator: "=", values: ["c"] }] }, [
      "d",
    ]),
  );
  const resources = overrides.map(({ resource }) => resource.replace(/s$/, ""));
  const needsNamespace = isExternal
    ? namespaced
    : resources.some((one) => !["node", "persistentvolume"].includes(one));
  const gap = labelTemplate
    ? undefined
    : needsNamespace && !resources.includes("namespace")
      ? `maps no label to namespaces, so reads fail; add one to overrides${isExternal ? ", or set namespaced to false" : ""}`
      : !isExternal &&
        resources.length === 0 &&
        "maps no label to a resource, so the rule serves nothing; add overrides";
  return [
    ...(gap ? [notice("doubtful-rule", [...path, "resources"], gap)] : []),
    ...(fault ? [notice("invalid-query", [...path, "metricsQuery"], fault)] : []),
  ];
}
