import { parsePromQl, type Selector } from "../../lang/promql/index.ts";
import { insertionsOf, parseTemplate, TemplateFault } from "../../lang/template.ts";
import type { Template, TemplateFields } from "../../lang/template.ts";
import { describePath, describeProblem, isError, type Path, type Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { nearest } from "../../scalers/fields.ts";
import { compilePattern, Naming, type Filter } from "./naming.ts";
import { Part } from "./shape.ts";

const QUERY_FIELDS = {
  Series: "text",
  LabelMatchers: "text",
  GroupBy: "text",
  GroupBySlice: "keyed",
  LabelValuesByName: "keyed",
} as const;
const LABEL_FIELDS = { Resource: "text", Group: "text" } as const;

export type QueryTemplate = Template<keyof typeof QUERY_FIELDS>;

/** A label that names objects of a resource. */
export interface Override {
  label: string;
  group: string;
  resource: string;
}

export interface Rule {
  /** Equal for rules that are written alike, wherever they stand. */
  id: string;
  path: Path;
  /** Such as `rules[2]`. */
  title: string;
  seriesQuery: Selector;
  naming: Naming;
  /** In order of label. */
  overrides: readonly Override[];
  labelTemplate: Template<keyof typeof LABEL_FIELDS> | undefined;
  namespaced: boolean;
  metricsQuery: QueryTemplate;
  /** A rule with an error keeps its names and serves nothing, lest an earlier rule serve them in another meaning. */
  error: string | undefined;
}

/** There is no rule if it cannot be told which metrics it means. */
export function parseRule(value: unknown, path: Path): { rule: Rule | undefined; problems: Problem[] } {
  const problems: Problem[] = [];
  const whole = new Part(value, path, problems);
  const fields = whole.fields("seriesQuery", "seriesFilters", "resources", "name", "metricsQuery");
  const seriesQuery = seriesQueryOf(fields.seriesQuery);
  const naming = namingOf(fields.seriesFilters, fields.name);
  const resources = fields.resources.fields("overrides", "template", "namespaced");
  const rest = {
    overrides: overridesOf(resources.overrides),
    labelTemplate: labelTemplateOf(resources.template),
    namespaced: resources.namespaced.boolean() ?? true,
    metricsQuery: metricsQueryOf(fields.metricsQuery),
  };
  if (!seriesQuery || !naming) return { rule: undefined, problems };
  const [fault] = problems.filter(isError).map(describeProblem);
  const id = digest(fault ?? value, seriesQuery);
  return {
    rule: { id, path, title: describePath(path), seriesQuery, naming, ...rest, error: fault },
    problems,
  };
}

function seriesQueryOf(part: Part): Selector | undefined {
  const text = part.text()?.trim();
  if (text === undefined) return undefined;
  const parsed = parsePromQl(text);
  if (parsed?.kind === "selector" && parsed.rangeMs === undefined && parsed.offsetMs === 0) return parsed;
  const remedy = 'write one such as http_requests_total{namespace!="",pod!=""}';
  return part.refuse(`is ${text ? "no series selector" : "missing"}; ${remedy}`);
}

function namingOf(seriesFilters: Part, name: Part): Naming | undefined {
  const filters = seriesFilters.items().map(filterOf);
  const { matches, as } = name.fields("matches", "as");
  const [source, given] = [matches.text(), as.text()];
  const pattern = source === undefined ? undefined : matches.attempt(() => compilePattern(source || ".*"));
  if (!pattern || given === undefined || !filters.every((filter) => filter !== undefined)) return undefined;
  if (!given && pattern.groupCount() > 1)
    return as.refuse("is required, because name.matches has several groups; write one such as ${1}_${2}");
  const naming = new Naming(filters, pattern, given || `$${pattern.groupCount()}`);
  for (const stray of naming.strayGroups) {
    const remedy = /^\$\d+\D/.test(stray) ? stray.replace(/^\$(\d+)/, "write $${$1}") : "add that group";
    as.warn(`has ${stray}, which is no group of name.matches and so stands for nothing; ${remedy}`);
  }
  return naming;
}

function filterOf(part: Part): Filter | undefined {
  const { is, isNot } = part.fields("is", "isNot");
  const [wanted, unwanted] = [is.text(), isNot.text()];
  if (!wanted === !unwanted) return part.refuse("must have exactly one of is and isNot");
  const pattern = (wanted ? is : isNot).attempt(() => compilePattern(wanted || (unwanted ?? "")));
  return pattern && { pattern, mustMatch: Boolean(wanted) };
}

function overridesOf(part: Part): Override[] {
  const overrides = part.entries().flatMap(([label, entry]): Override | [] => {
    const { group, resource } = entry.fields("group", "resource");
    const name = resource.text()?.toLowerCase();
    if (name === "") resource.refuse("is missing; name one such as pod or namespace");
    return name ? { label, group: group.text() ?? "", resource: name } : [];
  });
  overrides.sort((a, b) => (a.label < b.label ? -1 : 1));
  const labels = new Map<string, string>();
  for (const { label, group, resource } of overrides) {
    const key = `${resource.replace(/s$/, "")}.${group}`;
    const first = labels.get(key);
    if (first)
      part.warn(`maps both ${first} and ${label} to ${resource}; ${first} wins where a series has both`);
    else labels.set(key, label);
  }
  return overrides;
}

function labelTemplateOf(part: Part): Rule["labelTemplate"] {
  const template = templateOf(part, LABEL_FIELDS);
  if (!template?.length) return undefined;
  const namesResource = insertionsOf(template).some(({ field }) => field === "Resource");
  return namesResource ? template : part.refuse("lacks <<.Resource>>; add it, or use overrides");
}

function metricsQueryOf(part: Part): QueryTemplate {
  const template = templateOf(part, QUERY_FIELDS);
  if (template?.every((piece) => typeof piece === "string" && piece.trim() === ""))
    part.refuse("is missing; write one such as sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)");
  if (template && insertionsOf(template).some(({ field, key }) => field === "LabelValuesByName" && !key))
    part.refuse('inserts all of .LabelValuesByName; pick a label, as in <<index .LabelValuesByName "pod">>');
  return template ?? [];
}

function templateOf<Field extends string>(
  part: Part,
  fields: TemplateFields<Field>,
): Template<Field> | undefined {
  const text = part.text();
  try {
    return text === undefined ? undefined : parseTemplate(text, fields);
  } catch (fault) {
    if (!(fault instanceof TemplateFault)) throw fault;
    if (fault.unknownField === undefined) return part.refuse(fault.message);
    const names = Object.keys(fields);
    const meant = nearest(fault.unknownField, names);
    return part.refuse(
      `${fault.message}; ${meant ? `did you mean .${meant}?` : `use .${names.join(", .")}`}`,
    );
  }
}
