import type { ScalingSchedule } from "../../model/schedule.ts";
import type { EventReason, ObjectEvent } from "../../model/reasons.ts";
import type { ScalingScheduleStatus } from "../../model/schemas/scaling-schedule.ts";
import { counted } from "../../model/text.ts";
import { timestampOf } from "../../model/time.ts";
import { conditionText } from "../conditions.ts";
import { standingOf } from "./phase.ts";

/** `changesAt` is when the bounds of the selected objects next change. */
export function scheduleStatus(
  { plan, problem = "", generation }: ScalingSchedule,
  selected: number,
  wallMs: number,
): { status: ScalingScheduleStatus; changesAt: number } {
  const ready = plan
    ? ({ status: "True", reason: "ScheduleReady", message: "The schedule is valid" } as const)
    : ({ status: "False", reason: "ScheduleInvalid", message: conditionText(problem) } as const);
  const standings = (plan?.windows ?? []).map((window) => ({
    name: window.name,
    ...standingOf(window, wallMs),
  }));
  const windows = standings.flatMap(({ name, phase, edgeAt }) =>
    phase ? { name, phase, until: timestampOf(edgeAt) } : [],
  );
  const open = windows.filter(({ phase }) => phase === "Open").map(({ name }) => name);
  const nextEdge = Math.min(...standings.map(({ edgeAt }) => edgeAt));
  return {
    status: {
      conditions: [{ type: "Ready", ...ready }],
      observedGeneration: generation,
      ...(plan && { selected }),
      ...(open.length > 0 && { open: open.join() }),
      ...(windows.length > 0 && { windows }),
      ...(nextEdge < Infinity && { nextEdge: timestampOf(nextEdge) }),
    },
    changesAt: Math.min(...standings.map(({ changesAt }) => changesAt)),
  };
}

/** What has happened between two statuses. The stored one keeps a new leader from telling it twice. */
export function scheduleEvents(before: ScalingScheduleStatus, after: ScalingScheduleStatus): ObjectEvent[] {
  const [wasReady, ready] = [before.conditions?.[0], after.conditions?.[0]];
  if (ready?.status === "False")
    return ready.message === wasReady?.message
      ? []
      : [{ reason: "ScheduleInvalid", note: ready.message ?? "" }];
  const { windows: earlier = [] } = before;
  const { windows = [], selected } = after;
  const objects = counted(selected ?? 0, "ScaledObject");
  const events: ObjectEvent[] = [];
  for (const name of new Set([...earlier, ...windows].map((window) => window.name))) {
    const [was, is] = [earlier, windows].map((list) => list.find((window) => window.name === name));
    const add = (reason: EventReason, what: string): unknown =>
      events.push({ reason, note: `${name} ${what}` });
    const edited = before.observedGeneration !== after.observedGeneration;
    if (was?.phase === is?.phase && (edited || was?.until === is?.until)) continue;
    if (was?.phase === "Open")
      add(
        "WindowEnded",
        is?.phase === "RampingDown" ? `has ended, and ramps down until ${is.until}` : "has ended",
      );
    else if (!is) add("RampEnded", "no longer moves any bounds");
    if (is?.phase === "Open") add("WindowOpened", `is open until ${is.until}, for ${objects}`);
    if (is?.phase === "RampingUp") add("RampStarted", `ramps up until ${is.until}, for ${objects}`);
  }
  return events;
}
