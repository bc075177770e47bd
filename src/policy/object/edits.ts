// An object and its HPA change at different times, and a value must not cross from one meaning to the other.

import { GENERATION_LABEL, type Hpa, type HpaSpec } from "../../model/hpa.ts";
import type { Edit, ScaledObject } from "../../model/scaled-object.ts";
import type { Counts } from "../../model/workload.ts";
import { targetValueOf } from "../hpa/metrics.ts";
import { propose, withinBounds } from "../hpa/step.ts";

/** A sync that has taken up its HPA may wait this long for the scale, and for its other metrics. */
export const FORMER_SPEC_MS = 10_000;

export const EDIT_UNSEEN = "it has been edited, and this replica has not yet seen how";

/** What an HPA was before its metrics changed, and the count that it had made. */
export interface FormerSpec {
  spec: HpaSpec;
  replicas: number | undefined;
  until: number;
}

/** Whether the leader has made the HPA for a later version of the object than this. */
export function isBehind(object: ScaledObject, edit: Edit | undefined, now: number): boolean {
  if (!edit || now >= edit.until) return false;
  return object.uid === edit.uid
    ? object.generation < edit.generation
    : object.createdAtWallMs <= edit.createdAtWallMs;
}

/** For an edit that some replica may not have heard of. The HPA then brings the word itself, with each read. */
export function namingGeneration(spec: HpaSpec, { generation }: ScaledObject): HpaSpec {
  const metrics = spec.metrics?.map((one) => {
    if (!one.external) return one;
    const { name, selector } = one.external.metric;
    const matchLabels = { ...selector?.matchLabels, [GENERATION_LABEL]: `${generation}` };
    return { ...one, external: { ...one.external, metric: { name, selector: { matchLabels } } } };
  });
  return { ...spec, metrics };
}

/** Whether a read's selector names a later version of the object than this. */
export function asksForLater({ generation }: ScaledObject, selector: string): boolean {
  const [, named] = selector.split(`${GENERATION_LABEL}=`);
  return named !== undefined && generation < parseInt(named);
}

/** Whether a sync that began before the HPA changed would make a count of the value that nothing asks for. */
export function wouldMislead(
  { name, value, proposal }: { name: string; value: number; proposal: number },
  { former, hpa, counts }: { former: FormerSpec | undefined; hpa: Hpa; counts: Counts },
  now: number,
): boolean {
  if (!former || now >= former.until) return false;
  const target = former.spec.metrics?.find(({ external }) => external?.metric.name === name)?.external
    ?.target;
  if (target?.type !== "Value" && target?.type !== "AverageValue") return false;
  const misread = propose(value, targetValueOf(target), target.type, counts, former.spec.behavior).replicas;
  const right = [
    withinBounds(proposal, hpa.content.spec),
    counts.replicas,
    former.replicas ?? counts.replicas,
  ];
  const count = withinBounds(misread, former.spec);
  return count < Math.min(...right) || count > Math.max(...right);
}
