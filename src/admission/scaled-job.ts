import { isDeepStrictEqual } from "node:util";
import { PASS } from "../model/admission.ts";
import type { RawScaledJob } from "../objects/scaled-jobs.ts";
import { unsilenced } from "../spec/ignoring.ts";
import { jobAnnotationProblems, reviewScaledJob } from "../spec/scaled-job.ts";
import type { Logger } from "../telemetry/logger.ts";
import { decisionOn, webhook, type Webhook } from "./review.ts";
import { referenceProblems, type ValidatorParts } from "./scaled-object.ts";

export function scaledJobWebhook(
  parts: Pick<ValidatorParts, "scope" | "credentials" | "kube"> & { log: Logger },
): Webhook {
  const { log, scope } = parts;
  return webhook<RawScaledJob>(log, async ({ namespace = "", object: { metadata, spec }, oldObject }) => {
    if (!spec || !scope.runs(namespace) || metadata.deletionTimestamp) return PASS;
    const { name = "", annotations } = metadata;
    const observing = scope.observing !== undefined;
    // A fault that is stored already must not stand in the way of a pause.
    if (isDeepStrictEqual(spec, oldObject?.spec)) {
      const annotated = !isDeepStrictEqual(annotations, oldObject?.metadata.annotations);
      return annotated
        ? decisionOn(unsilenced(jobAnnotationProblems(annotations), annotations), observing)
        : PASS;
    }
    const { plan, problems } = reviewScaledJob({ name, namespace, spec, annotations });
    const all = [...problems, ...(plan ? await referenceProblems(parts, namespace, plan) : [])];
    return decisionOn(unsilenced(all, annotations), observing);
  });
}
