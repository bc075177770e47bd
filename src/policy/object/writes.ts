// What a decision is made of. The controller carries it out, and `replay` plays it through.

import type { OwnCause } from "../../model/count-change.ts";
import type { StepRecord } from "../../model/early-step.ts";
import type { Hpa, HpaContent } from "../../model/hpa.ts";
import type { ObjectEvent } from "../../model/reasons.ts";
import type { ScaledObjectStatus } from "../../model/schemas/scaled-object.ts";
import type { ScaleProxy, Target } from "../../model/workload.ts";

export interface CountWrite {
  kind: "count";
  target: Target;
  replicas: number;
  cause: OwnCause;
  why: string;
  /** Of an early step. Every replica must have it before the count is written. */
  step?: StepRecord;
  /** Recorded, with the cause, if the write fails for any reason but a conflict. */
  failureEvent?: ObjectEvent;
}

export type Write = (
  | CountWrite
  /** An annotation that is null is removed. */
  | { kind: "metadata"; finalizers: readonly string[]; annotations?: Record<string, string | null> }
  | { kind: "status"; status: ScaledObjectStatus }
  | { kind: "hpa"; content: HpaContent; live: Hpa | undefined }
  | { kind: "deleteHpa"; hpa: Hpa }
  /** Gives the ScaleProxy the target's count. */
  | { kind: "proxy"; target: Target; live: ScaleProxy | undefined }
  /** Notes on the ScaleProxy that its count has reached the target. */
  | { kind: "proxySynced"; target: Target; replicas: number }
  | { kind: "deleteProxy"; proxy: ScaleProxy }
  /** Fails unless kube-apiserver itself, and no cache, shows that there is no HPA and that the count is this. */
  | { kind: "confirm"; count: Pick<CountWrite, "target" | "replicas"> | undefined }
  /** Asks for values queried at `since` or later. */
  | { kind: "refresh"; since: number }
  /** Only its Events, which are about the readings. */
  | { kind: "report" }
) & {
  /** Recorded once the write has landed. */
  events?: readonly ObjectEvent[];
};

/** When to decide again even if nothing happens. */
export interface NextVisit {
  at: number;
  urgent: boolean;
}

export const AT_ONCE: NextVisit = { at: -Infinity, urgent: true };

export interface Decision {
  /**
   * In order. A failure ends its own list and no other: with `[[hpa, status], [count]]`, an HPA that cannot be
   * written keeps the status from claiming it, but does not keep the workload from waking.
   */
  writes: readonly (readonly Write[])[];
  nextVisit?: NextVisit | undefined;
}

/** How a write ended. `refused` says that trying it again will not help. */
export type WriteResult =
  { ok: true; hpa?: Hpa | undefined } | { ok: false; refused: boolean; message: string };
