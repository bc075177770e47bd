// Who may have a workload, and an HPA's name. Admission, `upbeat check` and the controller all ask here.

import { asWarning, error, type Path, type Problem } from "../../model/problem.ts";
import { isSameWorkload, type LooseReference, type TargetReference } from "../../model/workload.ts";

export const TRANSFER_ANNOTATION = "scaledobject.keda.sh/transfer-hpa-ownership";
export const OWNERSHIP_ANNOTATION = "validations.keda.sh/hpa-ownership";
const TARGET_NAME = ["spec", "scaleTargetRef", "name"];
const HPA_NAME = ["spec", "advanced", "horizontalPodAutoscalerConfig", "name"];

/** What a ScaledObject takes for itself. */
export interface Claim {
  namespace: string;
  name: string;
  target: TargetReference;
  hpaName: string;
}

export interface RivalHpa {
  name: string;
  /** The name of the ScaledObject that owns it. */
  owner: string | undefined;
  content: { annotations: Readonly<Record<string, string>>; spec: { scaleTargetRef: LooseReference } };
}

/** `reason` is the label that KEDA's webhook metrics give this refusal. */
export interface Rivalry extends Problem {
  reason:
    "other-scaled-object" | "other-scaled-object-hpa" | "other-hpa" | "transfer-ownership-missing-hpa-name";
}

/** `other` is of the same namespace, or else may scale the same cluster-scoped target. */
export function rivalryWithObject(own: Claim, other: Claim): Rivalry | undefined {
  const near = other.namespace === own.namespace;
  if (near && other.name === own.name) return undefined;
  if (isSameWorkload(own.target, other.target)) {
    // Another team's names are not this one's to read.
    const rival = near
      ? `ScaledObject ${other.name}; add these triggers to that one, or delete it first`
      : "a ScaledObject in another namespace; ask an administrator to delete that one first";
    const message = `${own.target.kind} ${own.target.name} is already scaled by ${rival}`;
    return { ...error(TARGET_NAME, message), reason: "other-scaled-object" };
  }
  return near && other.hpaName === own.hpaName ? nameTaken(own.hpaName, other.name) : undefined;
}

export function nameTaken(hpaName: string, owner: string): Rivalry {
  const message = `HPA ${hpaName} belongs to ScaledObject ${owner}; choose another name`;
  return { ...error(HPA_NAME, message), reason: "other-scaled-object-hpa" };
}

/** Whether someone else's HPA scales the target, and is not marked as sharing it. */
export function contests({ owner, content }: RivalHpa, { name, target }: Claim): boolean {
  if (owner === name || content.annotations[OWNERSHIP_ANNOTATION] === "false") return false;
  return isSameWorkload(target, content.spec.scaleTargetRef);
}

/** An HPA that comes later does not stop an object that `hasHpa` of its own, so it draws only a warning. */
export function rivalryWithHpa(
  own: Claim & { annotations?: Readonly<Record<string, string>> | undefined },
  hpa: RivalHpa,
  hasHpa: boolean,
): Rivalry | undefined {
  const { target, hpaName } = own;
  const namesake = hpa.name === hpaName;
  const transfers = own.annotations?.[TRANSFER_ANNOTATION] === "true";
  if (namesake ? transfers || hpa.owner === own.name : !contests(hpa, own)) return undefined;
  if (!isSameWorkload(target, hpa.content.spec.scaleTargetRef)) {
    const message = `HPA ${hpaName} exists and scales another workload; choose another name`;
    return { ...error(HPA_NAME, message), reason: "other-hpa" };
  }
  const report = (path: Path, message: string): Problem => {
    const problem: Problem = { ...error(path, message), code: "rival-autoscaler" };
    return hasHpa && !namesake ? asWarning(problem) : problem;
  };
  if (transfers) {
    const message = `must be ${hpa.name} for this object to take that HPA over; set it so`;
    return { ...report(HPA_NAME, message), reason: "transfer-ownership-missing-hpa-name" };
  }
  const message =
    `${target.kind} ${target.name} is already scaled by HPA ${hpa.name}; delete that HPA, or take it over: ` +
    `name it in advanced.horizontalPodAutoscalerConfig.name and annotate this object ${TRANSFER_ANNOTATION}: "true"`;
  return { ...report(TARGET_NAME, message), reason: "other-hpa" };
}
