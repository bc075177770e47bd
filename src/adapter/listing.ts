import pLimit from "p-limit";
import { messageOf } from "../telemetry/logger.ts";
import type { ResourceKind } from "./kinds.ts";
import { asker, NAMES_PER_TURN, narrowed, type Catalogue } from "./lookup.ts";
import { marksOf } from "./rules/labels.ts";
import type { RuleSet } from "./rules/rule-set.ts";
import type { Rule } from "./rules/rule.ts";

const CONCURRENT_RULES = 4;

/** Every name that the rules serve. Only people and their tools need it: no HPA consults the list. */
export interface Listing {
  custom: Map<ResourceKind, Set<string>>;
  external: Set<string>;
  /** Of the rules that could not be listed. */
  problems: string[];
}

export const emptyListing = (): Listing => ({ custom: new Map(), external: new Set(), problems: [] });

/** Asks for names of labels and of metrics, never for series. A rule that fails costs only its own names. */
export async function listMetrics(
  rules: RuleSet,
  catalogue: Catalogue,
  signal: AbortSignal,
): Promise<Listing> {
  const { kinds, clock } = catalogue;
  const listing = emptyListing();
  const ask = asker(catalogue, signal);

  async function add(metrics: Set<string>, { seriesQuery, naming }: Rule, label?: string): Promise<void> {
    const having = label ? narrowed(seriesQuery, { label, operator: "!=", value: "" }) : seriesQuery;
    const names = seriesQuery.name === undefined ? await ask("names", having) : [seriesQuery.name];
    for (const [at, name] of names.entries()) {
      const metric = naming.metricOf(name);
      if (metric) metrics.add(metric);
      if ((at + 1) % NAMES_PER_TURN === 0) await clock.turn();
    }
  }

  async function list(rule: Rule, isExternal: boolean): Promise<void> {
    const labels = new Set(await ask("labels", rule.seriesQuery));
    if (labels.size === 0) return;
    if (isExternal) return add(listing.external, rule);
    for (const kind of kinds.all) {
      // A label names one kind: `service` is for the core group's, whatever other groups have services.
      for (const label of marksOf(rule, kind, kinds).filter((one) => labels.delete(one))) {
        const metrics = listing.custom.get(kind) ?? new Set();
        listing.custom.set(kind, metrics);
        await add(metrics, rule, label);
      }
    }
  }

  const limit = pLimit(CONCURRENT_RULES);
  const listAll = (section: readonly Rule[]): Promise<unknown>[] =>
    section.map((rule) =>
      limit(list, rule, section === rules.external).catch((error: unknown) =>
        listing.problems.push(`${rule.title} could not be listed: ${messageOf(error)}`),
      ),
    );
  await Promise.all([...listAll(rules.custom), ...listAll(rules.external)]);
  return listing;
}
