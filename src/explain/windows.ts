import type { BoundSource } from "../model/schedule.ts";
import type { Reasons } from "../policy/object/reasons.ts";
import type { Stopped } from "../policy/object/state.ts";
import { describeSource } from "../policy/schedule/bounds.ts";

/** The windows that set an object's bounds. */
export interface Windows {
  minBy?: BoundSource | undefined;
  maxBy?: BoundSource | undefined;
}

export function boundSources(state: Stopped | Reasons): Windows {
  const { minBy, maxBy } = (state.state === "running" && state.assessment.scheduled?.bounds) || {};
  return { minBy, maxBy };
}

/** Such as `minimum from peak of ScalingSchedule sale, open until …`. */
export function describeWindows({ minBy, maxBy }: Windows = {}): string | undefined {
  const [min, max] = [minBy, maxBy].map((source) => source && describeSource(source));
  if (min === max) return min && `bounds from ${min}`;
  return [min && `minimum from ${min}`, max && `maximum from ${max}`].filter(Boolean).join("; ");
}

/** The maximum, and who sets it. */
export function upperBound({ plan, assessment: { scheduled } }: Reasons): string {
  return (
    scheduledBound("maximum", plan.maxReplicas, scheduled?.bounds.maxBy, scheduled?.doubt) ??
    `maxReplicaCount is ${plan.maxReplicas}`
  );
}

/** The minimum, if a schedule sets it. */
export function scheduledMinimum({ count, assessment: { scheduled } }: Reasons): string | undefined {
  return scheduledBound("minimum", count.hpaMinReplicas, scheduled?.bounds.minBy, scheduled?.doubt);
}

function scheduledBound(
  bound: string,
  replicas: number,
  source: BoundSource | undefined,
  doubt: string | undefined,
): string | undefined {
  if (doubt) return `the ${bound} stays at ${replicas} while ${doubt}`;
  return source && `the ${bound} is ${replicas}, from ${describeSource(source)}`;
}
