import { needsMending, type Finding } from "./findings.ts";

/** What `upbeat top` can say of an object, most pressing first. `mend` makes its exit code 1. */
export const ROW_STATES = {
  refused: { mend: true, words: "refused" },
  failing: { mend: true, words: "failing" },
  fallback: { mend: true, words: "in fallback" },
  short: { mend: true, words: "short of capacity" },
  held: { mend: true, words: "held" },
  flapping: { mend: false, words: "flapping" },
  atMaximum: { mend: false, words: "at maximum" },
  doubtful: { mend: false, words: "empty or partial result" },
  paused: { mend: false, words: "paused" },
  scaleInPaused: { mend: false, words: "scale-in paused" },
  scaleOutPaused: { mend: false, words: "scale-out paused" },
  starting: { mend: false, words: "starting" },
  deleting: { mend: false, words: "deleting" },
  ok: { mend: false, words: "ok" },
  asleep: { mend: false, words: "asleep" },
  notRun: { mend: false, words: "not run by upbeat" },
} as const;

export type RowState = keyof typeof ROW_STATES;

export function ranked(states: ReadonlySet<RowState>): RowState[] {
  return states.size === 0
    ? ["ok"]
    : (Object.keys(ROW_STATES) as RowState[]).filter((one) => states.has(one));
}

/** `failing` is the state for a trigger that has no value. */
export function statesOfTroubles(findings: readonly Finding[], failing: RowState): RowState[] {
  return findings.flatMap((finding): RowState[] => {
    if (finding.kind === "refused" || finding.kind === "held") return [finding.kind];
    if (finding.kind === "capacity") return ["short"];
    if (finding.kind === "doubtfulValue") return ["doubtful"];
    return finding.kind !== "unchecked" && needsMending(finding) ? [failing] : [];
  });
}
