// The writes for an object that is paused, refused or being deleted.

import { KEDA_FINALIZER } from "../../model/object.ts";
import { conditionOf } from "../../model/scaled-object.ts";
import { rivalObject } from "../claims/refusals.ts";
import { SYNC_IN_FLIGHT_MS } from "../hpa/step.ts";
import { countToRestore, finalizerWrite } from "./original-count.ts";
import type { Refused, Stopped } from "./state.ts";
import { statusWrites } from "./status.ts";
import type { Term } from "./term.ts";
import { AT_ONCE, type CountWrite, type Decision, type Write } from "./writes.ts";

/** A restore that keeps failing must not keep the object, or its namespace, from being deleted. */
const RESTORE_ATTEMPTS = 5;
/** Unless the restore is refused outright, it is also tried for this long. */
const RESTORE_PATIENCE_MS = 15_000;

export function decideRefused(state: Refused, term: Term): Decision {
  const { cause, message, endsAutoscaling } = state;
  const reason = cause === "unreadableTarget" ? "ErrorGettingCurrentReplicas" : "ScaledObjectCheckFailed";
  const status = statusWrites(state, term, { kind: "refused", reason, message });
  return { writes: [[...(endsAutoscaling ? endAutoscaling(state) : []), ...status]] };
}

export function decidePaused(state: Stopped, term: Term, now: number): Decision {
  const { object, target } = state;
  const { pause } = object.intent;
  if (pause.kind === "atCount" && !target) return { writes: [endAutoscaling(state)] };
  const why = "paused-replicas asks for it";
  const count: CountWrite | undefined =
    pause.kind === "atCount" && target
      ? { kind: "count", target, replicas: pause.replicas, cause: "pause", why }
      : undefined;
  const holding = statusWrites(state, term, { kind: "paused", holds: true });
  const { writes, waitsUntil } = fixCount(state, term, count, holding.length === 0, now);
  const failure = writes.map(({ kind }) => term.failures[kind]).find(Boolean);
  if (waitsUntil === undefined && !failure) return { writes: [[...writes, ...holding]] };

  // While the pause takes hold, the status needs a write only if it claims one, or must say what stands in the way.
  const status = failure?.refused
    ? statusWrites(state, term, {
        kind: "refused",
        reason: "ScaledObjectCheckFailed",
        message: `cannot pause: ${failure.message}`,
      })
    : conditionOf(object.status, "Paused")?.status === "True"
      ? statusWrites(state, term, { kind: "paused", holds: false })
      : [];
  return {
    writes: [writes, status],
    nextVisit: waitsUntil === undefined ? AT_ONCE : { at: waitsUntil, urgent: true },
  };
}

export function decideDeleting(state: Stopped, term: Term, now: number): Decision {
  const { object, facts, target } = state;
  if (!object.finalizers.includes(KEDA_FINALIZER)) return { writes: [] };
  const release = finalizerWrite(object, false);
  const replicas = countToRestore(term.original, state);
  if (replicas === undefined || (target && rivalObject(object, target, facts)))
    return { writes: [[release]] };

  const patientUntil = (term.deletingAt ?? now) + RESTORE_PATIENCE_MS;
  const patient = now < patientUntil;
  if (!target) {
    const found = facts.targets.stateOf(object.key);
    const mayAppear = found.phase !== "problem" || found.problem === "unreadable";
    return mayAppear && patient
      ? { writes: [], nextVisit: { at: now + 1000, urgent: true } }
      : { writes: [[release]] };
  }
  const why = "the ScaledObject is being deleted, and restoreToOriginalReplicaCount is set";
  const { writes, waitsUntil } = fixCount(
    state,
    term,
    { kind: "count", target, replicas, cause: "restore", why },
    false,
    now,
  );
  const givesUp = writes.some(({ kind }) => {
    const failure = term.failures[kind];
    return failure && failure.count >= RESTORE_ATTEMPTS && (failure.refused || failure.at >= patientUntil);
  });
  if (givesUp) return { writes: [[release]] };
  if (waitsUntil !== undefined && patient)
    return { writes: [writes], nextVisit: { at: waitsUntil, urgent: true } };
  return { writes: [[...writes, release]] };
}

function endAutoscaling({ object, facts, ownHpas }: Stopped): Write[] {
  const proxy = facts.proxies.get(object.key);
  return [
    ...ownHpas.map((hpa): Write => ({ kind: "deleteHpa", hpa })),
    ...(proxy ? [{ kind: "deleteProxy", proxy } as const] : []),
  ];
}

/**
 * Ends autoscaling and sets the count, if one is given. A sync of the deleted HPA may still overwrite that, so
 * both are confirmed afterwards, unless they `wereConfirmed` and nothing has happened since.
 */
function fixCount(
  state: Stopped,
  { hpa, firstVisitAt }: Term,
  count: CountWrite | undefined,
  wereConfirmed: boolean,
  now: number,
): { writes: Write[]; waitsUntil?: number } {
  const writes = [
    ...endAutoscaling(state),
    ...(count && count.replicas !== count.target.replicas ? [count] : []),
  ];
  if (state.ownHpas.length > 0) return { writes, waitsUntil: now + SYNC_IN_FLIGHT_MS };
  if (wereConfirmed && hpa.silentAt === undefined && !hpa.inDoubt) return { writes };
  // The last leader may have deleted the HPA just before it went.
  const silentAt = hpa.silentAt ?? firstVisitAt + SYNC_IN_FLIGHT_MS;
  return silentAt > now
    ? { writes, waitsUntil: silentAt }
    : { writes: [...writes, { kind: "confirm", count }] };
}
