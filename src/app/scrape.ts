import { kedaFamilies } from "../fleet/keda-series.ts";
import { objectFamilies } from "../fleet/object-series.ts";
import { conditionOf, type ScaledObject } from "../model/scaled-object.ts";
import type { Family } from "../telemetry/series.ts";
import type { Parts } from "./assemble.ts";

/** Sets the gauges that mirror the parts' state, and gives KEDA's series if this replica acts. */
export function scrape(parts: Parts): Family[] {
  const { metrics, scope, collector, controller, election, credentials } = parts;
  const { queries, running, waiting } = collector.load();
  metrics.distinctQueries.set(queries);
  metrics.streamPeers.set(parts.peers.size);
  metrics.queriesInFlight.set(running);
  metrics.queriesWaiting.set(waiting);
  metrics.hpaRound.set((collector.roundMs ?? 0) / 1000);
  metrics.leader.set(Number(election.leading));
  metrics.observing.set(Number(scope.observing !== undefined));
  for (const priority of ["urgent", "routine"] as const)
    metrics.queueDepth.set({ priority }, controller.queue.depth(priority));

  const objects = [...parts.objects.values()].filter(({ namespace }) => scope.runs(namespace));
  const counts = { ready: 0, failing: 0, fallback: 0, paused: 0 };
  for (const object of objects) counts[stateOf(object)]++;
  for (const [state, count] of Object.entries(counts)) metrics.objects.set({ state }, count);
  metrics.objectsHeld.set(objects.filter(({ status }) => conditionOf(status, "Held")).length);
  const scaledJobs = [...parts.scaledJobs.values()].filter(({ namespace }) => scope.runs(namespace));
  for (const state of ["ready", "failing", "paused"])
    metrics.scaledJobs.set({ state }, scaledJobs.filter((object) => stateOf(object) === state).length);
  for (const action of ["created", "failed", "replaced", "pruned"]) metrics.jobWrites.inc({ action }, 0);
  // During a trial KEDA serves these names itself, and sums over both would double.
  if (!controller.acting) return [];
  return [
    ...kedaFamilies(parts, objects, scaledJobs, credentials.authentications()),
    ...objectFamilies(parts, objects, scaledJobs),
  ];
}

function stateOf({ status }: Pick<ScaledObject, "status">): "ready" | "failing" | "fallback" | "paused" {
  const is = (type: string): boolean => conditionOf(status, type)?.status === "True";
  if (is("Fallback")) return "fallback";
  if (!is("Ready")) return "failing";
  return is("Paused") ? "paused" : "ready";
}
