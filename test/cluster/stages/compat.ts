import { mkdirSync } from "node:fs";
import { definitionOf, ROLLOUT, RUNNER_POOL } from "../../support/kinds.ts";
import { stage, type Stage } from "../../support/stage.ts";
import { leaveAsKedaWould } from "./left-by-keda.ts";

/** Grants the opt-in rule, and gives the flags that these tests need. */
async function prepareCredentials({ cluster }: Stage) {
  await cluster.applyWith(["-f", "deploy/components/service-account-tokens/service-account-tokens.yaml"]);
  mkdirSync(cluster.file("mounted"));
  return [`--filepath-auth-root-path=${cluster.file("mounted")}`];
}

export let left!: Awaited<ReturnType<typeof leaveAsKedaWould>>;

export const { test, cluster, upbeat, source, namespace } = await stage({
  async before(parts) {
    await parts.cluster.apply([ROLLOUT, RUNNER_POOL].map(definitionOf));
    left = await leaveAsKedaWould(parts);
  },
  flags: async (parts) => [
    ...(await prepareCredentials(parts)),
    "--cluster-target=runnerpools.example.com",
    "--log-level=debug",
  ],
  env: { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" },
});
