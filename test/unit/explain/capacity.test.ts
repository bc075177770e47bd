import { afterEach, expect, test } from "vitest";
import { jobFailures, podFault } from "../../../src/policy/capacity.ts";
import { World } from "../controller/world.ts";
import { pass, stopClock } from "../kube/clock.ts";
import type { Json } from "../kube/memory-api.ts";
import { explanationOf, overviewOf } from "./asking.ts";

afterEach(stopClock);

const container = (status: Json) => ({ containerStatuses: [{ name: "app", ready: false, ...status }] });
const UNSCHEDULABLE = {
  conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "no room" }],
};
const STARTING = container({ state: { waiting: { reason: "ContainerCreating" } } });
const KILLED = { terminated: { reason: "OOMKilled", exitCode: 137 } };

test.each<[Json, string | undefined]>([
  [UNSCHEDULABLE, "1 is unschedulable: no room"],
  [
    container({ state: { waiting: { reason: "ImagePullBackOff", message: "no such tag" } } }),
    "1 is unable to pull an image: no such tag",
  ],
  [
    container({ state: { waiting: { reason: "CreateContainerConfigError" } } }),
    "1 is unable to start: CreateContainerConfigError",
  ],
  [
    container({ state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: KILLED }),
    "1 is crashing: app ended with OOMKilled, code 137",
  ],
  [
    { initContainerStatuses: [{ name: "init", state: { terminated: { exitCode: 1 } } }] },
    "1 is crashing: init ended with Error, code 1",
  ],
  [{ initContainerStatuses: [{ name: "init", state: { terminated: { exitCode: 0 } } }] }, undefined],
  [container({ ready: true, lastState: KILLED }), undefined],
  [{ phase: "Failed", ...container({ state: KILLED }) }, undefined],
  [
    container({ lastState: { terminated: { exitCode: 1, finishedAt: "2026-01-02T11:59:00Z" } } }),
    "1 is crashing: app ended with Error, code 1",
  ],
  [container({ lastState: { terminated: { exitCode: 1, finishedAt: "2026-01-01T12:00:00Z" } } }), undefined],
  [STARTING, undefined],
  [{}, undefined],
])("the pod %j: %s", (status, fault) => {
  expect(podFault([{ metadata: {}, status }], Date.parse("2026-01-02T12:00:00Z"))).toBe(fault);
});

async function atThreeOfEight(status: Json) {
  const world = await World.start({ replicas: 8, loads: { a: 500 }, spec: { maxReplicaCount: 8 } });
  world.scale(8, { replicas: 8, readyReplicas: 3 });
  for (let pod = 0; pod < 8; pod++)
    world.api.create("pods", {
      metadata: { namespace: "shop", name: `web-${pod}` },
      status: pod < 3 ? {} : status,
    });
  await pass(100);
  return world;
}

test("pods that cannot start come ahead of the maximum", async () => {
  const world = await atThreeOfEight(UNSCHEDULABLE);
  const { summary, troubled } = (await explanationOf(world))!;
  expect(summary).toMatch(/3 of 8 pods are ready, and 5 are unschedulable: no room.*maxReplicaCount is 8/);
  expect([troubled, (await overviewOf(world)).rows]).toMatchObject([
    true,
    [{ readyReplicas: 3, states: ["short", "atMaximum"] }],
  ]);
});

test("pods that are merely starting are no trouble, until none has become ready for ten minutes", async () => {
  const world = await atThreeOfEight(STARTING);
  const states = async () => (await overviewOf(world)).rows[0]!.states;
  await pass(400_000);
  world.scale(8, { replicas: 8, readyReplicas: 4 });
  await pass(400_000);
  expect(await states()).toEqual(["atMaximum"]);
  await pass(201_000);
  expect(await states()).toEqual(["short", "atMaximum"]);
});

test.each([
  ["FFF", 100, true],
  ["FF", 100, false],
  ["CFCF", 100, false],
  ["FFFFFFFFFFCCCCC", 100, false],
  ["CCCCCCCCCCFFFFFF", 100, true],
  ["FFFC", 100, true],
  ["FFFC", 1, false],
  ["FFFFFCCC", 3, false],
  ["CFFF", 1, true],
  ["FFF", 1, true],
  ["FFF", 0, false],
])("Jobs that ended as %s, with %d successes kept, mostly fail: %s", (ends, kept, fails) => {
  const jobs = [...ends].map((end, at) => ({
    name: `j${at}`,
    end: end === "F" ? "Failed" : "Complete",
    endedAtWallMs: at,
  }));
  expect(jobFailures(jobs as never, kept, 1000) !== undefined).toBe(fails);
  expect(jobFailures(jobs as never, kept, 4e6)).toBeUndefined();
});
