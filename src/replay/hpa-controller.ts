import type { Hpa } from "../model/hpa.ts";
import { desiredHpa } from "../policy/hpa/manifest.ts";
import type { Running } from "../policy/object/state.ts";
import { hpaStep, type HpaMemory } from "../policy/hpa/step.ts";
import { SCHEDULES_ANNOTATION } from "../policy/object/bounds.ts";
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

  /** Stores the HPA that upbeat wants. Only its bounds and its mark can differ from one call to the next. */
  apply({ plan, target, reading: { triggers }, decision, scheduled }: Running): Hpa | undefined {
    const live = this.hpa?.content;
    const [minReplicas, mark] = [decision.hpaMinReplicas, scheduled?.mark];
    const sameBounds = live?.spec.minReplicas === minReplicas && live.spec.maxReplicas === plan.maxReplicas;
    if (sameBounds && live.annotations[SCHEDULES_ANNOTATION] === mark) return this.hpa;
    const { object } = this.#scenario;
    const { namespace, hpaName: name, uid } = object;
    const content = desiredHpa({ object, plan, target, triggers, minReplicas, live, mark });
    const scalingActive = this.hpa?.scalingActive;
    return (this.hpa = content && { namespace, name, uid, owner: object.name, content, scalingActive });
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
