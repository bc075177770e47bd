import { quoted } from "../model/text.ts";
import type { NameState } from "./names.ts";
import { EVERY_OBJECT, type Question } from "./question.ts";
import type { Reply } from "./round.ts";
import { needsNamespace } from "./rules/query.ts";
import { spellTerms } from "./selector.ts";

/** A quantity counts thousandths in 64 bits. */
const LARGEST = 2 ** 63 / 1000;
const SUFFIXES = ["m", "", "k", "M", "G", "T", "P"];

export interface Item {
  /** Of the object. An external series has labels instead. */
  name: string;
  labels: Readonly<Record<string, string>> | null;
  value: number;
}

export interface Refusal {
  kind: "unknown" | "failed";
  message: string;
}

export type Answer = { kind: "values"; items: readonly Item[]; ageMs: number; remarks: string[] } | Refusal;

export const unknown = (message: string): Refusal => ({ kind: "unknown", message });
export const failed = (message: string): Refusal => ({ kind: "failed", message });

/** Why the question cannot be put to Prometheus, if it cannot. */
export function obstacleTo(question: Question, name: NameState): Refusal | undefined {
  const metric = `the metric ${quoted(question.metric)}${question.kind ? ` of ${question.kind.id}` : ""}`;
  if (name.phase === "pending") return failed(`${metric} is being looked up; read again shortly`);
  if (name.phase !== "found")
    return name.phase === "lost"
      ? unknown(`upbeat does not find ${metric}: ${name.cause}`)
      : failed(`upbeat cannot look up ${metric}: ${name.cause}`);
  const { rule, namespaceLabel } = name.binding;
  // The statuses are the adapter's.
  const refuse = question.kind ? unknown : failed;
  if (rule.error) return refuse(`the rule for ${metric} has an error: ${rule.error}`);
  if (namespaceLabel || !needsNamespace(name.binding, question)) return undefined;
  const otherwise = question.kind ? "" : ", or set resources.namespaced to false";
  return refuse(`${rule.title} maps no label to namespaces; add one under resources.overrides${otherwise}`);
}

export function noObjects({ kind, selector }: Question): Refusal {
  return unknown(`no ${kind?.id} match ${quoted(spellTerms(selector))}`);
}

/** NaN is 0, as in the adapter: an idle pod's latency is 0/0, and rules rely on that to scale down. */
function numberOf(text: string): number {
  return /nan/i.test(text) ? 0 : Number(text.replace(/inf/i, "Infinity"));
}

const fits = (value: number): boolean => Math.abs(value) < LARGEST;

/** What a reply says of the question's objects, which may be fewer than it was asked for. */
export function answerFrom(
  question: Question,
  names: readonly string[],
  reply: Reply,
  ageMs: number,
): Answer {
  if (reply.failure) return failed(reply.failure.message);
  const tooLarge = failed("the query gives a value that is infinite, or too large for a quantity");
  if (!question.kind) {
    const items = (reply.series ?? []).map(({ labels, value }) => ({
      name: "",
      labels,
      value: numberOf(value),
    }));
    return items.every(({ value }) => fits(value)) ? { kind: "values", items, ageMs, remarks: [] } : tooLarge;
  }
  const values = new Map(names.map((name) => [name, [] as number[]]));
  for (const [name, text] of reply.objects ?? []) values.get(name)?.push(numberOf(text));
  const [items, several, infinite]: [Item[], string[], string[]] = [[], [], []];
  for (const [name, own] of values) {
    if (own.length > 1) several.push(name);
    const value = own.reduce((most, one) => Math.max(most, one), -Infinity);
    if (fits(value)) items.push({ name, labels: null, value });
    else if (own.length > 0) infinite.push(name);
  }
  if (question.name !== EVERY_OBJECT && items.length === 0)
    return infinite.length > 0
      ? tooLarge
      : unknown(`the query gives no sample for ${question.kind.id} ${question.name}`);
  const remarks = [
    several[0] &&
      `the query gives several samples for ${some(several)}, so the highest is served; aggregate by <<.GroupBy>>`,
    infinite[0] && `the value of ${some(infinite)} is infinite or too large, so it is left out`,
  ];
  return { kind: "values", items, ageMs, remarks: remarks.filter((remark) => remark !== undefined) };
}

function some([first, ...rest]: readonly string[]): string {
  return rest.length === 0 ? `${first}` : `${first} and ${rest.length} more`;
}

/** As the adapter spells it: cut to thousandths, with the largest suffix that loses nothing. 2000 is 2k. */
export function quantityOf(value: number): string {
  let digits = BigInt(Math.trunc(value * 1000));
  let step = 0;
  if (digits === 0n) return "0";
  for (; digits % 1000n === 0n; step++) digits /= 1000n;
  return `${digits}${SUFFIXES[step]}`;
}
