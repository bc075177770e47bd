import { grouped } from "../../model/lists.ts";
import { codeOf, describeFault, describePath } from "../../model/problem.ts";
import { counted, plain } from "../../model/text.ts";
import { CHANGE_CODES } from "../../spec/changes/index.ts";
import { paint } from "../terminal.ts";
import type { Judged } from "./judged.ts";
import { inputProblem, titleOf, type LocatedProblem, type Place } from "./manifest.ts";
import type { QueryResult } from "./query.ts";
import type { ListedWindow } from "./schedules.ts";

export const MAX_PROBLEMS_PER_OBJECT = 100;
const MAX_OBJECTS_PER_NOTE = 20;

const ORDER = ["error", "warning", "note"] as const;
const COLOURS = { error: "red", warning: "yellow", note: "dim" } as const;

export interface Report {
  usable: boolean;
  /** KEDA's objects. */
  checked: number;
  /** Objects of other kinds. */
  skipped: number;
  /** Problems that `--ignore` or an annotation left out. */
  ignored: number;
  problems: LocatedProblem[];
  values: QueryResult[];
  windows: ListedWindow[];
}

export function problemsOf({ manifest, problems }: Judged): LocatedProblem[] {
  const object = titleOf(manifest);
  // Errors come first, so that the cut cannot hide that there is one.
  const shown = problems
    .toSorted((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity))
    .slice(0, MAX_PROBLEMS_PER_OBJECT)
    .map((problem): LocatedProblem => {
      const { severity, path } = problem;
      return {
        ...manifest.locate(path),
        severity,
        code: codeOf(problem),
        object,
        field: describePath(path),
        message: describeFault(problem),
      };
    })
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const left = problems.length - shown.length;
  if (left === 0) return shown;
  return [
    ...shown,
    { ...inputProblem("more-problems", manifest.locate([]), `${left} more are not shown`), object },
  ];
}

function line({ file, line, column }: Place, label: string, ...parts: (string | undefined)[]): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return [plain(place), label, ...parts.map((part) => plain(part ?? ""))].filter(Boolean).join(": ");
}

export function summaryOf({ checked, skipped, ignored, problems }: Report): string {
  const others = skipped > 0 ? ` (and skipped ${skipped} of other kinds)` : "";
  const counts = ORDER.flatMap((severity) => {
    const { length } = problems.filter((problem) => problem.severity === severity);
    return severity === "note" && length === 0 ? [] : counted(length, severity);
  });
  if (ignored > 0) counts.push(`${ignored} ignored`);
  return `Checked ${counted(checked, "object")}${others}: ${counts.join(", ")}.`;
}

const isChange = ({ code }: LocatedProblem): boolean => CHANGE_CODES.some((one) => one === code);

/** One change may concern every object of a cluster, so it is said once, above the objects. */
function changeLines(changes: readonly LocatedProblem[]): string[] {
  const headingOf = ({ severity, message, code }: LocatedProblem): string =>
    `${paint(COLOURS[severity], severity)}: ${message} ${paint("dim", `[${code}]`)}`;
  const rank = ({ code }: LocatedProblem): number => CHANGE_CODES.findIndex((one) => one === code);
  const lines = grouped(changes, headingOf)
    .sort(([a], [b]) => rank(a) - rank(b))
    .flatMap((all) => {
      const shown = all[0].severity === "note" ? all.slice(0, MAX_OBJECTS_PER_NOTE) : all;
      const rest =
        all.length > shown.length ? [`  and ${all.length - shown.length} more; -o json lists them all`] : [];
      return [
        headingOf(all[0]),
        ...shown.map(({ object, field }) => plain(`  ${object}: ${field}`)),
        ...rest,
      ];
    });
  return lines.length > 0
    ? ["", "After an upgrade or a move from KEDA, these behave differently:", ...lines, ""]
    : [];
}

export function formatReport(report: Report): string {
  const { problems, values, windows } = report;
  return [
    ...problems
      .filter((problem) => !isChange(problem))
      .map(
        ({ severity, code, object, field, message, ...place }) =>
          `${line(place, paint(COLOURS[severity], severity), object, field, message)} ${paint("dim", `[${code}]`)}`,
      ),
    ...values.map(({ object, trigger, metric, value, target, ...place }) =>
      line(
        place,
        paint("green", "value"),
        object,
        `spec.triggers[${trigger}]`,
        `${metric} is ${value} (target ${target})`,
      ),
    ),
    ...windows.map(({ object, window, from, until, minReplicas, maxReplicas, ...place }) => {
      const bounds = [minReplicas && `at least ${minReplicas}`, maxReplicas && `at most ${maxReplicas}`];
      const times = `${from} to ${until}, ${bounds.filter(Boolean).join(" and ")}`;
      return line(place, paint("green", "window"), object, window, times);
    }),
    ...changeLines(problems.filter(isChange)),
    summaryOf(report),
  ].join("\n");
}
