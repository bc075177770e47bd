import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { freePort } from "../../dev/machine/ports.ts";
import { eventually, stage } from "../support/stage.ts";
import { serve } from "../support/triggers.ts";

const { test, cluster } = await stage();

async function exampleScaler(name: string) {
  const folder = cluster.file(name);
  mkdirSync(folder);
  const scalerAddress = `127.0.0.1:${await freePort()}`;
  const server = join(import.meta.dirname, "../../examples/external-scaler/server.mjs");
  cluster.launch(`scaler-${name}`, process.execPath, [server, folder, scalerAddress]);
  const fill = (items: number) => {
    for (let item = 0; item < items; item++) writeFileSync(join(folder, `${item}`), "");
  };
  return { fill, trigger: { type: "external-push", metadata: { scalerAddress, jobsPerReplica: "2" } } };
}

test("the example scaler wakes a workload between polls, and sizes it", async ({ ns }) => {
  const { fill, trigger } = await exampleScaler("converter");
  const triggers = [trigger];
  await ns.app("converter", {
    spec: { minReplicaCount: 0, pollingInterval: 3600, cooldownPeriod: 0, triggers },
  });
  await ns.scalesTo("converter", 0);

  fill(6);
  await ns.scalesTo("converter", 3, { seconds: 90 });
  expect(await ns.metric("converter", "s0-jobs")).toBe(6);
});

test("a ScaledJob adds up an external scaler, a cron window and a source that needs a Secret", async ({
  ns,
}) => {
  const { fill, trigger } = await exampleScaler("batch");
  await ns.create({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "token" },
    stringData: { token: "open" },
  });
  const spec = { secretTargetRef: [{ parameter: "bearerToken", name: "token", key: "token" }] };
  await ns.create({
    apiVersion: "keda.sh/v1alpha1",
    kind: "TriggerAuthentication",
    metadata: { name: "token" },
    spec,
  });
  const hour = new Date().getUTCHours();
  const window = {
    timezone: "UTC",
    start: `0 ${hour} * * *`,
    end: `0 ${(hour + 2) % 24} * * *`,
    desiredReplicas: "2",
  };
  const secured = ns.trigger("batch", { authModes: "bearer" }, { authenticationRef: { name: "token" } });
  await ns.scaledJob(
    "batch",
    ({ headers }) => (headers.authorization === "Bearer open" ? 10 : { status: 401 }),
    {
      scalingStrategy: { multipleScalersCalculation: "sum" },
      triggers: [trigger, { type: "cron", metadata: window }, secured],
    },
  );
  await eventually(async () => expect(await ns.jobs("batch")).toHaveLength(2 + 1));
  fill(8);
  await eventually(async () => expect(await ns.jobs("batch")).toHaveLength(4 + 2 + 1));
});

test("the HPA can read a metric whose name holds a GJSON query", async ({ ns }) => {
  const url = await serve((_, response) => response.end('{"queues": [{"name": "Mail", "depth": "30"}]}'));
  const metadata = { url, valueLocation: 'queues.#(name=="Mail").depth', targetValue: "10" };
  await ns.app("mailer", { spec: { triggers: [{ type: "metrics-api", metadata }] } });
  await ns.scalesTo("mailer", 3);
});
