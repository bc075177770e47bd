import { notice, type Problem } from "../../model/problem.ts";
import type { SchedulePlan } from "../../model/schedule.ts";
import type { Stored } from "./change.ts";
import { KEDA_DIFFERENCES } from "./keda.ts";
import { RELEASE_CHANGES } from "./release.ts";

export { CHANGE_CODES, type Stored } from "./change.ts";

/** Those that follow from the object alone. Where its credentials may go is in `recipients.ts`. */
export const CHANGES = [...RELEASE_CHANGES, ...KEDA_DIFFERENCES];

/** It concerns every ScalingSchedule that raises a minimum. */
export function changesForSchedule({ windows }: SchedulePlan): Problem[] {
  const message =
    "After the window the count waits out the HPA's scale-down window, where it fell at once; to descend sooner, end the window earlier";
  return windows.flatMap(({ minReplicas }, index) =>
    minReplicas ? notice("changed", ["spec", "windows", index], message) : [],
  );
}

export function changesFor(object: Stored): Problem[] {
  return CHANGES.flatMap((change) =>
    change.find(object).map((path) => notice(change.code, path, change.message)),
  );
}
