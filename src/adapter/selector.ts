import type { LabelSelector } from "../model/hpa.ts";
import { quoted } from "../model/text.ts";

/** One term of a label selector. `=` and `in` stay apart, because a rule's query spells them differently. */
export interface Term {
  key: string;
  operator: "=" | "!=" | "in" | "notin" | "exists" | "absent";
  /** In order, each once. */
  values: readonly string[];
}

/** In order of key, so that equal selectors are spelt alike. */
export type Terms = readonly Term[];

// These admit only what Kubernetes admits in a label, so no quote or bracket can reach a query.
const PRESENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const SET = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** Throws for a term that is none. */
export function parseTerms(text: string): Terms {
  if (text.trim() === "") return [];
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  return terms.sort((a, b) => compare(a.key, b.key) || compare(spellTerm(a), spellTerm(b)));
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

function parseTerm(term: string): Term {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? "absent" : "exists", values: [] };
  const [, key, sign, list = ""] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  const values = [...new Set(list.split(",").map((value) => value.trim()))].sort();
  if (!key || values.some((value) => /\s/.test(value)))
    throw new Error(
      `${quoted(term)} is no label selector; write KEY=VALUE, KEY!=VALUE, KEY in (A,B) or !KEY`,
    );
  return { key, operator: sign === "==" ? "=" : (sign as Term["operator"]), values };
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

const OPERATORS = { "!=": "NotIn", in: "In", notin: "NotIn", exists: "Exists", absent: "DoesNotExist" };

/** As a reply repeats it. */
export function asLabelSelector(terms: Terms): LabelSelector | null {
  if (terms.length === 0) return null;
  const labels = terms.flatMap(({ key, operator, values }) =>
    operator === "=" ? [[key, values.join()]] : [],
  );
  const matchExpressions = terms.flatMap(({ key, operator, values }) =>
    operator === "=" ? [] : { key, operator: OPERATORS[operator], ...(values[0] && { values: [...values] }) },
  );
  return {
    ...(labels.length > 0 && { matchLabels: Object.fromEntries(labels) as Record<string, string> }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
  };
}
