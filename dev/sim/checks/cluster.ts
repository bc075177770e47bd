// The checks that look at the cluster and the replicas themselves, and not at the history.

import { isDeepStrictEqual } from "node:util";
import { scrape } from "../../../src/app/scrape.ts";
import { entriesIn, stateAt, type Violation } from "../history.ts";
import { NAMESPACE } from "../story/manifests.ts";
import { thousandths, withDefaults } from "../world/hpa-arithmetic.ts";
import { HPAS, type Hpa } from "../world/hpa-controller.ts";
import type { WithConditions, World } from "../world/world.ts";
import { ceilingOf, isScaled } from "./asks.ts";

/** At the end of the calm, each object is Ready, and its HPA is as its manifest says. */
export function* checkObjects({ stage: { api, history, kernel } }: World): Iterable<Violation> {
  const at = kernel.now;
  for (const { name: app, intents } of history.apps) {
    const intent = stateAt(intents, at);
    if (!isScaled(intent) || intent.pause) continue;
    const { up, down, threshold, unit = 1 } = intent.spec;
    const conditions = api.get<WithConditions>("scaledobjects", app)?.status?.conditions ?? [];
    const { spec } = api.get<Hpa>(HPAS, `keda-hpa-${app}`) ?? {};
    const { value, averageValue } = spec?.metrics[0]?.external.target ?? {};
    const seen = {
      holds: conditions
        .filter(({ type, status }) => status === "True" && !type.endsWith("Active"))
        .map(({ type }) => type),
      max: spec?.maxReplicas,
      target: thousandths(value ?? averageValue ?? "") / 1000,
      behavior: spec?.behavior,
    };
    const wanted = {
      holds: ["Ready"],
      max: ceilingOf(intent),
      target: threshold * unit,
      behavior: (up ?? down) && withDefaults(up, down),
    };
    if (!isDeepStrictEqual(seen, wanted))
      yield {
        at,
        app,
        rule: "outcome",
        message: `long after the last fault, ${app} has ${JSON.stringify(seen)}, not ${JSON.stringify(wanted)}`,
      };
  }
}

/** Some time after every object was deleted, nothing of them is left. */
export function checkRemains({ stage: { api, history, kernel }, replicas }: World): Violation[] {
  const at = kernel.now;
  const remains = ["scaledobjects", "scaledjobs", HPAS, "scaleproxies", "scalingrecords", "jobs"].filter(
    (resource) => api.list(resource).length > 0,
  );
  for (const { name, readings } of [...history.apps, ...history.jobs])
    if (Object.values(readings).some((list) => entriesIn(list, at - 90_000, at).length > 0))
      remains.push(`the queries of ${name}`);
  for (const { path, sentAt } of api.calls)
    if (sentAt > at - 90_000 && path.includes(`/${NAMESPACE}/`)) remains.push(`a call to ${path}`);
  for (const { name, replica } of replicas.pods) {
    if (!replica) continue;
    if (replica.parts.collector.load().queries > 0) remains.push(`queries in ${name}`);
    for (const [metric, series] of scrape(replica.parts))
      if ([...series].some(([labels]) => labels.includes(NAMESPACE)))
        remains.push(`${metric.name} in ${name}`);
  }
  return remains.map((what) => ({ at, rule: "remains", message: `${what} outlived the objects` }));
}
