import { hasCode } from "../kube/errors.ts";
import type { KubeEvent } from "../kube/events.ts";
import type { KubeApi } from "../kube/types.ts";
import type { ObjectEvent } from "../model/reasons.ts";
import { SCALED_OBJECT } from "../model/scaled-object.ts";
import { decide } from "../policy/object/decide.ts";
import type { Write, WriteResult } from "../policy/object/writes.ts";
import { messageOf } from "../telemetry/logger.ts";
import { carryOut, isRefusal } from "./carry-out.ts";
import type { Revisit } from "./controller.ts";
import type { Visit } from "./write-count.ts";
import { eventOn } from "./writer.ts";

/** Asks `policy` what to write for one object, writes that, and lets the object's memory know how it went. */
export async function visitObject(
  visit: Visit & { kube: KubeApi; record(event: KubeEvent): void },
): Promise<Revisit> {
  const { object, objects, fleet, clock } = visit;
  const { key, uid } = object;
  const state = fleet.stateOf(object);
  const { writes, nextVisit } = decide(state, fleet.remember(key, { kind: "visit", state }), clock());

  const errors: unknown[] = [];
  const ended = (write: Write, result: WriteResult, events: readonly ObjectEvent[] = []): void => {
    if (objects.get(key)?.uid === uid) fleet.remember(key, { kind: "wrote", write, result });
    for (const event of events) visit.record(eventOn(SCALED_OBJECT, object, event));
  };
  for (const list of writes) {
    for (const write of list) {
      try {
        ended(write, { ok: true, hpa: await carryOut(write, visit) }, write.events);
      } catch (error) {
        const message = messageOf(error);
        const failed = write.kind === "count" && !hasCode(error, 409) ? write.failureEvent : undefined;
        ended(
          write,
          { ok: false, refused: isRefusal(error), message },
          failed && [{ ...failed, note: `${failed.note}: ${message}` }],
        );
        errors.push(error);
        break;
      }
    }
  }
  if (errors.length > 0) throw errors[0];
  return nextVisit && { afterMs: Math.max(0, nextVisit.at - clock.now()), urgent: nextVisit.urgent };
}
