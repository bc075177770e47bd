import type { Hpa, HpaContent } from "../model/hpa.ts";
import { hpaStep, type HpaMemory } from "../policy/hpa/step.ts";
import type { Scenario } from "./types.ts";

/** One HPA as the cluster would keep it: its spec, its status and its controller's memory. */
export class HpaController {
  hpa: Hpa | undefined;
  nextSyncAt: number;
  readonly #scenario: Scenario;
  #memory: HpaMemory | undefined;

  constructor(scenario: Scenario) {
    this.#scenario = scenario;
    this.nextSyncAt = scenario.span.from;
  }

  store(content: HpaContent): void {
    const { namespace, hpaName: name, uid, name: owner } = this.#scenario.object;
    this.hpa = {
      namespace,
      name,
      uid,
      owner,
      scalingActive: undefined,
      desiredReplicas: 0,
      isHeld: false,
      ...this.hpa,
      content,
    };
  }

  /** Gives the count after one sync. */
  sync(current: number, proposals: readonly (number | undefined)[], now: number): number {
    const { hpaPeriodMs, downWindowMs } = this.#scenario.settings;
    const { hpa } = this;
    this.nextSyncAt = now + hpaPeriodMs;
    if (!hpa) return current;
    const step = hpaStep(hpa.content.spec, current, proposals, this.#memory, now, downWindowMs);
    this.#memory = step.memory;
    const failed = step.limitedBy === "failure";
    hpa.isHeld = step.limitedBy === "stabilization" || step.limitedBy === "policy";
    if (!failed) hpa.desiredReplicas = step.replicas;
    const reason =
      current === 0 ? "ScalingDisabled" : failed ? "FailedGetExternalMetric" : "ValidMetricFound";
    const status = current === 0 || failed ? "False" : "True";
    const before = hpa.scalingActive;
    if (before?.reason !== reason)
      hpa.scalingActive = {
        status,
        reason,
        sinceWallMs: before?.status === status ? before.sinceWallMs : now,
      };
    return step.replicas;
  }
}
