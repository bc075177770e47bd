import type { HpaMetricAnswer, PlainHpaExplanation } from "../../explain/plain-hpas/answers.ts";
import { duration } from "../../explain/words.ts";
import { counted, figure, plain } from "../../model/text.ts";
import { paint } from "../terminal.ts";
import { section, type Row } from "./layout.ts";

/** `-o json` has them all. */
export const MAX_VALUES_SHOWN = 50;

const STATES = {
  served: ["green", "served"],
  pending: ["yellow", "starting"],
  lost: ["red", "not found"],
  failed: ["red", "no value"],
} as const;

export function formatPlainHpa(explanation: PlainHpaExplanation): string {
  const { summary, troubled, metrics, bounds, hpa, conditions, replica } = explanation;
  return [
    paint(troubled ? "red" : "bold", plain(summary)),
    ...metrics.map(metricSection),
    section(`HPA ${hpa.name}`, [
      ["bounds", `${bounds.min} to ${bounds.max}`],
      ["wants", hpa.desiredReplicas ? counted(hpa.desiredReplicas, "replica") : undefined],
      ["last scaled", hpa.lastScaleTime],
      ...conditions.map(({ reason, message }): Row => [reason, message]),
    ]),
    paint("dim", plain(`Answered by ${replica}.`)),
  ].join("\n\n");
}

function metricSection(metric: HpaMetricAnswer): string {
  const { label, name, state, rule, series, sharedWith, values = [] } = metric;
  const { ageSeconds, latencySeconds = 0 } = metric;
  const left = values.length - MAX_VALUES_SHOWN;
  const rows: Row[] = [
    ["target", metric.target],
    ["served by", metric.servedBy],
    ["read", metric.path],
    ["rule", rule && `${rule}, from the series ${series}`],
    ["not used", metric.rivals?.join(", ")],
    ["query", metric.query?.replace(/\s+/g, " ").trim()],
    ["shared", sharedWith !== undefined && `with ${counted(sharedWith, "other HPA")} of this namespace`],
    [
      "asked",
      ageSeconds !== undefined && `${duration(ageSeconds)} ago, and took ${duration(latencySeconds)}`,
    ],
    ["problem", metric.problem],
    ...(state === "served" ? values.slice(0, MAX_VALUES_SHOWN) : []).map(({ name: whose, value }): Row => {
      return ["value", `${whose}  ${value === undefined ? "none" : figure(value)}`];
    }),
    ["value", state === "served" && left > 0 && `… and ${left} more`],
    ...(metric.remarks ?? []).map((remark): Row => ["note", remark]),
    ["HPA read", metric.lastRead],
    ...metric.clues.map((clue): Row => ["clue", clue]),
  ];
  return section(`${label} ${name}`, rows, state && paint(STATES[state][0], STATES[state][1]));
}
