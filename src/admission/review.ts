import { PASS, type Decision } from "../model/admission.ts";
import type { KubeObject } from "../model/object.ts";
import { describeProblem, isError, type Problem } from "../model/problem.ts";
import { plain } from "../model/text.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";

/** Of each severity, in one answer. */
export const MAX_REPORTED_PROBLEMS = 20;

export interface AdmissionRequest<T extends KubeObject> {
  uid: string;
  operation: string;
  kind: { group: string; version: string; kind: string };
  subResource?: string;
  namespace?: string;
  dryRun?: boolean;
  object: T;
  oldObject?: T | null;
}

export type Webhook = (review: unknown) => Promise<unknown>;

function lines(problems: readonly Problem[]): string[] {
  const left = problems.length - MAX_REPORTED_PROBLEMS;
  const shown = problems.slice(0, MAX_REPORTED_PROBLEMS).map(describeProblem);
  return left > 0 ? [...shown, `and ${left} more; run upbeat check to see them all`] : shown;
}

/** While upbeat only observes, it refuses nothing: the object is another autoscaler's to judge. */
export function decisionOn(problems: readonly Problem[], observing: boolean): Decision {
  const errors = lines(problems.filter(isError));
  const warnings = lines(problems.filter(({ severity }) => severity === "warning"));
  if (!observing) return { refusal: errors.join(". ") || undefined, warnings };
  const doubts = errors.map((line) => `upbeat only observes, but would refuse this: ${line}`);
  return { warnings: [...doubts, ...warnings.map((line) => `upbeat: ${line}`)] };
}

// kube-apiserver drops a warning that holds a control code, and kubectl would print one in a refusal.
function toReview(uid: string, { refusal, warnings = [], patch }: Decision): unknown {
  const response = {
    uid,
    allowed: refusal === undefined,
    // Not 422: `kubectl apply --force` answers that by deleting the object.
    ...(refusal !== undefined && { status: { code: 403, reason: "Forbidden", message: plain(refusal) } }),
    ...(warnings.length > 0 && { warnings: warnings.map(plain) }),
    ...(patch && { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") }),
  };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
}

/** Answers AdmissionReviews by `decide`. A review that cannot be judged passes, as it would if upbeat were down. */
export function webhook<T extends KubeObject>(
  log: Logger,
  decide: (request: AdmissionRequest<T>) => Decision | Promise<Decision>,
): Webhook {
  return async (review) => {
    const request = (review as { request?: AdmissionRequest<T> } | null)?.request;
    const uid = typeof request?.uid === "string" ? request.uid : "";
    if (!request?.object?.metadata || request.subResource) return toReview(uid, PASS);
    try {
      return toReview(uid, await decide(request));
    } catch (error) {
      log.warn({ cause: messageOf(error) }, "passed a write that could not be reviewed");
      return toReview(uid, PASS);
    }
  };
}
