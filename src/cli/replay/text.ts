import { cut, figure, plain } from "../../model/text.ts";
import type { Series } from "../../replay/types.ts";
import { paint, paragraphs } from "../terminal.ts";
import { loadsOf, peaksOf, tableOf, titleOf, type Report } from "./report.ts";
import { isoOf } from "./times.ts";

const EIGHTHS = " ▁▂▃▄▅▆▇█";
const ROWS = 4;
const MARGIN = 9;

function chart(title: string, values: Series, width: number, top?: number): string {
  const peaks = peaksOf(values, width);
  const most = top ?? Math.max(0, ...peaks.filter((peak) => !Number.isNaN(peak)));
  const highest = most < 1e6 ? figure(Number(most.toPrecision(4))) : most.toExponential(1);
  const rows = Array.from({ length: ROWS }, (_, index) => {
    const below = ROWS - 1 - index;
    const cells = peaks.map((peak) => {
      if (Number.isNaN(peak)) return below === 0 ? "·" : " ";
      const eighths = peak > 0 ? Math.max(1, Math.round((peak / most) * ROWS * 8)) : 0;
      return EIGHTHS[Math.min(8, Math.max(0, eighths - below * 8))];
    });
    const mark = index === 0 ? highest : below === 0 ? "0" : "";
    return `${mark.padStart(MARGIN - 2)} │${cells.join("")}`.trimEnd();
  });
  return [cut(plain(title), width + MARGIN), ...rows].join("\n");
}

export function formatTable(table: readonly string[][], widest = 32): string {
  const rows = table.map((row) => row.map((cell) => cut(plain(cell), widest)));
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) =>
      row.map((cell, column) => (column ? cell.padStart(widthOf(column)) : cell.padEnd(widthOf(column)))),
    )
    .map((cells) => `  ${cells.join("   ")}`.trimEnd())
    .join("\n");
}

export const formatNotes = (notes: readonly string[]): string =>
  notes.map((note) => `${paint("yellow", "note")}: ${plain(note)}`).join("\n");

export function formatReport(report: Report, columns: number | undefined): string {
  const { span, runs, notes } = report;
  const width = Math.min(Math.max(columns || 80, 56), 160) - MARGIN;
  const top = Math.max(...runs.map(({ peak }) => peak));
  const charts = [
    ...loadsOf(report).map(({ label, values }) => chart(`Load: ${label}`, values, width)),
    ...runs.map(({ label, counts }) =>
      chart(runs.length > 1 ? `Replicas: ${label}` : "Replicas", counts, width, top),
    ),
    `${" ".repeat(MARGIN)}${isoOf(span.from)}${isoOf(span.to).padStart(width - isoOf(span.from).length)}`,
  ];
  const table = formatTable(tableOf(report).slice(runs.length > 1 ? 0 : 1));
  return paragraphs(paint("bold", plain(titleOf(report))), charts.join("\n"), table, formatNotes(notes));
}
