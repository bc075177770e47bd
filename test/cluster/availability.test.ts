// Each test upsets the replicas, so they run one after another.
import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import { connectionsOf } from "../../dev/machine/proc.ts";
import type { Replica } from "../../dev/cluster/replica.ts";
import { divertStream, streaming } from "../../dev/faults/stream-link.ts";
import { dial } from "../../src/peers/handshake.ts";
import { directLine } from "../support/direct.ts";
import { collectingOf, failedReads, replicaPair } from "../support/replica-pair.ts";
import { eventually, isWrite, sleep, UPBEAT_USER } from "../support/stage.ts";

const { test, cluster, upbeat, source, lease, leads, roles, servedApp } = await replicaPair();

test("a rolling restart fails no read, and the released Lease is taken before it would expire", async ({
  ns,
}) => {
  const { aggregated } = await servedApp(ns);
  const { leader, follower } = await roles();
  const failures = await failedReads(aggregated, async () => {
    for (const [leaving, staying] of [
      [leader, follower],
      [follower, leader],
    ] as [Replica, Replica][]) {
      const signalledAt = Date.now();
      expect(await leaving.stop("SIGTERM")).toBe(0);
      await leads(staying);
      const { acquireTime, leaseDurationSeconds } = await lease();
      // A Lease that was not released was renewed at most 2 s before the signal.
      expect((Date.parse(acquireTime!) - signalledAt) / 1000).toBeLessThan(leaseDurationSeconds! - 3);
      await leaving.start();
      // The balancer learns of the new endpoint at its next probe.
      await sleep(1000);
    }
  });
  expect(failures).toEqual([]);
  expect(await ns.replicas("web")).toBe(3);
});

test("when the leader is killed, reads go on and the follower takes over", async ({ ns }) => {
  const { aggregated } = await servedApp(ns);
  await ns.app("asleep", { replicas: 0, load: 0, spec: { minReplicaCount: 0 } });
  await ns.reports("asleep", "Active", "False");
  const { leader, follower } = await roles();
  await leader.stop("SIGKILL");
  const failures = await failedReads(aggregated, async () => {
    ns.load("asleep", 5);
    ns.load("web", 50);
    await ns.scalesTo("web", 5);
    await ns.scalesTo("asleep", 1);
  });
  expect(failures).toEqual([]);
  expect(await upbeat.leader()).toBe(follower);
});

test("a leader frozen past its Lease writes no count on waking", async ({ ns }) => {
  await ns.app("held", { metadata: { annotations: { "autoscaling.keda.sh/paused-replicas": "2" } } });
  await ns.scalesTo("held", 2);
  await ns.reports("held", "Paused", "True");
  const { leader, follower } = await roles();
  leader.signal("SIGSTOP");
  await leads(follower);

  // With its successor frozen too, the old leader alone wakes to a count that a leader would put right.
  follower.signal("SIGSTOP");
  // Nor may it read the Lease, so only its own clock can tell it that its term is over.
  const role = "/apis/rbac.authorization.k8s.io/v1/namespaces/upbeat/roles/upbeat";
  const { rules } = await cluster.api<{ rules: { resources: string[] }[] }>("GET", role);
  await cluster.api("PATCH", role, { rules: rules.filter(({ resources }) => !resources.includes("leases")) });
  const since = Date.now();
  try {
    await ns.scale("held", 6);
    leader.signal("SIGCONT");
    await ns.staysAt("held", 6, { seconds: 5 });
    await leads(leader, false);
  } finally {
    await cluster.api("PATCH", role, { rules });
  }
  const writes = (await cluster.audit(since)).filter((entry) => entry.user === UPBEAT_USER && isWrite(entry));
  expect(writes.filter(({ subresource }) => subresource === "scale")).toEqual([]);

  follower.signal("SIGCONT");
  await ns.scalesTo("held", 2);
});

test("a frozen leader fails no read at the follower", async ({ ns }) => {
  const { direct, allServe } = await servedApp(ns);
  const { leader, follower } = await roles();
  const read = direct[upbeat.replicas.indexOf(follower)]!;
  const failures = await failedReads([read], async () => {
    leader.signal("SIGSTOP");
    ns.load("web", 40);
    await eventually(async () => expect((await read()).body.items?.[0]?.value).toBe("40"));
    leader.signal("SIGCONT");
    await streaming(upbeat);
    await allServe("40");
  });
  expect(failures).toEqual([]);
});

test("a follower runs queries only while the stream is cut, and status says who collects", async ({ ns }) => {
  const { direct, allServe } = await servedApp(ns);
  const { leader, follower } = await roles();
  const collecting = await collectingOf(cluster, leader);
  const isFollowers = connectionsOf(follower.program.pid, source.port);
  const askedBy: string[] = [];
  const answer = (value: number) =>
    ns.load("web", ({ clientPort }) => {
      askedBy.push(isFollowers(clientPort) ? follower.name : leader.name);
      return value;
    });
  const proxy = await divertStream(cluster, upbeat);
  const leaderAloneAsks = async (value: number) => {
    await eventually(async () =>
      expect(await collecting()).toEqual({ by: leader.name, for: [follower.name] }),
    );
    answer(value);
    await allServe(`${value}`);
    await eventually(() => expect(askedBy.slice(-4)).toEqual(Array(4).fill(leader.name)));
  };
  const failures = await failedReads(direct, async () => {
    await leaderAloneAsks(40);
    proxy.set("silent");
    answer(50);
    await allServe("50");
    expect(askedBy).toContain(follower.name);
    await eventually(async () =>
      expect((await collecting())?.problem).toMatch(`not on the stream: ${follower.name}`),
    );
    proxy.set("pass");
    await leaderAloneAsks(60);
  });
  expect(failures).toEqual([]);
  expect((await upbeat.cli(["status"])).stdout).toMatch(
    new RegExp(`collected by +${leader.name}, for itself, ${follower.name}`),
  );
});

test("an edit while the stream is cut reaches a follower through the HPA's own reads", async ({ ns }) => {
  await servedApp(ns);
  const { leader, follower } = await roles();
  const [collecting, line] = [await collectingOf(cluster, leader), await directLine(cluster, follower)];
  const proxy = await divertStream(cluster, upbeat);
  proxy.set("silent");
  await eventually(async () => expect((await collecting())?.problem).toMatch("not on the stream"));
  await ns.patch("web", { spec: { triggers: [ns.trigger("web", { timeout: "30000", threshold: "5" })] } });
  await ns.scalesTo("web", 6);
  const { spec } = await ns.hpa("web");
  expect(spec.metrics?.[0]?.external?.metric.selector?.matchLabels).toEqual({
    "scaledobject.keda.sh/name": "web",
    "upbeat.sh/generation": "2",
  });
  const naming = (generation: number) =>
    line(ns.metricPath("web") + encodeURIComponent(`,upbeat.sh/generation=${generation}`));
  expect((await naming(2)).body.items?.[0]?.value).toBe("30");
  expect(JSON.stringify((await naming(3)).body)).toMatch("it has been edited");
  proxy.set("pass");
  await streaming(upbeat);
});

test("a stranger gets no stream, and a killed follower is soon not waited for", async () => {
  const { leader, follower } = await roles();
  await streaming(upbeat);
  const stranger = { name: "stranger", address: undefined };
  const calling = dial(`127.0.0.1:${leader.securePort}`, stranger, {
    findOrMake: async () => randomBytes(32),
  });
  await expect(calling).rejects.toThrow("does not take this replica's key");
  await follower.stop("SIGKILL");
  const collecting = await collectingOf(cluster, leader);
  await eventually(async () => expect(await collecting()).toEqual({ by: leader.name, for: [] }));
});

test("a replica that alone is cut off from a source starts no fallback", async ({ ns }) => {
  const spec = { minReplicaCount: 0, cooldownPeriod: 1, fallback: { failureThreshold: 1, replicas: 2 } };
  await ns.app("web", { replicas: 8, load: 80, spec });
  await ns.reports("web", "Active", "True");
  await streaming(upbeat);
  const { leader, follower } = await roles();
  const line = await directLine(cluster, follower);
  const serves = (value: string) =>
    eventually(async () => expect((await line(ns.metricPath("web"))).body.items?.[0]?.value).toBe(value));
  for (const [cutOff, value] of [
    [follower, 79],
    [leader, 78],
  ] as const) {
    const isCutOff = connectionsOf(cutOff.program.pid, source.port);
    ns.load("web", ({ clientPort }) => (isCutOff(clientPort) ? { fault: "reset" } : value));
    await serves(`${value}`);
  }
  expect(
    await failedReads([() => line(ns.metricPath("web"))], () => ns.staysAt("web", 8, { seconds: 7 })),
  ).toEqual([]);
  expect(ns.queries("web").filter(({ answer }) => answer?.fault).length).toBeGreaterThan(2);
  expect((await ns.condition("web", "Fallback"))?.status).toBe("False");

  // The fallback was armed all along: it starts once the follower fails too.
  ns.load("web", { fault: "reset" });
  await ns.scalesTo("web", 2);
  await eventually(async () => expect((await line(ns.metricPath("web"))).status).toBe(200));
});
