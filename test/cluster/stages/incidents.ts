import { customKind, definitionOf, ROLLOUT, RUNNER_POOL } from "../../support/kinds.ts";
import { stage } from "../../support/stage.ts";

export const CRAWLER = customKind("Crawler", { scale: "without selector" });
export const NOTE = customKind("Note", { scale: "none" });
export const GPU_FARM = customKind("GpuFarm", { scope: "Cluster" });

const TARGET_KINDS = [ROLLOUT, RUNNER_POOL, CRAWLER, NOTE, GPU_FARM];
const TARGET_FLAGS = [
  "--cluster-target=runnerpools.example.com",
  "--cluster-target=gpufarms.example.com=research",
];

export const { test, cluster, upbeat, source, namespace } = await stage({
  flags: [...TARGET_FLAGS, "--shutdown-delay=0"],
  before: ({ cluster }) => cluster.apply(TARGET_KINDS.map(definitionOf)),
});
