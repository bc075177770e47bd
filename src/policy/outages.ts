// Tells a source that is down, which is one problem however many objects ask it, from triggers that fail by themselves.

import type { Reading } from "../model/reading.ts";
import type { FailureKind } from "../model/result.ts";

const UNREACHED: readonly FailureKind[] = ["connection", "timeout", "serverError", "throttled"];

export interface Outage {
  objects: number;
  /** The only namespace that asks the source, or "". */
  namespace: string;
}

const isUnreached = ({ outcome }: Reading): boolean =>
  outcome.kind === "failed" && UNREACHED.includes(outcome.cause);

/** By origin: the sources that fail two objects or more, and answer none. */
export function outagesOf(
  objects: Iterable<{ namespace: string; triggers: readonly Reading[] }>,
): Map<string, Outage> {
  const outages = new Map<string, Outage>();
  const answering = new Set<string | undefined>();
  for (const { namespace, triggers } of objects) {
    for (const { outcome, origin } of triggers) if (outcome.kind === "value") answering.add(origin);
    for (const origin of new Set(triggers.filter(isUnreached).flatMap((trigger) => trigger.origin ?? []))) {
      const known = outages.get(origin) ?? { objects: 0, namespace };
      outages.set(origin, {
        objects: known.objects + 1,
        namespace: known.namespace === namespace ? namespace : "",
      });
    }
  }
  return new Map([...outages].filter(([origin, outage]) => outage.objects > 1 && !answering.has(origin)));
}

/** Whether such an outage accounts for every failure among the triggers. */
export function isExplainedBy(outages: ReadonlyMap<string, Outage>, triggers: readonly Reading[]): boolean {
  const failing = triggers.filter(({ outcome }) => outcome.kind === "failed");
  return (
    failing.length > 0 &&
    failing.every((trigger) => isUnreached(trigger) && outages.has(trigger.origin ?? ""))
  );
}
