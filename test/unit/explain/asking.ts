import { text } from "node:stream/consumers";
import type { Overview } from "../../../src/explain/answers.ts";
import { explain } from "../../../src/explain/explanation.ts";
import { overviewText } from "../../../src/explain/overview.ts";
import { parseLabelSelector } from "../../../src/model/label-selector.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import type { World } from "../controller/world.ts";

function partsOf(world: World) {
  const { replica } = world;
  const request = async (_: string, path: string) =>
    path.includes("/events") ? { metadata: {}, items: [] } : world.hpa;
  return {
    ...replica,
    kube: { request },
    scaledJobs: new Map(),
    replica: "upbeat-0",
    clock: systemClock,
    election: replica.election,
  } as never;
}

export const explanationOf = (world: World, wanted = "web") => explain(partsOf(world), "shop", wanted);

export async function overviewOf(world: World, namespace?: string, selector = ""): Promise<Overview> {
  return JSON.parse(await text(overviewText(partsOf(world), {}, namespace, parseLabelSelector(selector))));
}
