import { afterEach, expect, test } from "vitest";
import { CHANGE_EVENT_BURST } from "../../../src/controller/change-events.ts";
import { readScaledNote } from "../../../src/model/count-change.ts";
import { pass, stopClock } from "../kube/clock.ts";
import { HPAS, POOL, trigger, World } from "./world.ts";

afterEach(stopClock);

const changes = ({ events }: World) =>
  events.flatMap(({ reason, note }) => {
    const { from, to, why } = readScaledNote(note) ?? {};
    return why ? `${reason} ${from} → ${to}: ${why}` : [];
  });

test("the HPA's step has the values that it was told, even if the load has moved on", async () => {
  const triggers = [trigger("a"), trigger("b", { name: "backlog" })];
  const world = await World.start({
    replicas: 4,
    loads: { a: 3, b: 17.25 },
    spec: { triggers, pollingInterval: 1 },
  });
  void world.syncHpa(2500);
  world.loads.b = 19;
  await pass(10_000);
  expect(changes(world)).toEqual([
    "ScaledByHPA 4 → 2: the HPA followed backlog, which asks for 2; s0-prometheus = 3 (target 10), backlog = 17.25 (target 10, now 19)",
  ]);
});

test("the values come from the replica that the HPA read", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 17 } });
  const follower = world.startReplica({ leading: false });
  await pass(7900);
  world.loads.a = 19;
  void world.syncHpa(1500, follower.read);
  await pass(10_000);
  expect(changes(world)).toEqual([expect.stringMatching(/^ScaledByHPA 4 → 2: .* = 17 /)]);
});

test("a rise that upbeat's own latest value does not ask for is not laid to that value", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 10 } });
  world.api.edit("deployments", "web", ({ metadata, spec }) => {
    spec.replicas = 8;
    metadata.managedFields = [
      {
        manager: "kube-controller-manager",
        subresource: "scale",
        fieldsV1: { "f:spec": { "f:replicas": {} } },
      },
    ];
  });
  await pass(10_000);
  expect(changes(world)[0]).toMatch(/4 → 8: the HPA followed a value that upbeat has not seen/);
});

test("what limited each step is named", async () => {
  const world = await World.start({ loads: { a: 500 }, spec: { maxReplicaCount: 7 }, remembers: true });
  await world.rounds(2);
  world.editSpec({ maxReplicaCount: 5 });
  await pass(1000);
  await world.rounds(1);
  expect(changes(world).map((line) => line.split(";")[0])).toEqual([
    "ScaledByHPA 2 → 4: the HPA followed s0-prometheus, which asks for 50, limited by its scale-up policy",
    "ScaledByHPA 4 → 7: the HPA followed s0-prometheus, which asks for 50, limited by its maximum",
    "ScaledByHPA 7 → 5: the HPA moved it to its maximum",
  ]);
});

test("a descent that stops at an earlier load is laid to the window", async () => {
  const world = await World.start({ replicas: 8, loads: { a: 50 }, remembers: true });
  await world.rounds(5);
  world.loads.a = 10;
  await world.rounds(18);
  expect(changes(world)[0]).toMatch(/8 → 5: .*asks for 1, limited by its scale-down stabilization window/);
});

test("someone else's change, and upbeat's answer to it, get one Event each and in order", async () => {
  const world = await World.start({ loads: { a: 20 } });
  world.scale(0);
  await pass(10_000);
  expect(changes(world)).toEqual([
    "ScaledByOthers 2 → 0: someone else set it",
    "KEDAScaleTargetActivated 0 → 1: it is active; s0-prometheus = 20 (target 10, active)",
  ]);
});

test.each([
  ["argocd-controller", /^ScaledByOthers 2 → 9: the client "argocd-controller" set it/],
  ["kube-controller-manager", /^ScaledByHPA 2 → 9: .* a value that upbeat has not seen; .* = 500 /],
])("without word from the HPA, a change is laid to the workload's writer: %s", async (manager, line) => {
  const world = await World.start({ loads: { a: 500 } });
  world.api.edit("deployments", "web", ({ metadata, spec }) => {
    metadata.managedFields = [{ manager, fieldsV1: { "f:spec": { "f:replicas": {} } } }];
    spec.replicas = 9;
  });
  await pass(10_000);
  expect(changes(world)).toEqual([expect.stringMatching(line)]);
});

test("a paused workload is on record too", async () => {
  const world = await World.start({ annotations: { "autoscaling.keda.sh/paused": "true" } });
  world.scale(6);
  await pass(10_000);
  expect(changes(world)).toEqual(["ScaledByOthers 2 → 6: someone else set it"]);
});

test("a write whose reply is lost is still upbeat's, once", async () => {
  const world = await World.start({ replicas: 0 });
  world.api.faultOf = ({ method }) => (method === "PUT" ? "lost" : undefined);
  world.loads.a = 5;
  await pass(30_000);
  expect(changes(world)).toEqual([expect.stringMatching(/^KEDAScaleTargetActivated 0 → 1/)]);
});

test("the HPA's status may come before the count", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  world.api.holdWatches("deployments", 20_000);
  await world.syncHpa();
  await pass(30_000);
  expect(changes(world)).toEqual([expect.stringMatching(/^ScaledByHPA 4 → 2: .* = 20 \(target 10\)$/)]);
});

test("a change that follows the HPA's at once does not take that one from it", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  world.api.holdWatches(HPAS, 1000);
  await world.syncHpa();
  await pass(100);
  world.scale(0);
  await pass(10_000);
  expect(changes(world).map((line) => line.split(":")[0])).toEqual([
    "ScaledByHPA 4 → 2",
    "ScaledByOthers 2 → 0",
    "KEDAScaleTargetActivated 0 → 1",
  ]);
});

test("a change through a ScaleProxy is one change", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 }, spec: { scaleTargetRef: POOL } });
  await world.rounds(4);
  expect(changes(world)).toEqual([
    "ScaleTargetScaled 4 → 2: the HPA followed s0-prometheus, which asks for 2; s0-prometheus = 20 (target 10)",
  ]);
});

test("a restart, a new target and a workload made anew invent no change", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  await world.rounds(1);
  expect(world.api.get(HPAS, "keda-hpa-web").status.lastScaleTime).toBeDefined();
  world.events.length = 0;
  world.restart();
  await pass(10_000);
  world.api.delete("deployments", "web");
  await pass(1000);
  for (const [name, replicas] of [
    ["web", 5],
    ["next", 9],
  ])
    world.api.create("deployments", { metadata: { namespace: "shop", name }, spec: { replicas } });
  await pass(1000);
  world.editSpec({ scaleTargetRef: { name: "next" } });
  await pass(10_000);
  expect(changes(world)).toEqual([]);
});

test("a flapping workload's changes share Events, which still add up", async () => {
  const world = await World.start({ loads: { a: 20 } });
  for (let count = 1; count <= 120; count++) {
    world.scale(count % 2 ? 9 : 2);
    await pass(500);
  }
  await pass(120_000);
  const notes = world.events.flatMap(({ note }) => readScaledNote(note) ?? []);
  expect(notes.length).toBeLessThanOrEqual(CHANGE_EVENT_BURST + 3);
  expect(notes.reduce((sum, { why }) => sum + Number(/^\d+/.exec(why) ?? 1), 0)).toBe(120);
  expect(notes.map(({ from }) => from)).toEqual([2, ...notes.slice(0, -1).map(({ to }) => to)]);
});

test("a step has its reason though the HPA wrote it before the follower had passed on the read", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 500 }, remembers: true });
  const follower = world.startReplica({ leading: false });
  await pass(2000);
  await world.syncHpa(0, follower.read);
  await pass(5000);
  expect(changes(world)).toEqual([
    expect.stringMatching(/4 → 8: .* asks for 50, limited by its scale-up policy/),
  ]);
});

test("a new leader that polls the count does not lay the last leader's write to someone else", async () => {
  const world = await World.start({ spec: { scaleTargetRef: POOL, pollingInterval: 300 }, loads: { a: 20 } });
  world.api.edit("pools", "web", ({ metadata, spec }) => {
    spec.replicas = 4;
    metadata.managedFields = [{ manager: "upbeat", fieldsV1: { "f:spec": { "f:replicas": {} } } }];
  });
  await pass(310_000);
  expect([world.api.get("scaleproxies", "web").spec.replicas, changes(world)]).toEqual([4, []]);
});

test("a proxied count that a new leader copies late is not laid to a later read", async () => {
  const spec = { scaleTargetRef: POOL, pollingInterval: 1, minReplicaCount: 1 };
  const world = await World.start({ replicas: 2, loads: { a: 40 }, spec, remembers: true });
  const follower = world.startReplica({ leading: false });
  await pass(1000);
  world.api.faultOf = ({ method, path }) =>
    method === "PUT" && path.endsWith("/scale") ? "forbidden" : undefined;
  await world.syncHpa();
  world.loads.a = 10;
  await pass(15_000);
  await world.syncHpa(0, follower.read);
  world.promote(follower);
  world.api.faultOf = () => undefined;
  await pass(10_000);
  expect(changes(world)).toEqual([expect.stringMatching(/2 → 4: the HPA followed what it read/)]);
});

test("a count that the HPA asked for is the HPA's, though its status is lost and upbeat has written since", async () => {
  const world = await World.start({ replicas: 4, loads: { a: 20 } });
  world.replica.read();
  world.scale(2);
  await pass(100);
  world.scale(0);
  await pass(10_000);
  expect(changes(world)[0]).toMatch(/^ScaledByHPA 4 → 2: the HPA followed s0-prometheus, which asks for 2/);
});

test("a count that a person sets behind a ScaleProxy is not the HPA's, though its read asks for the same", async () => {
  const spec = { scaleTargetRef: POOL, pollingInterval: 1, minReplicaCount: 1 };
  const world = await World.start({ replicas: 4, loads: { a: 20 }, spec });
  world.replica.read();
  world.scale(2);
  await pass(10_000);
  expect(changes(world)).toEqual([expect.stringMatching(/^ScaledByOthers 4 → 2/)]);
});
