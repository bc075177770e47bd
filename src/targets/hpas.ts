import { isDeepStrictEqual } from "node:util";
import { HPAS, pathOf } from "../kube/resources.ts";
import { Store } from "../kube/store.ts";
import type { KubeApi } from "../kube/types.ts";
import { targetKeyOf, type Hpa, type HpaScale, type RawHpa } from "../model/hpa.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import { workloadKey, type TargetReference } from "../model/workload.ts";
import type { Logger } from "../telemetry/logger.ts";

const NO_ENTRIES = Object.freeze({});

/** Status updates, which come with every change of a metric, give back `previous` unless its count or a condition changed. */
export function toHpa({ metadata, spec, status }: RawHpa, previous?: Hpa): Hpa {
  const {
    namespace = "",
    name,
    uid,
    labels = NO_ENTRIES,
    annotations = NO_ENTRIES,
    ownerReferences = [],
  } = metadata;
  const same = previous?.uid === uid ? previous : undefined;
  const fresh = { labels, annotations, ownerReferences, spec };
  const content = same && isDeepStrictEqual(same.content, fresh) ? same.content : fresh;
  const condition = status?.conditions?.find(({ type }) => type === "ScalingActive");
  const scalingActive = condition && {
    status: condition.status,
    reason: condition.reason,
    sinceWallMs: Date.parse(condition.lastTransitionTime ?? ""),
  };
  const lastScale = lastScaleOf(status, same?.lastScale);
  const { desiredReplicas = 0, conditions = [] } = status ?? {};
  const isHeld = conditions.some(({ reason = "" }) => /^Scale(Up|Down)(Stabilized|Limit)$/.test(reason));
  const isAsBefore =
    same?.content === content &&
    same.lastScale === lastScale &&
    same.desiredReplicas === desiredReplicas &&
    same.isHeld === isHeld;
  if (isAsBefore && isDeepStrictEqual(same.scalingActive, scalingActive)) return same;
  const owner = content.ownerReferences.find(
    (it) => it.kind === "ScaledObject" && it.apiVersion.startsWith("keda.sh/"),
  );
  return {
    namespace,
    name,
    uid,
    owner: owner?.name,
    content,
    scalingActive,
    desiredReplicas,
    isHeld,
    lastScale,
  };
}

function lastScaleOf(status: RawHpa["status"], known: HpaScale | undefined): HpaScale | undefined {
  if (!status?.lastScaleTime) return undefined;
  const { lastScaleTime, conditions = [], desiredReplicas: to } = status;
  const wallMs = Date.parse(lastScaleTime);
  if (!conditions.some(({ reason }) => reason === "SucceededRescale"))
    return known?.wallMs === wallMs ? known : { wallMs };
  if (known?.wallMs === wallMs && known.to === to) return known;
  const limit = conditions.find((one) => one.type === "ScalingLimited" && one.status === "True")?.reason;
  const ofPods = status.currentMetrics?.filter(({ external }) => !external);
  return { wallMs, to, limit, currentMetrics: ofPods?.length ? ofPods : undefined };
}

/** Every HPA of the cluster, whoever made it. */
export class Hpas extends Store<RawHpa, Hpa> {
  readonly #byTarget = this.index(targetKeyOf);
  /** The HPAs of the ScaledObject with this key, whatever UID it had when they were made. */
  readonly ownedBy = this.index(ownerKeyOf);

  constructor(kube: KubeApi, log: Logger) {
    super({ kube, log, path: pathOf(HPAS), keep: toHpa });
  }

  targeting(namespace: string, target: TargetReference): Hpa[] {
    return this.#byTarget(workloadKey(namespace, target));
  }
}

export function ownerKeyOf(hpa: Hpa | undefined): ObjectKey | undefined {
  return hpa?.owner === undefined ? undefined : keyOf({ namespace: hpa.namespace, name: hpa.owner });
}
