import { afterAll, expect, test } from "vitest";
import { Cluster } from "../../dev/cluster/cluster.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { loadClusterAccess } from "../../src/kube/kubeconfig.ts";
import { kubernetesWorkload } from "../../src/scalers/kubernetes-workload.ts";
import { metricsApi } from "../../src/scalers/metrics-api/index.ts";
import { connectTrigger, readOnce } from "../support/triggers.ts";

const cluster = await Cluster.start();
afterAll(() => cluster.stop());

for (const name of ["upbeat", "shop"]) {
  await cluster.api("POST", "/api/v1/namespaces", { metadata: { name } });
  const account = { metadata: { name: name === "shop" ? "default" : name } };
  await cluster.api("POST", `/api/v1/namespaces/${name}/serviceaccounts`, account);
}
const token = await cluster.token("upbeat", "upbeat");
const kube = new KubeClient(loadClusterAccess(cluster.writeKubeconfig("upbeat", token)));
afterAll(() => kube.close());

const grant = (component: string) =>
  cluster.kubectl(["apply", "-f", `deploy/components/${component}/${component}.yaml`]);

async function pod(name: string, app: string, phase: string, nodeName?: string) {
  const path = "/api/v1/namespaces/shop/pods";
  const spec = { nodeName, containers: [{ name: "main", image: "none" }] };
  await cluster.api("POST", path, { metadata: { name, labels: { app } }, spec });
  await cluster.api("PATCH", `${path}/${name}/status`, { status: { phase } });
}

test("kubernetes-workload names its opt-in rule, and with it counts pods and nodes", async () => {
  const count = async (podSelector: string, groupByNode = "false") => {
    const metadata = { podSelector, groupByNode, value: "1" };
    return (await readOnce(connectTrigger(kubernetesWorkload, metadata, { surroundings: { kube } })))
      .values[0];
  };
  await eventually(() =>
    expect(count("app=web")).rejects.toMatchObject({
      kind: "forbidden",
      message: expect.stringContaining("deploy/components/pods"),
    }),
  );
  await grant("pods");
  await eventually(async () => expect(await count("app=web")).toBe(0));

  await Promise.all([
    pod("a", "web", "Running", "node-1"),
    pod("b", "web", "Running", "node-1"),
    pod("c", "web", "Pending"),
    pod("d", "web", "Succeeded", "node-2"),
    pod("e", "web", "Failed", "node-3"),
    pod("f", "db", "Running", "node-4"),
  ]);
  expect(await count("app=web")).toBe(3);
  expect(await count("app=web", "true")).toBe(1);
  expect(await count("app in (web, db)", "true")).toBe(2);
});

test("endpoint aggregation names its opt-in rule, and with it lists the slices", async () => {
  const metadata = {
    url: "http://web.shop",
    valueLocation: "n",
    targetValue: "1",
    aggregateFromKubeServiceEndpoints: "true",
  };
  const source = connectTrigger(metricsApi, metadata, { surroundings: { kube } });
  await expect(readOnce(source)).rejects.toThrow("deploy/components/endpoint-slices");
  await grant("endpoint-slices");
  await eventually(() => expect(readOnce(source)).rejects.toThrow("shop/web has no ready endpoint"));
});
