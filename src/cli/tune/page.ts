import { HOUR_MS } from "../../lang/cron/expression.ts";
import { neededAt, walk } from "../../replay/need.ts";
import type { Result } from "../../replay/tune/choices.ts";
import { testOn } from "../../replay/tune/holdout.ts";
import type { Series } from "../../replay/types.ts";
import { pageOf } from "../replay/page.ts";
import type { Curve } from "../replay/report.ts";
import { adviceOf, heldChoices, methodOf, tableOf, titleOf } from "./report.ts";
import type { Study } from "./study.ts";

/** A curve goes through these multiples of a choice's threshold. */
const THRESHOLDS = [1.12, 1.06, 1, 0.94, 0.87, 0.8];
const PRESENT_THRESHOLDS = [...THRESHOLDS, 0.73, 0.66];

/** The replay page of the later days, with what each choice would cost and lack at other thresholds. */
export function tuningPage(study: Study, diff: string | undefined): string {
  const { later, workload, need, present } = study;
  const { span, settings } = workload.scenario;
  const first = Math.ceil((later.from - span.from) / span.stepMs);
  const results: [string, Result][] = [
    ["present", present],
    ...heldChoices(study).map((choice): [string, Result] => [choice.wish.name, choice]),
  ];
  const sampled = (
    { later: { course } }: Result,
    of: (index: number, count: number, ready: number) => number,
  ): Series => {
    const values = new Float64Array(need.pods.length - first);
    walk(
      span,
      later,
      course,
      settings.startupMs,
      (index, count, ready) => (values[index - first] = of(index, count, ready)),
    );
    return values;
  };
  const curves = results.map(([label, result]): Curve => {
    const factors = result === present ? PRESENT_THRESHOLDS : THRESHOLDS;
    const points = factors.map((factor): [number, number] => {
      const { cost, missing } = testOn(later, workload, need, {
        ...result.knobs,
        threshold: result.knobs.threshold * factor,
      });
      return [cost / HOUR_MS, missing / HOUR_MS];
    });
    return { label, points, marked: factors.indexOf(1) };
  });
  return pageOf({
    title: titleOf(study),
    summary: [methodOf(study), ...adviceOf(study)].join(" "),
    table: tableOf(study),
    notes: study.notes,
    span: { ...span, from: span.from + first * span.stepMs },
    loads: study.loads.map(({ label, values }) => ({ label, values: values.subarray(first) })),
    counts: results.map(([label, result]) => ({ label, values: sampled(result, (_, count) => count) })),
    needed: sampled(present, (index, _, ready) => neededAt(need, index, ready)),
    curves,
    diff,
  });
}
