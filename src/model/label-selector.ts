import type { LabelSelector } from "./hpa.ts";
import { compareText, quoted } from "./text.ts";

/** One term of a label selector. `=` and `in` stay apart, because a rule's query spells them differently. */
export interface Term {
  key: string;
  operator: "=" | "!=" | "in" | "notin" | "exists" | "absent";
  /** In order, each once. */
  values: readonly string[];
}

export const TERM_OPERATORS = {
  "=": "In",
  "!=": "NotIn",
  in: "In",
  notin: "NotIn",
  exists: "Exists",
  absent: "DoesNotExist",
};

// These admit only what Kubernetes admits in a label, so no quote or bracket can reach a query.
const PRESENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const SET = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** Of a selector as `kubectl -l` takes it. Throws for a term that is none. */
export function termsIn(text: string): Term[] {
  return text.trim() === "" ? [] : text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
}

export function parseLabelSelector(text: string): LabelSelector {
  const matchExpressions = termsIn(text).map(({ key, operator, values }) => {
    return { key, operator: TERM_OPERATORS[operator], values: [...values] };
  });
  return { matchExpressions };
}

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

/** As apimachinery spells it: terms in order of key, and values in order. */
export function spellSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  const terms = [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator === "Exists") return { key, text: key };
      if (operator === "DoesNotExist") return { key, text: `!${key}` };
      return { key, text: `${key} ${operator.toLowerCase()} (${values.toSorted().join(",")})` };
    }),
  ];
  return terms
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ text }) => text)
    .join(",");
}

/** A series by its labels, as `{queue="mail"}`. */
export function spellLabels(labels: Readonly<Record<string, string>>): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `{${pairs.sort().join()}}`;
}
