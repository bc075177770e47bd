import { quote } from "../../lang/promql/index.ts";
import { fillTemplate } from "../../lang/template.ts";
import type { Term } from "../../model/label-selector.ts";
import type { Terms } from "../selector.ts";
import type { Rule } from "./rule.ts";

/** What serves a metric's name. */
export interface Binding {
  rule: Rule;
  series: string;
  /** The label that names the objects. Empty for an external metric. */
  label: string;
  namespaceLabel: string | undefined;
}

export interface Scope {
  /** Empty for none. */
  namespace: string;
  metricSelector: Terms;
}

const SIGNS = { "=": "=", "!=": "!=", in: "=~", notin: "!~", exists: "!=", absent: "=" };
const INSIDE_PATTERN = /[=!]~\s*(?:"[^"]*|'[^']*|`[^`]*)$/;

/** Whether the query must be narrowed to the namespace. */
export function needsNamespace({ rule, label }: Binding, { namespace }: Scope): boolean {
  return namespace !== "" && (label !== "" || rule.namespaced);
}

/** The rule's query for these objects. Names and values must be free of quotes, as `Question` has them. */
export function queryFor(binding: Binding, scope: Scope, names: readonly string[]): string {
  const { rule, series, label, namespaceLabel } = binding;
  const terms: Term[] = [...scope.metricSelector];
  if (namespaceLabel && needsNamespace(binding, scope))
    terms.push({ key: namespaceLabel, operator: "=", values: [scope.namespace] });
  if (label) terms.push({ key: label, operator: names.length > 1 ? "in" : "=", values: names });

  return fillTemplate(rule.metricsQuery, ({ field, key }, before) => {
    switch (field) {
      case "Series":
        return series;
      case "LabelMatchers":
        return terms.map(matcherOf).join();
      case "GroupBy":
        return label;
      case "GroupBySlice":
        return key === undefined ? `[${label}]` : key === "0" ? label : undefined;
      case "LabelValuesByName": {
        const values = terms.findLast((term) => term.key === key)?.values.join("|");
        // Brackets escape a dot within any kind of quotes.
        return INSIDE_PATTERN.test(before) ? values?.replaceAll(".", "[.]") : values;
      }
    }
  });
}

function matcherOf({ key, operator, values }: Term): string {
  const sign = SIGNS[operator];
  const text = values.join("|");
  // Only Prometheus 3 has labels such as app.kubernetes.io/name, and wants them in quotes.
  const name = /^[a-z_]\w*$/i.test(key) ? key : quote(key);
  return name + sign + quote(sign.endsWith("~") ? text.replaceAll(".", "\\.") : text);
}
