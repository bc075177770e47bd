import { isDeepStrictEqual } from "node:util";
import { PASS } from "../model/admission.ts";
import type { KubeObject } from "../model/object.ts";
import type { AuthenticationReference } from "../model/plan.ts";
import type { TriggerAuthenticationSpec } from "../model/schemas/trigger-authentication.ts";
import {
  guardReplicas,
  isGuardedKind,
  type ReplicaGuardMode,
  type Workload,
} from "../policy/claims/replica-guard.ts";
import { authenticationProblems } from "../spec/authentication.ts";
import type { Logger } from "../telemetry/logger.ts";
import { decisionOn, webhook, type Webhook } from "./review.ts";
import { scaledJobWebhook } from "./scaled-job.ts";
import { scaledObjectWebhook, type ValidatorParts } from "./scaled-object.ts";
import { scheduleWebhooks, type ScheduleWebhookParts } from "./schedule.ts";

export interface WebhookParts extends ValidatorParts, Pick<ScheduleWebhookParts, "schedules"> {
  objects: ValidatorParts["objects"] & ScheduleWebhookParts["objects"];
  replicaGuard: ReplicaGuardMode;
  log: Logger;
}

interface Authentication extends KubeObject {
  spec: TriggerAuthenticationSpec;
}

function authenticationWebhook({ log, scope }: WebhookParts, kind: AuthenticationReference["kind"]): Webhook {
  return webhook<Authentication>(log, ({ namespace, object: { spec }, oldObject }) => {
    if ((namespace && !scope.runs(namespace)) || isDeepStrictEqual(spec, oldObject?.spec)) return PASS;
    const problems = authenticationProblems(spec, kind);
    return decisionOn(problems, scope.observing !== undefined);
  });
}

function guardWebhook({ log, scope, hpas, replicaGuard }: WebhookParts): Webhook {
  return webhook<Workload>(log, ({ kind: { group, version, kind }, namespace = "", object, oldObject }) => {
    if (!oldObject || !isGuardedKind(group, kind)) return PASS;
    return guardReplicas({
      mode: replicaGuard,
      observing: scope.observing !== undefined,
      runsNamespace: scope.runs(namespace),
      kind,
      live: oldObject,
      incoming: object,
      hpas: hpas.targeting(namespace, {
        apiVersion: `${group}/${version}`,
        kind,
        name: object.metadata.name,
      }),
    });
  });
}

/** The handlers by path. Each takes and returns an AdmissionReview v1, and never rejects. */
export function createWebhooks(parts: WebhookParts): Record<string, Webhook> {
  const validate = "/validate-keda-sh-v1alpha1";
  return {
    [`${validate}-scaledobject`]: scaledObjectWebhook(parts),
    [`${validate}-scaledjob`]: scaledJobWebhook(parts),
    [`${validate}-triggerauthentication`]: authenticationWebhook(parts, "TriggerAuthentication"),
    [`${validate}-clustertriggerauthentication`]: authenticationWebhook(
      parts,
      "ClusterTriggerAuthentication",
    ),
    ...scheduleWebhooks(parts),
    "/guard-replicas": guardWebhook(parts),
  };
}
