import type { LabelSelector } from "./hpa.ts";
import { quoted } from "./text.ts";

type Expression = NonNullable<LabelSelector["matchExpressions"]>[number];

const PRESENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const SET = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;

/** A selector as `kubectl -l` takes it. Throws for a term that is none. */
export function parseLabelSelector(text: string): LabelSelector {
  const terms = text.trim() === "" ? [] : text.split(/,(?![^(]*\))/);
  return { matchExpressions: terms.map((term) => parseTerm(term.trim())) };
}

function parseTerm(term: string): Expression {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? "DoesNotExist" : "Exists" };
  const [, key, sign, values = ""] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (!key)
    throw new Error(
      `${quoted(term)} is no label selector; write KEY=VALUE, KEY!=VALUE, KEY in (A,B) or !KEY`,
    );
  const operator = sign === "!=" || sign === "notin" ? "NotIn" : "In";
  return { key, operator, values: values.split(",").map((value) => value.trim()) };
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
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ text }) => text)
    .join(",");
}

/** A series by its labels, as `{queue="mail"}`. */
export function spellLabels(labels: Readonly<Record<string, string>>): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `{${pairs.sort().join()}}`;
}
