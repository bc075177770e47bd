import { distance } from "fastest-levenshtein";
import { selectorText } from "../lang/promql/index.ts";
import type { Listing } from "./listing.ts";
import { containing, rememberedMs, rulesFor, withName, type Catalogue } from "./lookup.ts";
import type { Subject } from "./question.ts";
import type { RuleSet } from "./rules/rule-set.ts";
import type { Rule } from "./rules/rule.ts";

const NEAR_NAMES = 5;
const SERIES_FOLLOWED = 3;
const RULES_FOLLOWED = 8;

/** Sentences on where a name was lost: what became of the series that look like it, and which names are served. */
export async function whyLost(
  subject: Subject,
  rules: RuleSet,
  listing: Listing,
  catalogue: Catalogue,
  signal: AbortSignal,
): Promise<string[]> {
  const { metric, kind } = subject;
  const own = rulesFor(rules, subject);
  const fragments = [metric, ...own.map(({ naming }) => naming.fragmentFor(metric) ?? "")].filter(Boolean);
  const stem = fragments.reduce((shortest, one) => (one.length < shortest.length ? one : shortest), metric);
  const series = { name: undefined, matchers: [containing(stem)] };
  const alike = (await catalogue.prometheus.names(series, rememberedMs(catalogue), signal))
    .filter((name) => name.includes(stem))
    .sort((a, b) => a.length - b.length);
  const fates = alike.slice(0, SERIES_FOLLOWED).map((name) => fateOf(name, subject, own, catalogue, signal));
  const near = nearNames(metric, (kind ? listing.custom.get(kind) : listing.external) ?? []);
  return [
    own.length === 0 && `There are no ${kind ? "rules" : "externalRules"}.`,
    ...servedElsewhere(subject, listing),
    alike.length === 0 && `Prometheus has no series with ${stem} in its name.`,
    ...(await Promise.all(fates)),
    near.length > 0 && `Near names that are served: ${near.join(", ")}.`,
    ...listing.problems.slice(0, 3),
  ].filter((sentence) => sentence !== false);
}

function servedElsewhere({ metric, kind }: Subject, { custom, external }: Listing): (string | false)[] {
  const others = [...custom].flatMap(([other, metrics]) => (metrics.has(metric) ? other.id : []));
  const cased = kind
    ? undefined
    : [...external].find((name) => name !== metric && name.toLowerCase() === metric);
  return [
    others.length > 0 &&
      `${metric} is served for ${others.join(", ")}, but not ${kind ? `for ${kind.id}` : "by externalRules"}.`,
    kind !== undefined && external.has(metric) && `${metric} is served as an External metric.`,
    cased !== undefined &&
      `${cased} is served, but the HPA controller asks for external names in lower case; change name.as.`,
  ];
}

/** What each rule that could select the series does with it. */
async function fateOf(
  name: string,
  { metric }: Subject,
  rules: readonly Rule[],
  catalogue: Catalogue,
  signal: AbortSignal,
): Promise<string> {
  const labelsOf = (matchers: Rule["seriesQuery"]["matchers"]): Promise<string[]> =>
    catalogue.prometheus.labels(withName({ matchers }, name), rememberedMs(catalogue), signal);
  const steps: string[] = [];
  const possible = rules.filter(({ seriesQuery }) => (seriesQuery.name ?? name) === name);
  for (const { title, seriesQuery, naming } of possible.slice(-RULES_FOLLOWED)) {
    const given = naming.metricOf(name);
    const isSelected = (await labelsOf(seriesQuery.matchers)).length > 0;
    if (isSelected)
      steps.push(`${title} ${given ? `names it ${given}` : `selects it, but ${naming.refusalOf(name)}`}`);
    else if (given === metric)
      steps.push(`${title} would name it so, but it does not match ${selectorText(seriesQuery)}`);
  }
  const labels = (await labelsOf([])).filter((label) => label !== "__name__").slice(0, 20);
  const has = labels.length > 0 ? `the labels ${labels.join(", ")}` : "no labels";
  return `Prometheus has ${name}, with ${has}: ${steps.join("; ") || "no rule's seriesQuery selects it"}.`;
}

function nearNames(metric: string, served: Iterable<string>): string[] {
  const isNear = (name: string, apart: number): boolean =>
    apart <= Math.max(2, metric.length * 0.4) || name.includes(metric) || metric.includes(name);
  return Array.from(served, (name) => ({ name, apart: distance(metric.toLowerCase(), name.toLowerCase()) }))
    .filter(({ name, apart }) => name !== metric && isNear(name, apart))
    .sort((a, b) => a.apart - b.apart)
    .slice(0, NEAR_NAMES)
    .map(({ name }) => name);
}
