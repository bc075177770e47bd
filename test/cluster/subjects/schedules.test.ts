import { expect } from "vitest";
import type { Cluster } from "../../../dev/cluster/cluster.ts";
import { scalingSchedule } from "../../../dev/cluster/manifests.ts";
import type { Namespace } from "../../../dev/cluster/namespace.ts";
import { eventually } from "../../support/stage.ts";
import { cluster, test, upbeat } from "../stages/core.ts";

const metadata = { labels: { tier: "front" } };
const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();
const open = () => ({ name: "peak", from: inSeconds(0), until: inSeconds(3600) });
const sale = (window: object) => scalingSchedule("sale", metadata.labels, [window]);

/** A user who has only the rights that a test grants. */
function planner(cluster: Cluster, ns: Namespace) {
  const make = (...args: string[]) => cluster.kubectl(["create", ...args, "-n", ns.name]);
  const path = ns.path("upbeat.sh/v1alpha1", "scalingschedules");
  return {
    grant: async (resource: string) => {
      await make("role", resource, "--verb=create,patch", `--resource=${resource}`);
      await make("rolebinding", resource, `--role=${resource}`, "--user=planner");
    },
    create: () =>
      cluster.api("POST", path, sale({ ...open(), minReplicas: 2 }), { "Impersonate-User": "planner" }),
  };
}

test.concurrent("a window holds the selected workload above its own maximum, and lets go", async ({ ns }) => {
  const spec = { minReplicaCount: 0, maxReplicaCount: 2, cooldownPeriod: 1 };
  await ns.app("web", { replicas: 0, load: 0, spec, metadata });
  await ns.app("other", { replicas: 0, load: 0, spec });
  await ns.hpa("web");
  await ns.create(sale({ ...open(), minReplicas: 4, maxReplicas: 9 }));
  await ns.scalesTo("web", 4);
  await Promise.all([ns.staysAt("web", 4), ns.staysAt("other", 0)]);
  const kubectl = async (...args: string[]) => (await cluster.kubectl([...args, "-n", ns.name])).stdout;
  expect(await kubectl("get", "scalingschedules")).toMatch(
    /SELECTED +OPEN +NEXT EDGE.*\nsale +True +1 +peak +\d{4}-/,
  );
  for (const command of [["explain", "web"], ["top"]])
    expect((await upbeat.cli([...command, "-n", ns.name])).stdout).toMatch(/peak of .*sale.* until \d{4}-/);

  const path = ns.path("upbeat.sh/v1alpha1", "scalingschedules", "sale");
  const { spec: shorter } = sale({ ...open(), until: inSeconds(3), minReplicas: 4, maxReplicas: 9 });
  await cluster.api("PATCH", path, { spec: shorter });
  await ns.scalesTo("web", 0);
  await eventually(async () =>
    expect(await kubectl("get", "events")).toMatch(/WindowEnded +scalingschedule\/sale/),
  );
  expect((await ns.object("web")).metadata.generation).toBe(1);
});

test.concurrent(
  "a schedule is refused for a time with no zone, or an author who may not edit ScaledObjects",
  async ({ ns }) => {
    await expect(ns.create(sale({ ...open(), from: "2030-11-29T08:00:00", minReplicas: 2 }))).rejects.toThrow(
      /spec\.windows\[0\]\.from: has no zone; end it with Z/,
    );
    const { grant, create } = planner(cluster, ns);
    await grant("scalingschedules");
    await eventually(() => expect(create()).rejects.toThrow(/ScaledObjects, which you may not edit/));
    await grant("scaledobjects");
    await eventually(create);
  },
);

// It restarts upbeat, so it runs alone.
test("who may write a schedule does not depend on upbeat being up", async ({ ns }) => {
  await upbeat.stop();
  try {
    const { grant, create } = planner(cluster, ns);
    await grant("scalingschedules");
    await eventually(() => expect(create()).rejects.toThrow(/refuse-scalingschedules/));
  } finally {
    await upbeat.start();
  }
});
