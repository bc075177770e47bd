import type { Outcome } from "../../replay/figures.ts";
import { peakOf, type Series, type Span } from "../../replay/types.ts";
import { isoOf, spellDuration } from "./times.ts";

export interface Line {
  label: string;
  values: Series;
}

export interface Run extends Outcome {
  label: string;
  object: string;
  loads: Line[];
}

export interface Report {
  span: Span;
  /** One, or two that are compared. */
  runs: Run[];
  notes: string[];
}

/** What `--html` shows. */
export interface PageContent {
  title: string;
  summary?: string;
  table: string[][];
  notes: string[];
  span: Span;
  loads: Line[];
  counts: Line[];
  needed: Series;
  curves?: Curve[];
  diff?: string | undefined;
}

/** Replica-hours and replica-hours short at several thresholds, of which one is `marked` as the one that is meant. */
export interface Curve {
  label: string;
  points: [cost: number, short: number][];
  marked: number;
}

export const amount = (value: number): string => `${Number(value.toFixed(Math.abs(value) < 10 ? 3 : 1))}`;

/** Such as `-25%` or, since +6400% is hard to read, `×65`. */
export function changeIn(before: number, after: number): string {
  const percent = Math.round((after / before - 1) * 100);
  return percent >= 900
    ? `×${Math.round(after / before)}`
    : `${after < before ? "-" : "+"}${Math.abs(percent)}%`;
}

const FIGURES: [name: string, of: (run: Run) => number, spell: (value: number) => string][] = [
  ["Replica-hours", (run) => run.replicaHours, amount],
  ["Most replicas", (run) => run.peak, amount],
  ["Changes", (run) => run.changes.length, amount],
  ["Wakes", (run) => run.wakes, amount],
  ["At the maximum", (run) => run.atMaximumMs, spellDuration],
  ["Short of the load", (run) => run.shortMs, spellDuration],
  ["Replica-hours short", (run) => run.shortReplicaHours, amount],
];

export function titleOf({ span: { from, to }, runs }: Report): string {
  const objects = [...new Set(runs.map(({ object }) => object))].join(" and ");
  return `Replay of ${objects}, ${isoOf(from)} to ${isoOf(to)} (${spellDuration(to - from)})`;
}

/** A heading and then a row for each figure. Two runs get a column for their difference. */
export function tableOf({ runs }: Report): string[][] {
  const rows = FIGURES.map(([name, of, spell]) => {
    const values = runs.map(of);
    const [first = 0, second] = values;
    if (second === undefined) return [name, spell(first)];
    const sign = second > first ? "+" : "-";
    const share = first > 0 ? ` (${changeIn(first, second)})` : "";
    const same = spell(first) === spell(second);
    return [name, ...values.map(spell), same ? "same" : `${sign}${spell(Math.abs(second - first))}${share}`];
  });
  return [["", ...runs.map(({ label }) => label), ...(runs.length > 1 ? ["difference"] : [])], ...rows];
}

/** Each query once. */
export function loadsOf({ runs }: Report): Line[] {
  return [...new Map(runs.flatMap(({ loads }) => loads).map((line) => [line.label, line])).values()];
}

/** The highest value in each of so many equal parts, so that no spike is lost; NaN for a part that has none. */
export function peaksOf(values: Series, parts: number): number[] {
  return Array.from({ length: parts }, (_, part) => {
    const first = Math.floor((part * values.length) / parts);
    const end = Math.max(first + 1, Math.floor(((part + 1) * values.length) / parts));
    return peakOf(values.subarray(first, end));
  });
}

export function contentOf(report: Report): PageContent {
  const { span, runs, notes } = report;
  const counts = runs.map(({ label, counts: values }) => ({ label, values }));
  const { needed } = runs[0] as Run;
  return {
    title: titleOf(report),
    table: tableOf(report),
    notes,
    span,
    loads: loadsOf(report),
    counts,
    needed,
  };
}

export function jsonOf({ span, runs, notes }: Report): object {
  const [first, compared] = runs.map((run) => ({
    label: run.label,
    object: run.object,
    replicaHours: run.replicaHours,
    initialReplicas: run.initial,
    peakReplicas: run.peak,
    wakes: run.wakes,
    secondsAtMaximum: run.atMaximumMs / 1000,
    secondsShort: run.shortMs / 1000,
    replicaHoursShort: run.shortReplicaHours,
    changes: run.changes.map((change) => ({ ...change, at: isoOf(change.at) })),
  }));
  return {
    from: isoOf(span.from),
    to: isoOf(span.to),
    stepSeconds: span.stepMs / 1000,
    notes,
    ...first,
    compared,
  };
}
