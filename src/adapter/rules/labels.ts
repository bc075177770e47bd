import { fillTemplate } from "../../lang/template.ts";
import type { Kinds, ResourceKind } from "../kinds.ts";
import type { Rule } from "./rule.ts";

/** The labels by which a rule's query names objects of this kind, in order of preference. Overrides come first. */
export function labelsFor(rule: Rule, kind: ResourceKind, kinds: Pick<Kinds, "named">): string[] {
  const overridden = rule.overrides.filter(
    ({ group, resource }) => kinds.named(resource, group)?.id === kind.id,
  );
  return overridden.length > 0 ? overridden.map(({ label }) => label) : templated(rule, kind, kind.singular);
}

/** The labels that make a series one of this kind. The query may get its label elsewhere, as by a join. */
export function marksOf(rule: Rule, kind: ResourceKind, kinds: Pick<Kinds, "named">): string[] {
  return [
    ...labelsFor(rule, kind, kinds),
    ...[kind.singular, kind.resource].flatMap((name) => templated(rule, kind, name)),
  ];
}

function templated({ labelTemplate, overrides }: Rule, { group }: ResourceKind, resource: string): string[] {
  if (!labelTemplate) return [];
  const label = fillTemplate(labelTemplate, ({ field }) =>
    field === "Resource" ? resource : group.replace(/[.-]/g, "_"),
  );
  return overrides.some((override) => override.label === label) ? [] : [label];
}
