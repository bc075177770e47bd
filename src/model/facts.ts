import type { EarlyFacts } from "./early-step.ts";
import type { Hpa } from "./hpa.ts";
import type { ObjectKey } from "./object.ts";
import type { ObjectAssessment } from "./reading.ts";
import type { ScaledObject } from "./scaled-object.ts";
import type { ScaleProxy, TargetReference, TargetState } from "./workload.ts";

/** What every replica knows of the cluster. These are look-ups in memory: a decision makes no call. */
export interface Facts {
  objects: {
    get(key: ObjectKey): ScaledObject | undefined;
    targeting(namespace: string, target: TargetReference): ScaledObject[];
    targetingAnywhere(target: TargetReference): ScaledObject[];
  };
  hpas: {
    get(key: ObjectKey): Hpa | undefined;
    targeting(namespace: string, target: TargetReference): Hpa[];
    ownedBy(owner: ObjectKey): Hpa[];
  };
  proxies: { get(key: ObjectKey): ScaleProxy | undefined };
  targets: { stateOf(owner: ObjectKey): TargetState };
  scope: { runs(namespace: string): boolean };
  fleet: { of(key: ObjectKey): ObjectAssessment | undefined; earlyFacts(key: ObjectKey): EarlyFacts };
}
