import type { EarlyFacts } from "../model/early-step.ts";
import type { MetricReader } from "../model/metric-read.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Activity, Assessment, ObjectReading } from "../model/reading.ts";
import type { ScaledObjects } from "../objects/scaled-objects.ts";
import type { Schedules } from "../objects/schedules.ts";
import type { Scope } from "../objects/scope.ts";
import type { Answer } from "../policy/object/serve.ts";
import type { Hpas } from "../targets/hpas.ts";
import type { ScaleProxies } from "../targets/scale-proxies.ts";
import type { Targets } from "../targets/targets.ts";
import type { StepRecords } from "./step-records.ts";
import type { Trails } from "./trails.ts";

export interface FleetView extends MetricReader {
  readonly trails: Pick<Trails, "of" | "onChange">;
  /** Undefined for an object that is invalid, fully paused, being deleted or not ours to run. */
  of(key: ObjectKey): ObjectReading | undefined;
  /** Asks for values queried at `since` or later; a change is announced once they are all there. */
  awaitFresh(key: ObjectKey, since: number): void;
  /** Announces changes of activity and health, but not of mere values. */
  onChange(listener: (key: ObjectKey, activity: Activity) => void): void;
  /** Announces each reading that asks for more replicas than its workload has. */
  onDemand(listener: (key: ObjectKey) => void): void;
  earlyFacts(key: ObjectKey): EarlyFacts | undefined;
  /** What a read by the HPA would get now. */
  answerForHpa(key: ObjectKey, metric: string): Answer | undefined;
}
/** What every replica knows of the cluster. Decisions read these and make no call. */
export interface Caches {
  objects: ScaledObjects;
  scope: Pick<Scope, "runs" | "observing" | "kedaLive" | "onChange">;
  hpas: Hpas;
  proxies: ScaleProxies;
  schedules: Schedules;
  targets: Targets;
  fleet: FleetView;
  steps: Pick<StepRecords, "set" | "get" | "doubt">;
}

export interface JobFleetView {
  /** Undefined for a ScaledJob that is invalid, paused, being deleted or not ours to run. */
  of(key: ObjectKey): Assessment | undefined;
  /** Asks for values queried at `since` or later. */
  refresh(key: ObjectKey, since: number): void;
  /** Announces every result. */
  onChange(listener: (key: ObjectKey) => void): void;
}
