// What a ScalingRecord keeps.

import type { RecordedChange } from "../model/schemas/scaling-record.ts";

export const CHANGES_KEPT = 100;
export const CHANGES_KEPT_MS = 86_400_000;
/** With `WHY_LENGTH`, this keeps a record under 300 KiB. */
export const MOST_CHANGES = 500;
const WHY_LENGTH = 400;
/** A day's next ramp of the same window is another entry. */
const SAME_RAMP_MS = 7_200_000;

export const endOf = ({ time, until = time }: RecordedChange): number => Date.parse(until);

export function withChanges(
  stored: readonly RecordedChange[],
  fresh: readonly RecordedChange[],
  wallMs: number,
): RecordedChange[] {
  const all = [...stored];
  for (const one of fresh) {
    const change = { ...one, why: Buffer.from(one.why.slice(0, WHY_LENGTH)).toString() };
    // A write whose reply was lost has stored it already.
    if (
      stored.some(
        ({ time, until = time, to }) =>
          (until === change.time && to === change.to) || (time <= change.time && change.time < until),
      )
    )
      continue;
    const last = all.at(-1);
    if (last && continuesRamp(last, change)) all[all.length - 1] = joined(last, change);
    else all.push(change);
  }
  const kept = all.filter(
    (change, position) => all.length - position <= CHANGES_KEPT || wallMs - endOf(change) < CHANGES_KEPT_MS,
  );
  // A count that changes every minute still gets its whole day: the older entries are joined, the finest first.
  while (kept.length > MOST_CHANGES) {
    const sizes = kept
      .slice(0, -CHANGES_KEPT - 1)
      .map(({ steps = 1 }, position) => steps + (kept[position + 1]?.steps ?? 1));
    const position = sizes.indexOf(Math.min(...sizes));
    const [first, second] = kept.slice(position) as [RecordedChange, RecordedChange];
    kept.splice(position, 2, { ...joined(first, second), ramp: undefined });
  }
  return kept;
}

function continuesRamp(last: RecordedChange, next: RecordedChange): boolean {
  const sameWay = last.to === next.from && last.to > last.from === next.to > next.from;
  return (
    next.ramp !== undefined &&
    next.ramp === last.ramp &&
    sameWay &&
    Date.parse(next.time) - endOf(last) < SAME_RAMP_MS
  );
}

function joined(first: RecordedChange, last: RecordedChange): RecordedChange {
  return {
    ...last,
    time: first.time,
    until: last.until ?? last.time,
    from: first.from,
    steps: (first.steps ?? 1) + (last.steps ?? 1),
  };
}
