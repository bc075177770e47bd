import type { CountHistory, CountUntil } from "../model/early-step.ts";
import type { Hpa } from "../model/hpa.ts";
import type { Plan } from "../model/plan.ts";
import type { Assessment } from "../model/reading.ts";
import type { ScaledObject } from "../model/scaled-object.ts";
import { afterAsking, afterCount, afterRead, newHistory } from "../policy/count-history.ts";
import { aimOf } from "../policy/object/early-step.ts";
import { metricsOf } from "../policy/hpa/metrics.ts";
import { observe, summarize, UNOBSERVED } from "../policy/observation.ts";

/** What one replica has seen of a ScaledObject, for as long as that is valid and not paused. */
export class Member {
  object: ScaledObject;
  plan: Plan;
  plannedAt: number;
  observation = UNOBSERVED;
  history: CountHistory;
  awaitedSince: number | undefined;
  /** The last `status.replicas` but one, and when it ended. */
  podsBefore: CountUntil | undefined;
  reviewDue = false;
  #summary = "";
  #replicas: number | undefined;
  /** What the readings have asked for since they last changed; 0 if that is not known. */
  #asked = 0;

  constructor(object: ScaledObject, plan: Plan, hasHpa: boolean, now: number) {
    this.object = object;
    this.plan = plan;
    this.plannedAt = now;
    this.history = newHistory(hasHpa ? now : -Infinity);
  }

  update(object: ScaledObject, plan: Plan, now: number): void {
    if (plan !== this.plan) [this.plannedAt, this.#asked] = [now, 0];
    this.object = object;
    this.plan = plan;
  }

  sawCount(replicas: number | undefined, now: number): void {
    const before = this.#replicas;
    this.#replicas = replicas;
    if (before !== undefined && replicas !== undefined)
      this.history = afterCount(this.history, before, replicas, now);
  }

  sawRead(proposal: number | undefined, at: number): void {
    this.history = afterRead(this.history, proposal, this.#replicas, at);
  }

  /** Gives whether the leader has reason to look at the object. */
  sawAssessment(assessment: Assessment, now: number): boolean {
    const [before, summary] = [this.observation, this.#summary];
    this.observation = observe(before, assessment, now);
    this.#summary = summarize(assessment, this.plan);
    const awaited = assessment.askedAt >= (this.awaitedSince ?? Infinity);
    if (awaited) this.awaitedSince = undefined;
    if (assessment.triggers.some(({ log }) => (log.lapse?.to ?? -Infinity) > before.seenAt)) {
      this.#asked = 0;
      return true;
    }
    return awaited || summary !== this.#summary;
  }

  /** Gives whether the readings ask for more than the workload has, and may have. */
  sawDemand(assessment: Assessment, hpa: Hpa | undefined, now: number): boolean {
    const { plan } = this;
    const replicas = this.#replicas ?? 0;
    this.history = afterAsking(this.history, plan, this.#asked, now);
    this.#asked = aimOf(metricsOf(plan, assessment), replicas, hpa?.content.spec.behavior)?.replicas ?? 0;
    // The HPA has the maximum in force, which may be a schedule's.
    return replicas > 0 && Math.min(this.#asked, (hpa?.content.spec ?? plan).maxReplicas) > replicas;
  }
}
