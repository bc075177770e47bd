import { selectorText, type Matcher } from "../lang/promql/index.ts";
import { quoted } from "../model/text.ts";
import type { Clock } from "../model/time.ts";
import { SourceError } from "../net/errors.ts";
import type { Kinds } from "./kinds.ts";
import type { Prometheus, Series } from "./prometheus.ts";
import type { Subject } from "./question.ts";
import { labelsFor, marksOf } from "./rules/labels.ts";
import type { Binding } from "./rules/query.ts";
import type { RuleSet } from "./rules/rule-set.ts";
import type { Rule } from "./rules/rule.ts";

/** A series that has been idle for this long still gives its name. */
export const NAME_REMEMBERED_MS = 3_600_000;
/** Of the series that one rule gives the same name. */
export const MAX_SERIES_TRIED = 20;

/** Matching this many names takes a few milliseconds. */
export const NAMES_PER_TURN = 500;

export interface Catalogue {
  prometheus: Pick<Prometheus, "query" | "names" | "labels">;
  kinds: Pick<Kinds, "named" | "all">;
  clock: Pick<Clock, "turn">;
  /** `--metrics-max-age`. */
  maxAgeMs: number;
}

/** Plain data, for the stream. `rule` is an id. */
export type Found = Omit<Binding, "rule"> & { rule: string; rivals: string[] };
export type Lookup = { found: Found } | { found?: undefined; lost: string };

export function rulesFor(rules: RuleSet, { kind }: Subject): readonly Rule[] {
  return kind ? rules.custom : rules.external;
}

export function narrowed({ name, matchers }: Series, more: Matcher): Series {
  return { name, matchers: [...matchers, more] };
}

/** Those of the series that have this name. PromQL refuses a name before braces that match `__name__` too. */
export function withName({ matchers }: Pick<Series, "matchers">, name: string): Series {
  return narrowed({ name: undefined, matchers }, { label: "__name__", operator: "=", value: name });
}

export function containing(fragment: string): Matcher {
  return {
    label: "__name__",
    operator: "=~",
    value: `.*${fragment.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&")}.*`,
  };
}

export function rememberedMs({ maxAgeMs }: Catalogue): number {
  return Math.max(maxAgeMs, NAME_REMEMBERED_MS);
}

/** Whether the rule could give a series this name, judged without asking. */
export function mayName({ seriesQuery: { name }, naming }: Rule, metric: string): boolean {
  return name === undefined ? naming.fragmentFor(metric) !== undefined : naming.metricOf(name) === metric;
}

/**
 * Finds the rule and the series behind a metric's name, by asking only for series that could have it.
 * As in the adapter, the last rule that has a series wins. Rejects if a rule that might win could not be tried.
 */
export async function lookUp(
  subject: Subject,
  rules: RuleSet,
  catalogue: Catalogue,
  signal: AbortSignal,
): Promise<Lookup> {
  const { metric, kind } = subject;
  const { prometheus, kinds, maxAgeMs } = catalogue;
  const ask = asker(catalogue, signal);
  /** In order of rank. */
  const candidates: Binding[] = [];
  const misses: string[] = [];

  async function tryRule(rule: Rule): Promise<void> {
    const wanted = kind ? labelsFor(rule, kind, kinds) : [];
    const namespaces = kinds.named("namespaces");
    const forNamespace = namespaces ? labelsFor(rule, namespaces, kinds) : [];
    for (const series of await seriesOf(rule)) {
      if (kind && wanted.length === 0 && !rule.error) {
        const remedy = "add one under resources.overrides";
        return void misses.push(
          `${rule.title} gives ${series} that name, but maps no label to ${kind.id}; ${remedy}`,
        );
      }
      const labels = await ask("labels", withName(rule.seriesQuery, series));
      const label = wanted.find((one) => labels.includes(one)) ?? wanted[0] ?? "";
      if (labels.length === 0) {
        misses.push(
          `${rule.title} would give that name, but no series matches ${selectorText(rule.seriesQuery)}`,
        );
      } else if (kind && label && !marksOf(rule, kind, kinds).some((one) => labels.includes(one))) {
        const has = labels.filter((one) => one !== "__name__").slice(0, 20);
        misses.push(
          `${rule.title} finds ${kind.id} by the label ${wanted.join(" or ")}, which ${series} lacks; it has ${has.join(", ")}`,
        );
      } else {
        const namespaceLabel = forNamespace.find((one) => labels.includes(one)) ?? forNamespace[0];
        candidates.push({ rule, series, label, namespaceLabel });
      }
    }
  }

  async function seriesOf({ seriesQuery, naming }: Rule): Promise<string[]> {
    if (seriesQuery.name !== undefined) return [seriesQuery.name];
    const fragment = naming.fragmentFor(metric) ?? "";
    const names = await ask("names", fragment ? narrowed(seriesQuery, containing(fragment)) : seriesQuery);
    const named: string[] = [];
    for (const [at, name] of names.toSorted().reverse().entries()) {
      if (name.includes(fragment) && naming.metricOf(name) === metric) named.push(name);
      if (named.length === MAX_SERIES_TRIED) break;
      if ((at + 1) % NAMES_PER_TURN === 0) await catalogue.clock.turn();
    }
    return named;
  }

  /** A series that ended long ago, as one that was renamed, must not outrank one that goes on. */
  async function firstAlive(): Promise<Binding | undefined> {
    for (const candidate of candidates) {
      const { rule, series: name, label } = candidate;
      const all = withName(rule.seriesQuery, name);
      const series = selectorText(label ? narrowed(all, { label, operator: "!=", value: "" }) : all);
      const query = `count(last_over_time(${series}[${Math.ceil(maxAgeMs / 1000)}s]))`;
      if ((await prometheus.query(query, signal)).samples.length > 0) return candidate;
    }
    return undefined;
  }

  for (const rule of rulesFor(rules, subject).toReversed()) {
    if (!mayName(rule, metric)) continue;
    try {
      await tryRule(rule);
    } catch (error) {
      // A seriesQuery that the server refuses finds nothing. After any other failure, the rule may have won.
      const isRefused = error instanceof SourceError && (error.status === 400 || error.status === 422);
      if (isRefused) misses.push(`${rule.title}: ${error.message}`);
      else if (candidates.length === 0) throw error;
    }
  }

  const winner = (candidates.length > 1 && (await firstAlive())) || candidates[0];
  if (!winner) {
    const section = kind ? "rules" : "externalRules";
    return { lost: misses[0] ?? `none of the ${section} gives a series the name ${quoted(metric)}` };
  }
  const rivals = candidates.flatMap((one) => (one === winner ? [] : `${one.series} by ${one.rule.title}`));
  return { found: { ...winner, rule: winner.rule.id, rivals } };
}

/** Asks for names and labels, each only once, since rules often share a seriesQuery. */
export function asker(
  catalogue: Catalogue,
  signal: AbortSignal,
): (what: "names" | "labels", series: Series) => Promise<string[]> {
  const asked = new Map<string, Promise<string[]>>();
  return (what, series) => {
    const key = what + selectorText(series);
    const answer = asked.get(key) ?? catalogue.prometheus[what](series, rememberedMs(catalogue), signal);
    asked.set(key, answer);
    return answer;
  };
}

/** Undefined if the set has no such rule. */
export function bindingOf(found: Found, rules: readonly Rule[]): Binding | undefined {
  const rule = rules.findLast(({ id }) => id === found.rule);
  return rule && { rule, series: found.series, label: found.label, namespaceLabel: found.namespaceLabel };
}
