// The replica guard, under each tool that people deploy with.
import { mkdirSync } from "node:fs";
import { expect } from "vitest";
import { helm } from "../../scripts/generate/helm.ts";
import type { TestNamespace } from "../support/namespace.ts";
import { eventually, stage, workload } from "../support/stage.ts";
import { plainHpa } from "../support/plain-hpa.ts";
import { customTarget, definitionOf, ROLLOUT } from "../support/kinds.ts";

const { test, cluster, upbeat } = await stage({
  flags: ["--shutdown-delay=0"],
  async before({ cluster }) {
    await cluster.apply(definitionOf(ROLLOUT));
    // The guard fails open after 2 s, which a busy machine could reach by chance.
    const patch = JSON.stringify([{ op: "replace", path: "/webhooks/0/timeoutSeconds", value: 10 }]);
    await cluster.kubectl([
      "patch",
      "mutatingwebhookconfiguration/upbeat",
      "--type=json",
      `--patch=${patch}`,
    ]);
  },
});

interface Workload {
  spec: { replicas?: number; minReadySeconds?: number };
}

/** A release of the Deployment "web". Its number stands in `minReadySeconds`, to show that the rest of a write lands. */
function release(number: number, replicas?: number) {
  const manifest = workload("Deployment", "web", replicas);
  return { ...manifest, spec: { ...(manifest.spec as object), minReadySeconds: number } };
}

async function deploy(ns: TestNamespace, command: string[], manifest?: object) {
  const source = manifest ? ["-f", "-"] : [];
  const run = () => cluster.kubectl([...command, ...source, "-n", ns.name, "-o", "json"], manifest);
  // `kubectl replace` fails if the workload's status is written between its read and its write.
  const { stdout, stderr } = await (command[0] === "replace" ? eventually(run) : run());
  const { replicas, minReadySeconds } = (JSON.parse(stdout) as Workload).spec;
  return { replicas, release: minReadySeconds, warning: stderr };
}

const kept = (release: number) => ({
  replicas: 4,
  release,
  warning: expect.stringMatching(/kept Deployment web at 4.*ScaledObject web.*kubectl scale.*keep-replicas/),
});

/** Has the HPA take "web" to four, and then fails its source, so that no HPA sync can hide a lost count. */
async function autoscaleToFour(ns: TestNamespace, spec?: object) {
  ns.load("web", 40);
  await ns.create(ns.scaledObject("web", spec));
  await ns.reports("web", "HPAActive", "True");
  if (!spec) await ns.scalesTo("web", 4);
  ns.load("web", { status: 503 });
  await ns.reports("web", "HPAActive", "False");
}

/** The count that a merge patch leaves. */
async function countAfter(path: string, replicas: number | null, annotations?: object) {
  const patch = { metadata: { annotations }, spec: { replicas } };
  return (await cluster.api<Workload>("PATCH", path, patch)).spec.replicas;
}

for (const verb of ["apply", "replace"]) {
  test.concurrent(
    `kubectl ${verb} keeps the count, whether the manifest pins or drops it`,
    async ({ ns }) => {
      await deploy(ns, ["apply"], release(1, 2));
      await autoscaleToFour(ns);
      expect(await deploy(ns, [verb], release(2, 2))).toEqual(kept(2));
      expect(await deploy(ns, [verb], release(3))).toEqual(kept(3));
    },
  );
}

test.concurrent(
  "a server-side apply keeps the count when it forces a lower one, and then drops it",
  async ({ ns }) => {
    const apply = ["apply", "--server-side"];
    await deploy(ns, apply, release(1, 2));
    await autoscaleToFour(ns);
    await expect(deploy(ns, apply, release(2, 2))).rejects.toThrow(/conflict.*\.spec\.replicas/s);
    expect(await deploy(ns, [...apply, "--force-conflicts"], release(2, 2))).toEqual(kept(2));
    expect(await deploy(ns, apply, release(3))).toMatchObject({ replicas: 4, release: 3 });
  },
);

test.concurrent("a server-side apply that alone owns the count keeps it when it drops it", async ({ ns }) => {
  await deploy(ns, ["apply", "--server-side"], release(1, 4));
  await autoscaleToFour(ns);
  expect(await deploy(ns, ["apply", "--server-side"], release(2))).toEqual(kept(2));
});

test.concurrent("kubectl patch keeps the count, while kubectl scale, a raise and 0 pass", async ({ ns }) => {
  await ns.create(release(1, 2));
  await autoscaleToFour(ns);
  const patch = (type: string, body: object) =>
    deploy(ns, ["patch", "deployment/web", `--type=${type}`, `--patch=${JSON.stringify(body)}`]);
  expect(await patch("strategic", { spec: { replicas: 1, minReadySeconds: 2 } })).toEqual(kept(2));
  expect(await patch("json", [{ op: "remove", path: "/spec/replicas" }])).toEqual(kept(2));

  await cluster.kubectl(["scale", "deployment/web", "--replicas=3", "-n", ns.name]);
  expect(await ns.replicas("web")).toBe(3);
  expect(await countAfter(ns.deploymentPath("web"), 5)).toBe(5);
  expect(await countAfter(ns.deploymentPath("web"), 0)).toBe(0);
});

for (const [how, flags] of [
  ["client-side", ["--server-side=false"]],
  ["server-side", ["--server-side=true", "--force-conflicts"]],
] as const) {
  test.concurrent(
    `a ${how} helm upgrade keeps the count, whether the chart pins or drops it`,
    async ({ ns }) => {
      const home = cluster.file(`${ns.name}-helm`);
      const env = {
        KUBECONFIG: cluster.kubeconfig,
        HELM_CACHE_HOME: home,
        HELM_CONFIG_HOME: home,
        HELM_DATA_HOME: home,
      };
      mkdirSync(cluster.file(`${ns.name}/templates`), { recursive: true });
      const upgrade = async (number: number, replicas?: number) => {
        cluster.write(`${ns.name}/Chart.yaml`, { apiVersion: "v2", name: "web", version: `${number}.0.0` });
        cluster.write(`${ns.name}/templates/web.yaml`, JSON.stringify(release(number, replicas), null, 2));
        await helm(["upgrade", "--install", "web", cluster.file(ns.name), "-n", ns.name, ...flags], env);
        return (await cluster.api<Workload>("GET", ns.deploymentPath("web"))).spec;
      };
      await upgrade(1, 2);
      await autoscaleToFour(ns);
      expect(await upgrade(2, 2)).toMatchObject({ replicas: 4, minReadySeconds: 2 });
      expect(await upgrade(3)).toMatchObject({ replicas: 4, minReadySeconds: 3 });
    },
  );
}

test.concurrent("a StatefulSet is guarded too", async ({ ns }) => {
  await ns.create(workload("StatefulSet", "web", 4));
  await autoscaleToFour(ns, { scaleTargetRef: { kind: "StatefulSet", name: "web" } });
  expect(await countAfter(ns.path("apps/v1", "statefulsets", "web"), null)).toBe(4);
});

test.concurrent(
  "a Rollout keeps 55 replicas through the sync that drops them and adds its autoscaler",
  async ({ ns }) => {
    const rollout = customTarget(cluster, ns, ROLLOUT, "shop");
    await rollout.create(60);
    expect(await countAfter(rollout.path, 55)).toBe(55);
    expect(await countAfter(rollout.path, null)).toBe(55);

    await rollout.autoscale({ load: { status: 503 }, spec: { maxReplicaCount: 80 } });
    await ns.reports("shop", "HPAActive", "False");
    const reply = await cluster.send<Workload>("PATCH", rollout.path, { spec: { replicas: 3 } });
    expect(reply.body.spec.replicas).toBe(55);
    expect(reply.headers.warning).toContain("ScaledObject shop");
  },
);

test.concurrent("a workload can opt out, and one with no autoscaler can opt in", async ({ ns }) => {
  await ns.create(release(1, 4));
  await autoscaleToFour(ns);
  expect(await countAfter(ns.deploymentPath("web"), 2, { "upbeat.sh/keep-replicas": "false" })).toBe(2);

  await ns.create(workload("Deployment", "manual", 4));
  expect(await countAfter(ns.deploymentPath("manual"), 3)).toBe(3);
  expect(await countAfter(ns.deploymentPath("manual"), null, { "upbeat.sh/keep-replicas": "true" })).toBe(3);
});

test("a deploy goes through while upbeat is frozen, and while it is gone", async ({ ns }) => {
  await ns.create(release(1, 4));
  await autoscaleToFour(ns);
  expect(await countAfter(ns.deploymentPath("web"), 3)).toBe(4);
  upbeat.replica.signal("SIGSTOP");
  try {
    expect(await countAfter(ns.deploymentPath("web"), 3)).toBe(3);
  } finally {
    await upbeat.stop("SIGKILL");
  }
  expect(await countAfter(ns.deploymentPath("web"), 2)).toBe(2);
});

test("--replica-guard chooses whose workloads are guarded", async ({ ns }) => {
  await ns.create(workload("Deployment", "plain", 3));
  await ns.create(plainHpa("plain", "plain"));
  const lowered = (annotations?: object) =>
    countAfter(`${ns.deploymentPath("plain")}?dryRun=All`, 2, annotations);
  const optIn = { "upbeat.sh/keep-replicas": "true" };
  const restartWith = (mode: string) =>
    upbeat.restart({ flags: ["--shutdown-delay=0", `--replica-guard=${mode}`] });

  await restartWith("scaled-objects");
  await eventually(async () => expect([await lowered(optIn), await lowered()]).toEqual([3, 2]));
  await restartWith("all-hpas");
  await eventually(async () => expect(await lowered()).toBe(3));
  await restartWith("off");
  expect([await lowered(optIn), await lowered()]).toEqual([2, 2]);
});
