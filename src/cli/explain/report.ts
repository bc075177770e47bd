import type { Explanation, FormulaAnswer, TriggerAnswer } from "../../explain/answers.ts";
import { describeWindows } from "../../explain/windows.ts";
import { duration } from "../../explain/words.ts";
import { counted, figure, plain } from "../../model/text.ts";
import { paint, paragraphs } from "../terminal.ts";
import { section, type Row } from "./layout.ts";

const BARS = "▁▂▃▄▅▆▇█";
const STATE_COLOURS = {
  active: "green",
  inactive: "dim",
  pending: "yellow",
  fallback: "yellow",
  failed: "red",
} as const;
/** The other kinds repeat what the first line, the triggers or the holds say. */
const FINDING_LABELS: Record<string, string | undefined> = {
  refused: "refused",
  countChange: "count would go",
  hpaChange: "HPA would change",
  hpaMetadata: "HPA would change",
};

/** Drawn from zero, so that a small wobble looks small. A failure is a cross. */
export function sparkline(history: readonly (number | null)[]): string {
  const top = Math.max(...history.map((value) => value ?? 0));
  const bar = (value: number): string =>
    BARS.charAt(value > 0 ? Math.round((value / top) * (BARS.length - 1)) : 0);
  return history.map((value) => (value === null ? "×" : bar(value))).join("");
}

export function formatExplanation(explanation: Explanation): string {
  const { summary, troubled, observing, triggers, formula, holds, findings, replica } = explanation;
  const others = findings.flatMap(({ kind, message }): Row[] => {
    const label = FINDING_LABELS[kind];
    return label && !summary.includes(message) ? [[label, message]] : [];
  });
  return paragraphs(
    paint(troubled ? "red" : "bold", plain(summary)),
    observing && plain(`upbeat only observes, so this is what it would do: ${observing}`),
    ...triggers.map((trigger) => triggerSection(trigger, formula !== undefined, summary)),
    formula && formulaSection(formula),
    explanation.target.kind === "ScaledJob"
      ? section("Jobs", explanation.jobs?.steps.map(({ step, working }) => [step, working]) ?? [])
      : countSection(explanation),
    section(
      "Held back by",
      holds
        .filter(({ message }) => !summary.includes(message))
        .map(({ kind, message }) => [kind, withoutErrors(message, triggers)]),
    ),
    section("Also", others),
    changesSection(explanation),
    paint("dim", plain(`Answered by ${replica}.`)),
  );
}

/** A trigger's own section has its error. */
function withoutErrors(message: string, triggers: readonly TriggerAnswer[]): string {
  return triggers.reduce((text, { remark }) => (remark ? text.replace(`: ${remark}`, "") : text), message);
}

function triggerSection(trigger: TriggerAnswer, underFormula: boolean, summary: string): string {
  const { name, type, state, query, metrics, activationThreshold, ageSeconds, latencySeconds = 0 } = trigger;
  const { remark, failures, lastError, history, nextEdge, scrape } = trigger;
  const activation = activationThreshold === undefined ? "" : `, active above ${figure(activationThreshold)}`;
  const values = metrics.map(({ name, value, threshold }): Row => {
    const limits = underFormula ? "" : ` (threshold ${figure(threshold)}${activation})`;
    return [metrics.length > 1 ? name : "value", `${value === undefined ? "none" : figure(value)}${limits}`];
  });
  const known = history.filter((value) => value !== null);
  const range = known.length > 0 ? `  ${figure(Math.min(...known))} to ${figure(Math.max(...known))}` : "";
  const failing = state === "failed" || state === "fallback";
  const streak = failures > 1 ? ` (${counted(failures, "failure")} in a row)` : "";
  // Under a formula, its result decides what is active.
  const shown = underFormula && state.endsWith("active") ? "" : paint(STATE_COLOURS[state], state);
  const rows: Row[] = [
    ["type", !name.includes(type) && type],
    ["query", query?.trim().replace(/\s*\n\s*/g, " ")],
    ...values,
    [
      nextEdge?.opens ? "opens" : "shuts",
      nextEdge && `at ${nextEdge.time}, in ${duration(nextEdge.inSeconds)}`,
    ],
    [
      "scraped",
      scrape &&
        `${duration(scrape.ageSeconds)} ago, as every ${duration(scrape.intervalSeconds)}; upbeat had it ${duration(scrape.tookSeconds)} later`,
    ],
    ["asked", ageSeconds !== undefined && `${duration(ageSeconds)} ago, took ${duration(latencySeconds)}`],
    ["recent", history.length > 0 && `${sparkline(history)}${range}`],
    [failing ? "error" : "note", remark && `${summary.includes(remark) ? "as above" : remark}${streak}`],
    ["last error", !failing && lastError && `${duration(lastError.ageSeconds)} ago: ${lastError.message}`],
  ];
  return section(name, rows, shown);
}

function formulaSection({ text, value, problem, target, activationTarget }: FormulaAnswer): string {
  const result = value === undefined ? `none: ${problem}` : figure(value);
  return section("Formula", [
    ["text", text.trim()],
    ["result", `${result} (target ${figure(target)}, active above ${figure(activationTarget)})`],
  ]);
}

const toSecond = (time: string): string => time.replace(/\.\d+/, "");

function changesSection({ changes, changesProblem }: Explanation): string {
  return section("Changes", [
    ...changes.map(({ time, until, steps, from, to, why }): Row => {
      const several = until ? `in ${steps} steps until ${toSecond(until)}; the last: ` : "";
      return [toSecond(time), `${from} → ${to}  ${several}${why}`];
    }),
    ["", changesProblem],
  ]);
}

function countSection({ proposals, bounds, target, hpa, earlyScaleUp }: Explanation): string {
  const idle = bounds?.idle === undefined ? "" : `, ${bounds.idle} when idle`;
  const scaled = hpa?.lastScaleTime ? `, and last scaled at ${hpa.lastScaleTime}` : "";
  const ready = target.readyReplicas === undefined ? "" : `, ${target.readyReplicas} ready`;
  return section("Count", [
    ...proposals.map(({ name, working, replicas }): Row => [
      name,
      replicas === undefined ? working : `${working} → ${replicas}`,
    ]),
    ...proposals.map(({ name, told }): Row => [
      "HPA is told",
      told && `${told.value === undefined ? "nothing" : figure(told.value)} for ${name}: ${told.why}`,
    ]),
    ["early step", earlyScaleUp && `left to the HPA: ${earlyScaleUp}`],
    ["bounds", bounds && `${bounds.min} to ${bounds.max}${idle}`],
    ["schedule", describeWindows(bounds)],
    [
      "HPA",
      hpa &&
        `${hpa.name}${hpa.desiredReplicas ? ` wants ${hpa.desiredReplicas}` : " has no count to ask for"}${scaled}`,
    ],
    ["now", target.replicas !== undefined && `${counted(target.replicas, "replica")}${ready}`],
  ]);
}
