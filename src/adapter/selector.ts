import type { LabelSelector } from "../model/hpa.ts";
import { TERM_OPERATORS, termsIn, type Term } from "../model/label-selector.ts";
import { compareText } from "../model/text.ts";

/** In order of key, so that equal selectors are spelt alike. */
export type Terms = readonly Term[];

/** Throws for a term that is none. */
export function parseTerms(text: string): Terms {
  return termsIn(text).sort((a, b) => compareText(a.key, b.key) || compareText(spellTerm(a), spellTerm(b)));
}

function spellTerm({ key, operator, values }: Term): string {
  if (operator === "exists") return key;
  if (operator === "absent") return `!${key}`;
  return operator.endsWith("=") ? key + operator + values.join() : `${key} ${operator} (${values.join()})`;
}

export function spellTerms(terms: Terms): string {
  return terms.map(spellTerm).join();
}

export function meets(labels: Readonly<Record<string, string>>, terms: Terms): boolean {
  return terms.every(({ key, operator, values }) => {
    const present = Object.hasOwn(labels, key);
    if (operator === "exists" || operator === "absent") return present === (operator === "exists");
    return (present && values.includes(labels[key] ?? "")) === (operator === "=" || operator === "in");
  });
}

/** As a reply repeats it. */
export function asLabelSelector(terms: Terms): LabelSelector | null {
  if (terms.length === 0) return null;
  const labels = terms.flatMap(({ key, operator, values }) =>
    operator === "=" ? [[key, values.join()]] : [],
  );
  const matchExpressions = terms.flatMap(({ key, operator, values }) =>
    operator === "="
      ? []
      : { key, operator: TERM_OPERATORS[operator], ...(values[0] && { values: [...values] }) },
  );
  return {
    ...(labels.length > 0 && { matchLabels: Object.fromEntries(labels) as Record<string, string> }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
  };
}
