import type { Overview, OverviewRow } from "../../explain/answers.ts";
import { HPA_KIND } from "../../explain/plain-hpas/answers.ts";
import { ROW_STATES } from "../../explain/row-states.ts";
import { describeWindows } from "../../explain/windows.ts";
import { duration } from "../../explain/words.ts";
import { SCALED_JOB } from "../../model/scaled-job.ts";
import { compareText, figure, plain } from "../../model/text.ts";
import { paint } from "../terminal.ts";

const ORDER = Object.keys(ROW_STATES);
/** The heading, two closing lines and the cursor's. */
const OTHER_LINES = 4;

const PREFIXES: Record<string, string> = { [SCALED_JOB.kind]: "scaledjob/", [HPA_KIND]: "hpa/" };

const COLUMNS: Record<string, (row: OverviewRow) => string | undefined> = {
  NAMESPACE: ({ namespace }) => namespace,
  NAME: ({ kind, name }) => (PREFIXES[kind] ?? "") + name,
  COUNT: ({ replicas }) => replicas?.toString(),
  READY: ({ readyReplicas }) => readyReplicas?.toString(),
  BOUNDS: ({ bounds }) => bounds && `${bounds.min}-${bounds.max}`,
  TRIGGER: ({ trigger }) => trigger?.name,
  VALUE: ({ trigger }) => (trigger?.value === undefined ? undefined : figure(trigger.value)),
  TARGET: ({ trigger }) =>
    trigger && `${figure(trigger.target)}${trigger.metricType === "AverageValue" ? " each" : ""}`,
  "LAST CHANGE": ({ lastChange: last }) =>
    last &&
    `${last.from === undefined ? "" : `${last.from} → ${last.to}, `}${duration(Math.max(1, last.ageSeconds))} ago`,
  STATE: ({ states, bounds }) =>
    [...states.map((state) => ROW_STATES[state].words), describeWindows(bounds)].filter(Boolean).join(", "),
};

const rank = ({ states: [first = "ok"] }: OverviewRow): number => ORDER.indexOf(first);

export function byTrouble(a: OverviewRow, b: OverviewRow): number {
  return rank(a) - rank(b) || compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}

export function isTroubled({ states }: OverviewRow): boolean {
  return states.some((state) => ROW_STATES[state].mend);
}

/** A table of at most `height` lines. Without a namespace, it has a column for that. */
export function formatOverview(
  { rows, observing }: Overview,
  namespace: string | undefined,
  height: number,
): string {
  if (rows.length === 0) return plain(`No objects found${namespace ? ` in ${namespace}` : ""}.`);
  const shown = rows.slice(0, Math.max(1, height - OTHER_LINES));
  const columns = Object.entries(COLUMNS)
    .slice(namespace ? 1 : 0)
    .map(([title, cellOf]) => {
      const cells = [title, ...shown.map((row) => plain(cellOf(row) ?? "-"))];
      return { cells, width: cells.reduce((most, { length }) => Math.max(most, length), 0) };
    });
  const line = (position: number): string =>
    columns
      .map(({ cells, width }) => cells[position]?.padEnd(width))
      .join("  ")
      .trimEnd();
  const painted = (row: OverviewRow, text: string): string =>
    rank(row) < ORDER.indexOf("starting") ? paint(isTroubled(row) ? "red" : "yellow", text) : text;
  return [
    paint("bold", line(0)),
    ...shown.map((row, position) => painted(row, line(position + 1))),
    shown.length < rows.length && `… and ${rows.length - shown.length} more`,
    observing && plain(`upbeat only observes: ${observing}`),
  ]
    .filter(Boolean)
    .join("\n");
}
