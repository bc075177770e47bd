import { isDeepStrictEqual } from "node:util";
import type { ScaledObject } from "../../model/scaled-object.ts";
import type { ScaleProxySpec, ScaleProxyStatus } from "../../model/schemas/scale-proxy.ts";
import {
  apiVersionOf,
  needsProxy,
  type ScaleProxy,
  type Target,
  type TargetState,
} from "../../model/workload.ts";

export type ProxyMove =
  | { kind: "none" }
  /** The proxy takes the target's count. */
  | { kind: "follow" }
  /** The HPA has moved the proxy, and the target takes its count. */
  | { kind: "lead"; replicas: number };

/** A proxy that agrees with a target of this count. */
export function proxyAt(
  { uid }: ScaledObject,
  { kind, name }: Target,
  replicas: number,
): { spec: ScaleProxySpec; status: ScaleProxyStatus } {
  return {
    spec: { replicas, targetRef: { apiVersion: apiVersionOf(kind), kind: kind.kind, name } },
    // Within its tolerance the HPA proposes `status.replicas`. The target's own figure is polled, and
    // a stale one would undo the last move.
    status: { replicas, syncedReplicas: replicas, selector: `upbeat.sh/scale-proxy=${uid}` },
  };
}

/** The HPA goes by the proxy's count, which every replica watches. The target's own may be a whole poll old. */
export function asHpaSees(
  { uid }: ScaledObject,
  state: TargetState,
  proxy: ScaleProxy | undefined,
): TargetState {
  if (state.phase !== "found" || !needsProxy(state.target.kind) || proxy?.ownerUid !== uid) return state;
  return { phase: "found", target: { ...state.target, replicas: proxy.spec.replicas } };
}

/** Whichever side differs from the count last synced has moved; if both have, the target wins. */
export function proxyMove(object: ScaledObject, target: Target, proxy: ScaleProxy | undefined): ProxyMove {
  const agreed = proxyAt(object, target, target.replicas);
  const intact =
    proxy?.ownerUid === object.uid &&
    isDeepStrictEqual(proxy.spec.targetRef, agreed.spec.targetRef) &&
    isDeepStrictEqual(proxy.status, agreed.status);
  if (!intact) return { kind: "follow" };
  if (proxy.spec.replicas === target.replicas) return { kind: "none" };
  // An HPA never moves a workload to or from zero, so such a write is a stray one.
  return proxy.spec.replicas === 0 || target.replicas === 0
    ? { kind: "follow" }
    : { kind: "lead", replicas: proxy.spec.replicas };
}
