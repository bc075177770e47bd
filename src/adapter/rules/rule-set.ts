import { parseDocument } from "yaml";
import { describePath, isError, notice, type Path, type Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { parseRule, type Rule } from "./rule.ts";
import { Part } from "./shape.ts";

/** In each of `rules` and `externalRules`. */
export const MAX_RULES = 2000;
/** A ConfigMap holds no more. */
export const MAX_RULES_BYTES = 1 << 20;

export type Section = "custom" | "external";

export interface RuleSet extends Record<Section, readonly Rule[]> {
  /** Equal for sets that serve alike. */
  id: string;
  problems: readonly Problem[];
}

export const NO_RULES: RuleSet = { id: "", custom: [], external: [], problems: [] };

const RESOURCE_RULES_NOT_SERVED =
  "are not served: upbeat has no metrics.k8s.io. Install metrics-server before you remove prometheus-adapter, " +
  "or HPAs on cpu and memory stop scaling";

/** Throws for text that is not one YAML document. */
export function readRulesText(text: string): unknown {
  if (text.length > MAX_RULES_BYTES) throw new Error(`is over ${MAX_RULES_BYTES >> 20} MiB; shorten it`);
  // Go reads YAML 1.1, in which `namespaced: no` is false.
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), { version: "1.1", logLevel: "silent" });
  // Like the adapter, read the first document and pass over the rest.
  const fault = document.errors.find(({ code }) => code !== "MULTIPLE_DOCS");
  if (fault) throw new Error(`is not valid YAML: ${fault.message.split("\n")[0]?.replace(/:$/, "")}`);
  return document.toJS();
}

/**
 * There is no set if the file as a whole is broken. A rule that an edit has broken is replaced by what it was in
 * `previous`.
 */
export function parseRuleSet(value: unknown, previous = NO_RULES): { set?: RuleSet; problems: Problem[] } {
  const problems: Problem[] = [];
  const file = new Part(value, [], problems);
  // A file that is being written is empty for a moment.
  if (file.value === undefined) file.refuse("is empty; to serve nothing, write rules: []");
  const { rules, externalRules, resourceRules } = file.fields("rules", "externalRules", "resourceRules");
  const lists = [rules, externalRules].map((list) => {
    const items = list.items();
    if (items.length > MAX_RULES) list.refuse(`are over ${MAX_RULES}; join some with a wider seriesQuery`);
    return items;
  });
  if (problems.some(isError)) return { problems };
  if (resourceRules.entries().length > 0)
    problems.push(notice("resource-rules", resourceRules.path, RESOURCE_RULES_NOT_SERVED));
  const custom = parseSection(lists[0] ?? [], previous.custom, problems);
  const external = parseSection(lists[1] ?? [], previous.external, problems);
  const id = digest(...[custom, external].map((section) => section.map((rule) => rule.id + rule.title)));
  return { set: { id, custom, external, problems }, problems };
}

function parseSection(
  items: readonly { value: unknown; path: Path }[],
  previous: readonly Rule[],
  problems: Problem[],
): Rule[] {
  const parsed = items.map(({ value, path }) => ({ path, ...parseRule(value, path) }));
  const ids = new Set(parsed.map(({ rule }) => rule?.id));
  const gone = previous.filter(({ id, error }) => !ids.has(id) && !error);
  return parsed.flatMap(({ path, rule, problems: own }) => {
    problems.push(...own);
    if (rule && !rule.error) return rule;
    const title = describePath(path);
    const former =
      gone.find((old) => rule && sameSeries(old, rule)) ?? gone.find((old) => old.title === title);
    if (!former) return rule ?? [];
    problems.push(
      notice("doubtful-rule", path, "is served as it was before the edit, until upbeat restarts"),
    );
    return { ...former, path, title };
  });
}

function sameSeries(a: Rule, b: Rule): boolean {
  return digest(a.seriesQuery) === digest(b.seriesQuery);
}
