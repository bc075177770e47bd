import type { Pause } from "../../explain/answers.ts";
import type { Finding } from "../../explain/findings.ts";
import { pauseOf } from "../../explain/pauses.ts";
import { duration } from "../../explain/words.ts";
import type { Lease } from "../../kube/election.ts";
import { hasCode, unless } from "../../kube/errors.ts";
import { pages } from "../../kube/list.ts";
import * as resources from "../../kube/resources.ts";
import type { ApiService, KubeApi } from "../../kube/types.ts";
import { keyOf } from "../../model/object.ts";
import { pausedAt, type RawScaledObject } from "../../objects/scaled-object.ts";
import { readIntent } from "../../spec/intent.ts";

// What the caller can learn of upbeat without asking it.

const { API_SERVICES, EXPLAIN_API_SERVICE, EXTERNAL_METRICS_API_SERVICE, pathOf } = resources;
/** Well past the Lease's 15 s, since this machine's clock judges it. */
const STALE_LEASE_SECONDS = 60;

type Kube = Pick<KubeApi, "request" | "find">;

export interface ApiServiceState {
  name: string;
  state: "available" | "unavailable" | "absent";
  /** `namespace/name`. */
  service: string | undefined;
  message: string | undefined;
}

/** Leaves out those that the caller may not read. */
export async function readApiServices(
  kube: Kube,
  names = [EXTERNAL_METRICS_API_SERVICE, EXPLAIN_API_SERVICE],
): Promise<ApiServiceState[]> {
  const read = async (name: string): Promise<ApiServiceState> => {
    const raw = await kube.find<ApiService>(pathOf(API_SERVICES, undefined, name));
    const condition = raw?.status?.conditions?.find(({ type }) => type === "Available");
    const state = !raw ? "absent" : condition?.status === "True" ? "available" : "unavailable";
    const message =
      state === "unavailable" ? (condition?.message ?? "it has not been checked yet") : undefined;
    return { name, state, service: raw?.spec.service ? keyOf(raw.spec.service) : undefined, message };
  };
  return (await Promise.all(names.map((name) => unless(403, read(name))))).filter(
    (state) => state !== undefined,
  );
}

export function apiServiceFindings(apiServices: readonly ApiServiceState[]): Finding[] {
  return apiServices.flatMap(({ name, state, service = "", message }): Finding[] => {
    const external = name === EXTERNAL_METRICS_API_SERVICE;
    if (state === "available" || (state === "absent" && !external)) return [];
    const effect =
      name === EXPLAIN_API_SERVICE ? "" : `, so HPAs on ${name.split(".")[1]} metrics hold their counts`;
    const what =
      state === "absent"
        ? `does not exist${effect}; install deploy/apiservice`
        : `is unavailable${effect}: ${message}; see kubectl get pods -n ${service.split("/")[0]}`;
    return [{ kind: "installation", message: `the APIService ${name} ${what}` }];
  });
}

export async function readFromOutside(
  kube: Kube,
  apiServices: readonly ApiServiceState[],
  namespace: string | undefined,
): Promise<{
  leader: string | undefined;
  objects: number | undefined;
  pauses: Pause[];
  findings: Finding[];
}> {
  const explain = apiServices.find(({ name }) => name === EXPLAIN_API_SERVICE);
  const home = explain?.service?.split("/")[0] ?? "upbeat";
  const [lease, survey] = await Promise.all([
    unless(403, kube.find<Lease>(pathOf(resources.LEASES, home, "upbeat"))),
    unless(403, surveyConditions(kube, namespace)),
  ]);
  const { holderIdentity, renewTime = "" } = lease?.spec ?? {};
  const age = (Date.now() - Date.parse(renewTime)) / 1000;
  const leader = holderIdentity && age < STALE_LEASE_SECONDS ? holderIdentity : undefined;
  const findings = survey?.findings ?? [];
  if (lease && !leader) {
    const since = Number.isNaN(age) ? "" : ` (last renewed ${duration(Math.max(0, age))} ago)`;
    const message = `no replica holds the Lease ${home}/upbeat${since}, so upbeat wakes nothing from zero and updates no status`;
    findings.unshift({ kind: "installation", message });
  }
  return { leader, objects: survey?.objects, pauses: survey?.pauses ?? [], findings };
}

async function surveyConditions(
  kube: Kube,
  scope?: string,
): Promise<{ objects: number; pauses: Pause[]; findings: Finding[] }> {
  const survey = { objects: 0, pauses: [] as Pause[], findings: [] as Finding[] };
  try {
    for await (const { items } of pages<RawScaledObject>(kube, pathOf(resources.SCALED_OBJECTS, scope))) {
      survey.objects += items.length;
      survey.pauses.push(...items.flatMap((object) => askedPause(object) ?? []));
      survey.findings.push(...items.flatMap((object) => recordedTrouble(object) ?? []));
    }
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
    survey.findings.push({ kind: "installation", message: "the cluster has no ScaledObject CRD" });
  }
  return survey;
}

function askedPause({ metadata }: RawScaledObject): Pause | undefined {
  const { namespace = "", name, annotations } = metadata;
  const intent = readIntent(annotations);
  return pauseOf({ namespace, name, intent, pausedAtWallMs: pausedAt(metadata, intent) }, Date.now());
}

function recordedTrouble({ metadata: { namespace, name }, status }: RawScaledObject): Finding | undefined {
  const [ready, fallback, hpa] = ["Ready", "Fallback", "HPAActive"].map((wanted) =>
    status?.conditions?.find(({ type }) => type === wanted),
  );
  const found = (kind: Finding["kind"], message = "its status gives no cause"): Finding => ({
    kind,
    namespace,
    name,
    message,
  });
  if (!ready) return found("unchecked", "it has no status, so no autoscaler has run it");
  if (ready.status !== "True")
    return found(/TriggerError$/.test(ready.reason ?? "") ? "source" : "refused", ready.message);
  if (fallback?.status === "True") return found("source", `in fallback: ${fallback.message}`);
  return hpa?.status === "False" ? found("hpaFailing", hpa.message) : undefined;
}
