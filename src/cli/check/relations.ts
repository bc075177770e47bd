import { z } from "zod";
import { Multimap } from "../../kube/multimap.ts";
import { notice, type Problem } from "../../model/problem.ts";
import type { SchedulePlan } from "../../model/schedule.ts";
import { workloadKey } from "../../model/workload.ts";
import { valueAt } from "../../net/json.ts";
import { rivalryWithHpa, rivalryWithObject, type Claim, type RivalHpa } from "../../policy/claims/rivals.ts";
import { selects } from "../../policy/schedule/selector.ts";
import { readsPods, requestProblems } from "../../spec/requests.ts";
import type { ScaledObjectManifest } from "../../spec/review.ts";
import { claimOf } from "../../spec/scaled-object.ts";
import { unreachableCounts, unreachableJobCounts } from "../../spec/unreachable-counts.ts";
import type { Judged } from "./judged.ts";
import { textAt, type Manifest } from "./manifest.ts";
import { labelsOf } from "./schedules.ts";

// Other kinds are not ours to judge, so one that lacks these shapes is passed over.
const hpaShape = z.object({
  kind: z.literal("HorizontalPodAutoscaler"),
  metadata: z.object({
    name: z.string(),
    annotations: z.record(z.string(), z.string()).catch({}),
    ownerReferences: z.array(z.object({ kind: z.string(), name: z.string().catch("") })).catch([]),
  }),
  spec: z.object({
    scaleTargetRef: z.object({ apiVersion: z.string().optional(), kind: z.string(), name: z.string() }),
  }),
});

const amounts = z.record(z.string(), z.unknown()).optional().catch(undefined);
const resources = z.object({ requests: amounts, limits: amounts }).optional().catch(undefined);
const containers = z.array(z.object({ name: z.string(), resources })).optional();
const podOwnerShape = z.object({
  spec: z.object({ template: z.object({ spec: z.object({ containers, initContainers: containers }) }) }),
});

const hpaKey = (namespace: string, name: string): string => `${namespace} hpa ${name}`;

/** What shows only when objects are seen together: rivals, pinned counts and the bounds that schedules give. */
export class Relations {
  readonly #hpas = new Multimap<RivalHpa>();
  readonly #workloads = new Map<string, Manifest[]>();
  readonly #claims = new Map<string, Claim>();
  readonly #schedules = new Multimap<SchedulePlan>();

  add(manifest: Manifest, namespace: string, judged: Judged | undefined): void {
    const { value } = manifest;
    const [kind = "", name = ""] = [textAt(value, "kind"), textAt(value, "metadata", "name")];
    if (judged?.schedule) {
      this.#schedules.add(namespace, judged.schedule.plan);
    } else if (valueAt(value, "spec", "replicas") !== undefined || valueAt(value, "spec", "template")) {
      const key = workloadKey(namespace, { apiVersion: textAt(value, "apiVersion"), kind, name });
      this.#workloads.set(key, [...(this.#workloads.get(key) ?? []), manifest]);
    } else if (kind === "HorizontalPodAutoscaler") {
      const { metadata, spec } = hpaShape.safeParse(value).data ?? {};
      if (!metadata || !spec) return;
      const owner = metadata.ownerReferences.find((one) => one.kind === "ScaledObject")?.name;
      const hpa = { name, owner, content: { annotations: metadata.annotations, spec } };
      for (const key of [workloadKey(namespace, spec.scaleTargetRef), hpaKey(namespace, name)])
        this.#hpas.add(key, hpa);
    }
  }

  /** Call it once for each ScaledObject, after every `add`. Of two rivals, the later one is faulted. */
  problemsOf({ manifest, object, plan, job }: Judged): Problem[] {
    if (job) return unreachableJobCounts(job);
    if (!object) return [];
    const problems = this.#rivalries(object);
    if (!plan) return problems;
    const labels = labelsOf(manifest);
    const schedules = this.#schedules
      .get(object.namespace)
      .filter(({ selector }) => selects(selector, labels));
    problems.push(...unreachableCounts(plan, schedules));
    const workloads = this.#workloads.get(workloadKey(object.namespace, plan.target));
    // A patch may add the request that its base lacks.
    const workload = readsPods(plan) && !workloads?.some(({ isPatch }) => isPatch) && workloads?.[0];
    const podOwner = workload && podOwnerShape.safeParse(workload.value).data;
    return podOwner ? [...problems, ...requestProblems(plan, podOwner)] : problems;
  }

  /** The workloads that pin a count although a ScaledObject, seen by `problemsOf`, scales them. */
  *pinnedCounts(): Iterable<{ manifest: Manifest; problems: Problem[] }> {
    for (const [key, manifests] of this.#workloads) {
      const scaler = this.#claims.get(key)?.name;
      if (scaler === undefined) continue;
      const message = `ScaledObject ${scaler} scales this workload, and each deploy would try to reset its count; remove the field`;
      for (const manifest of manifests) {
        if (typeof valueAt(manifest.value, "spec", "replicas") !== "number") continue;
        yield { manifest, problems: [notice("pinned-replicas", ["spec", "replicas"], message)] };
      }
    }
  }

  #rivalries(object: ScaledObjectManifest): Problem[] {
    const own = claimOf(object);
    const keys = [workloadKey(object.namespace, own.target), hpaKey(object.namespace, own.hpaName)];
    const earlier = new Set(keys.flatMap((key) => this.#claims.get(key) ?? []));
    for (const key of keys) if (!this.#claims.has(key)) this.#claims.set(key, own);
    const hpas = [...new Set(keys.flatMap((key) => this.#hpas.get(key)))];
    const hasHpa = hpas.some(({ owner }) => owner === own.name);
    const plain = hpas.filter(({ owner }) => owner === undefined);
    return [
      ...[...earlier].flatMap((other) => rivalryWithObject(own, other) ?? []),
      ...plain.flatMap((hpa) => rivalryWithHpa({ ...object, ...own }, hpa, hasHpa) ?? []),
    ].map((problem) => ({ ...problem, code: "rival-autoscaler" }));
  }
}
