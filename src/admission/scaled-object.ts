import { isDeepStrictEqual } from "node:util";
import { CLUSTER_TRIGGER_AUTHENTICATIONS, pathOf, TRIGGER_AUTHENTICATIONS } from "../kube/resources.ts";
import { PASS } from "../model/admission.ts";
import type { Plan } from "../model/plan.ts";
import { asWarning, isError, notice, type Problem } from "../model/problem.ts";
import type { RawScaledObject } from "../objects/scaled-object.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import type { Scope } from "../objects/scope.ts";
import { rivalryWithObject, type Claim } from "../policy/claims/rivals.ts";
import { missingAuthentication } from "../spec/authentication.ts";
import { unsilenced } from "../spec/ignoring.ts";
import { readsPods, requestProblems, type PodOwner } from "../spec/requests.ts";
import { annotationProblems, reviewScaledObject, type ScaledObjectManifest } from "../spec/review.ts";
import { claimOf } from "../spec/scaled-object.ts";
import type { Targets } from "../targets/targets.ts";
import { systemClock, within } from "../telemetry/clock.ts";
import type { Logger } from "../telemetry/logger.ts";
import { Claims, type ClaimSources } from "./claims.ts";
import { validationCounter, type ValidationMetrics } from "./counters.ts";
import { decisionOn, webhook, type Webhook } from "./review.ts";

/** For each of the two steps that may ask kube-apiserver. Past it, the step finds nothing. */
export const MAX_LOOK_UP_MS = 1500;

export interface ValidatorParts extends ClaimSources {
  objects: ClaimSources["objects"] & Pick<ScaledObjects, "targetingAnywhere">;
  targets: Pick<Targets, "lookUp" | "manifestOf">;
  scope: Pick<Scope, "observing" | "runs">;
  metrics: ValidationMetrics;
  /** With it, a reference to an authentication object that does not exist draws a warning. */
  credentials?: { authentications(): Iterable<{ namespace: string | undefined; name: string }> };
}

function toManifest({ metadata, spec }: RawScaledObject, namespace: string): ScaledObjectManifest {
  return { name: metadata.name ?? "", namespace, spec, annotations: metadata.annotations };
}

/** What the cluster cannot tell in time is left to the object's Ready condition. */
async function ifPrompt(work: Promise<Problem[]>): Promise<Problem[]> {
  return (await within(systemClock, MAX_LOOK_UP_MS, work).catch(() => undefined)) ?? [];
}

export function scaledObjectWebhook(parts: ValidatorParts & { log: Logger }): Webhook {
  const { log, scope } = parts;
  const claims = new Claims(parts);
  const count = validationCounter(parts.metrics);
  return webhook<RawScaledObject>(log, async ({ namespace = "", object, oldObject, dryRun }) => {
    if (!scope.runs(namespace) || object.metadata.deletionTimestamp) return PASS;
    const observing = scope.observing !== undefined;
    const manifest = toManifest(object, namespace);
    const stored = oldObject ? toManifest(oldObject, namespace) : undefined;
    if (stored && isDeepStrictEqual(stored.spec, manifest.spec)) {
      const annotated = !isDeepStrictEqual(stored.annotations, manifest.annotations);
      return annotated
        ? decisionOn(unsilenced(annotationProblems(manifest.annotations), manifest.annotations), observing)
        : PASS;
    }

    const { plan, problems: own } = reviewScaledObject(manifest, stored);
    const problems = [...own];
    // A rivalry that this edit did not start must not hold up, say, a higher maximum during an incident.
    const inherited = stored && isDeepStrictEqual(claimOf(stored), claimOf(manifest));
    const add = (found: Problem[]): void => void problems.push(...(inherited ? found.map(asWarning) : found));
    // With no suspect nothing is awaited before the claim is remembered, so of two at once the second sees the first.
    const suspects = claims.suspects(manifest);
    if (suspects.length > 0) {
      const answers = Promise.all(suspects.map((ask) => ask()));
      add(await ifPrompt(answers.then((all) => all.flatMap((it) => it ?? []))));
    }
    if (plan && !problems.some(isError)) {
      if (!dryRun) claims.remember(manifest);
      const references = referenceProblems(parts, namespace, plan);
      add([...(await ifPrompt(targetProblems(parts, claimOf(manifest), plan))), ...(await references)]);
    }
    count(namespace, stored ? "update" : "create", observing ? [] : problems);
    return decisionOn(unsilenced(problems, manifest.annotations), observing);
  });
}

async function targetProblems(parts: ValidatorParts, own: Claim, plan: Plan): Promise<Problem[]> {
  const { namespace } = own;
  const { targets } = parts;
  const state = await targets.lookUp(namespace, plan.target);
  if (state.phase === "problem") {
    // The watch may not yet have brought a workload that the same `kubectl apply` made.
    const isNew = state.problem === "missing" && (await targets.manifestOf(namespace, plan.target));
    if (!isNew) return [notice("missing-target", [], state.message)];
  }
  if (state.phase === "found" && !state.target.kind.namespaced) return rivalsElsewhere(parts, own);
  const workload = readsPods(plan) && (await targets.manifestOf<PodOwner>(namespace, plan.target));
  return workload ? requestProblems(plan, workload) : [];
}

/** Only a namespace that is allowed to scale a cluster-scoped workload can hold it. */
async function rivalsElsewhere(parts: ValidatorParts, own: Claim): Promise<Problem[]> {
  const { namespace, target } = own;
  const { objects, targets } = parts;
  for (const other of objects.targetingAnywhere(target)) {
    if (other.namespace === namespace || other.deleting) continue;
    if ((await targets.lookUp(other.namespace, target)).phase !== "found") continue;
    const rivalry = rivalryWithObject(own, other);
    if (rivalry) return [rivalry];
  }
  return [];
}

/** What the watch lacks is looked up, since the same `kubectl apply` may have just made it. */
export function referenceProblems(
  { credentials, kube }: Pick<ValidatorParts, "credentials" | "kube">,
  namespace: string,
  { triggers }: Pick<Plan, "triggers">,
): Promise<Problem[]> {
  const found = triggers.map(async ({ index, authentication }): Promise<Problem[]> => {
    if (!authentication || !credentials) return [];
    const home = authentication.kind === "TriggerAuthentication" ? namespace : undefined;
    for (const known of credentials.authentications()) {
      if (known.name === authentication.name && known.namespace === home) return [];
    }
    const resource = home ? TRIGGER_AUTHENTICATIONS : CLUSTER_TRIGGER_AUTHENTICATIONS;
    const exists = await kube.find(pathOf(resource, home, authentication.name));
    return exists ? [] : [missingAuthentication(index, authentication)];
  });
  return ifPrompt(Promise.all(found).then((all) => all.flat()));
}
