import { Refusal } from "./status.ts";

export const MAX_SELECTOR_LENGTH = 4096;

type Name = "labelSelector" | "metricLabelSelector";

export interface Selecting {
  Querystring: Partial<Record<Name, string | string[]>>;
}

export function selectorIn(query: Selecting["Querystring"], name: Name): string {
  const given = query[name];
  const selector = (Array.isArray(given) ? given[0] : given) ?? "";
  if (selector.length <= MAX_SELECTOR_LENGTH) return selector;
  throw new Refusal(400, `${name} has ${selector.length} characters; the limit is ${MAX_SELECTOR_LENGTH}`);
}
