import { text } from "node:stream/consumers";
import type { Overview } from "../../../src/explain/answers.ts";
import { explain } from "../../../src/explain/explanation.ts";
import { overviewText } from "../../../src/explain/overview.ts";
import { parseLabelSelector } from "../../../src/model/label-selector.ts";
import { NO_MEMORY, remember } from "../../../src/policy/object/memory.ts";
import { reasonsFor } from "../../../src/policy/object/reasons.ts";
import { stateOf } from "../../../src/policy/object/state.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import type { World } from "../controller/world.ts";
import type { Json } from "../kube/memory-api.ts";

/** A fleet that has just started, over made-up caches and readings. */
export function withFleet(parts: Json, assessed: () => Json) {
  const of = () => ({ ...assessed(), scheduled: undefined });
  const earlyFacts = () => ({ byDefault: false });
  const reasonsOf = (object: Json) => {
    const [state, moment] = [stateOf(object, all), systemClock()];
    if (state.state !== "running") return state;
    return reasonsFor(state, remember(NO_MEMORY, { kind: "visit", state }, moment), moment);
  };
  const all: Json = { kept: {}, ...parts, fleet: { of, earlyFacts, reasonsOf, readFacts: () => undefined } };
  return all as never;
}

const keptBy = new WeakMap<World["replica"], object>();

function partsOf(world: World) {
  const { replica } = world;
  if (!keptBy.has(replica)) keptBy.set(replica, {});
  const request = async (_: string, path: string) => {
    if (path.includes("/scale")) return { status: { selector: "app=web" } };
    if (path.includes("horizontalpod")) return world.hpa;
    const items = path.includes("/pods")
      ? world.api.list("pods")
      : path.includes("/events")
        ? []
        : world.own.list("scalingrecords");
    return { metadata: {}, items };
  };
  const find = async () => world.own.get("scalingrecords", "web");
  return {
    ...replica,
    kube: { request, find },
    kept: keptBy.get(replica),
    scaledJobs: new Map(),
    replica: "upbeat-0",
    // The fake clock stands still while an answer is made.
    clock: Object.assign(() => systemClock(), { ...systemClock, turn: () => Promise.resolve() }),
    election: replica.election,
  } as never;
}

export const explanationOf = (world: World, wanted = "web", since?: number) =>
  explain(partsOf(world), "shop", wanted, since);

export async function overviewOf(world: World, namespace?: string, selector = ""): Promise<Overview> {
  return JSON.parse(await text(overviewText(partsOf(world), {}, namespace, parseLabelSelector(selector))));
}
