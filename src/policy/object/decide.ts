// The whole decision for one ScaledObject: what to write, in which order, and when to look again.

import type { Moment } from "../../model/time.ts";
import type { ObjectMemory } from "./memory.ts";
import { originalCountWrite } from "./original-count.ts";
import { reasonsFor, type Reasons } from "./reasons.ts";
import { decideRunning } from "./running.ts";
import type { ObjectState } from "./state.ts";
import { decideDeleting, decidePaused, decideRefused } from "./stopped.ts";
import { newTerm } from "./term.ts";
import { AT_ONCE, type Decision } from "./writes.ts";

/** The memory must have had the visit. A replay has no use for a status, and is quicker without. */
export function decide(
  state: ObjectState,
  memory: ObjectMemory,
  moment: Moment,
  { withStatus } = { withStatus: true },
): Decision & { reasons?: Reasons } {
  const term = memory.term ?? newTerm(moment.now);
  if (state.state === "notRun") return { writes: [] };
  if (state.state === "deleting") return decideDeleting(state, term, moment.now);
  const first = withStatus && originalCountWrite(term.original, state);
  if (first) return { writes: [[first]], nextVisit: AT_ONCE };
  if (state.state === "paused") return decidePaused(state, term, moment.now);
  if (state.state === "refused") return decideRefused(state, term);
  if (state.state !== "running") return { writes: [] };
  const reasons = reasonsFor(state, memory, moment);
  return { ...decideRunning(reasons, term, moment, withStatus), reasons };
}
