import { expect, test } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { jobsAnswer } from "../../../src/explain/job-count.ts";
import type { Job } from "../../../src/model/scaled-job.ts";
import { templateDigest } from "../../../src/objects/scaled-jobs.ts";
import { assessJobTriggers, censusOf, countJobs, haveWholeValues } from "../../../src/policy/jobs/count.ts";
import { desiredJob } from "../../../src/policy/jobs/manifest.ts";
import { upkeepOf } from "../../../src/policy/jobs/upkeep.ts";
import { trigger } from "../controller/world.ts";
import type { Json } from "../kube/memory-api.ts";
import { scaledJob } from "./scaled-job.ts";

/** Each trigger is a value, or "down", and its target. */
function count(spec: Json, triggers: [number | "down", number][], unfinished = 0, pending = 0) {
  const plan = scaledJob({ maxReplicaCount: 10, ...spec }).plan!;
  const readings = triggers.map(([value, target]) => ({
    plan: plan.triggers[0],
    metrics: [{ name: "s0", target }],
    outcome: value === "down" ? { kind: "failed" } : { kind: "value", sample: { values: [value] } },
  }));
  return { plan, ...countJobs(plan, assessJobTriggers(plan, readings as never), { unfinished, pending }) };
}

const strategy = (name: string, share = "0.5") => ({
  scalingStrategy: {
    strategy: name,
    customScalingQueueLengthDeduction: 1,
    customScalingRunningJobPercentage: share,
  },
});

test.each([
  ["default", 2, "5 − 3 unfinished → 2"],
  ["custom", 3, "5 − 1 − 3 unfinished × 0.5, rounded up → 3"],
  ["accurate", 4, "5 − 1 pending → 4"],
  ["eager", 5, "the lesser of 5 and 10 − 3 unfinished − 1 pending → 5"],
])("%s creates %i for a demand of 5 beside 3 Jobs, of which 1 is pending", (name, create, working) => {
  const counted = count(strategy(name), [[5, 1]], 3, 1);
  expect(counted.create).toBe(create);
  expect(jobsAnswer(counted.plan, counted).steps).toContainEqual({ step: `${name} strategy`, working });
});

test.each([
  ["max", 8],
  ["min", 1],
  ["avg", 5],
  ["sum", 9],
])("%s combines the Jobs that active triggers need into %i", (multipleScalersCalculation, create) => {
  const spec = { scalingStrategy: { multipleScalersCalculation } };
  expect(
    count(spec, [
      [100, 100],
      [8, 1],
      [0, 1],
      ["down", 1],
    ]).create,
  ).toBe(create);
});

test("the minimum is spare capacity, and is kept without any value", () => {
  expect(count({ minReplicaCount: 2 }, [["down", 1]]).create).toBe(2);
  expect(count({ minReplicaCount: 2 }, [[3, 1]], 2).create).toBe(3);
  expect(count({ minReplicaCount: 30 }, [[3, 1]]).create).toBe(10);
});

test.each(["default", "accurate", "eager"])(
  "%s serves the demand in the poll that fills the minimum",
  (name) => {
    const spec = { ...strategy(name), minReplicaCount: 2 };
    expect([0, 1].map((unfinished) => count(spec, [[500, 1]], unfinished).create)).toEqual([10, 9]);
    const counted = count(spec, [[3, 1]]);
    expect(counted.create).toBe(5);
    expect(jobsAnswer(counted.plan, counted).steps).toContainEqual({
      step: "spares",
      working: "2 more, to fill the minimum",
    });
  },
);

test("eager never creates fewer than default or accurate", () => {
  const slower = [];
  for (const minReplicaCount of [0, 3])
    for (const value of [1, 6, 500])
      for (let unfinished = 0; unfinished <= 10; unfinished++)
        for (let pending = 0; pending <= unfinished; pending++) {
          const [eager, ...others] = ["eager", "default", "accurate"].map(
            (name) => count({ ...strategy(name), minReplicaCount }, [[value, 1]], unfinished, pending).create,
          );
          if (eager! < Math.max(...others)) slower.push({ minReplicaCount, value, unfinished, pending });
        }
  expect(slower).toEqual([]);
  const counted = count(strategy("eager"), [[500, 1]], 6, 6);
  expect(jobsAnswer(counted.plan, counted).steps).toContainEqual({
    step: "eager strategy",
    working: "10 − 6 pending → 4",
  });
});

test("a lower bound starts Jobs, but lets no rollout end one and is not called idle", () => {
  const plan = scaledJob().plan!;
  const assess = (value: number, lowerBound?: string) => {
    const outcome = { kind: "value", sample: { values: [value], lowerBound } };
    return assessJobTriggers(plan, [{ plan: plan.triggers[0], metrics: [{ target: 1 }], outcome }] as never);
  };
  expect(countJobs(plan, assess(3, "partial"), { unfinished: 0, pending: 0 }).create).toBe(3);
  expect([assess(3), assess(3, "partial")].map(({ triggers }) => haveWholeValues(triggers))).toEqual([
    true,
    false,
  ]);
  expect([assess(0).activity, assess(0, "blind").activity]).toEqual(["idle", "unknown"]);
});

test("a poll creates no more Jobs than there are items, and none for a rounding error", () => {
  expect(count({}, [[2, 0.25]]).create).toBe(2);
  expect(count(strategy("eager"), [[2.1, 0.3]]).create).toBe(7);
});

test("no strategy passes the maximum", () => {
  const surplus = [];
  for (const name of ["default", "custom", "accurate", "eager"])
    for (const minReplicaCount of [0, 3, 10, 15])
      for (let unfinished = 0; unfinished <= 12; unfinished++)
        for (const pending of [0, unfinished]) {
          const spec = { ...strategy(name, "-2"), minReplicaCount };
          const { create } = count(spec, [[1e9, 1]], unfinished, pending);
          if (create < 0 || create > Math.max(0, 10 - unfinished)) surplus.push({ name, unfinished, create });
        }
  expect(surplus).toEqual([]);
});

const job = (name: string, fields: Partial<Job> = {}) =>
  ({ name, generation: 2, template: scaledJob().template, ...fields }) as Job;

test("a Job is pending until a single pod has all the conditions", () => {
  const pods: Json = { split: [["A"], ["B"]], whole: [["A", "B"]], none: [] };
  const podsOf = ({ name }: Job) => pods[name].map((conditions: string[]) => ({ started: true, conditions }));
  const pending = (pendingPodConditions: string[]) => {
    const { plan } = scaledJob({ scalingStrategy: { strategy: "accurate", pendingPodConditions } });
    return censusOf(
      plan!,
      Object.keys(pods).map((name) => job(name)),
      podsOf,
    ).pending;
  };
  expect([pending([]), pending(["A", "B"])]).toEqual([1, 2]);
});

test.each([
  [
    "immediate",
    { rollout: { strategy: "immediate" } },
    {},
    { outdated: "other", restamp: "edited,kedas", prune: "older" },
  ],
  [
    "gradual",
    { rollout: { strategy: "gradual" } },
    {},
    { outdated: "", restamp: "edited,kedas,other", prune: "older" },
  ],
  ["invalid", { triggers: [] }, {}, { outdated: "", restamp: "edited", prune: "" }],
  [
    "paused",
    { rollout: { strategy: "immediate" } },
    { "autoscaling.keda.sh/paused": "true" },
    { outdated: "", restamp: "edited,kedas", prune: "" },
  ],
])("what a ScaledJob that is %s does with its Jobs", (_, spec, annotations, expected) => {
  const upkeep = upkeepOf(scaledJob({ failedJobsHistoryLimit: 1, ...spec }, { annotations }), [
    job("current"),
    job("edited", { generation: 1 }),
    job("kedas", { template: undefined }),
    job("other", { template: "other" }),
    job("newer", { end: "Failed", endedAtWallMs: 2, template: "other" }),
    job("older", { end: "Failed", endedAtWallMs: 1 }),
  ]);
  const names = Object.entries(upkeep).map(([what, jobs]) => [
    what,
    jobs.map(({ name }: Job) => name).join(),
  ]);
  expect(Object.fromEntries(names)).toEqual(expected);
});

test("the digest stays as running Jobs have it, and ignores what KEDA fills in", () => {
  expect(templateDigest(jobSpec("work:1"))).toBe("99819cee74bc0835");
  const filled = jobSpec("work:1", { resources: {}, ports: [{ protocol: "TCP", containerPort: 80 }] });
  expect(templateDigest(filled)).toBe(templateDigest(jobSpec("work:1", { ports: [{ containerPort: 80 }] })));
  expect(templateDigest({ ...filled, backoffLimit: 0 })).not.toBe(templateDigest(filled));
  const sized = (cpu: unknown, memory: string) =>
    templateDigest(jobSpec("work:1", { resources: { limits: { cpu, memory } } }));
  expect(new Set([sized(0.5, "1024Mi"), sized("0.5", "1Gi"), sized("500m", "1Gi")]).size).toBe(1);
  expect(sized("501m", "1Gi")).not.toBe(sized("500m", "1Gi"));
});

test("a ScaledJob's labels and annotations reach its Jobs, but cannot hide them", () => {
  const object = scaledJob(
    {},
    {
      labels: { team: "data", secret: "x", "scaledjob.keda.sh/name": "other" },
      annotations: {
        "scaledjob.keda.sh/job-excluded-labels": "a, secret",
        "scaledjob.keda.sh/generation": "9",
      },
    },
  );
  const { metadata, spec } = desiredJob(object, object.plan!, "batch-x") as Json;
  expect(metadata.labels).toMatchObject({ team: "data", "scaledjob.keda.sh/name": "batch" });
  expect(metadata.labels).not.toHaveProperty("secret");
  expect(metadata.annotations["scaledjob.keda.sh/generation"]).toBe("2");
  expect(spec.template.spec.restartPolicy).toBe("OnFailure");
});

test.each([
  [{ triggers: [{ type: "cpu", metadata: {} }] }, /^spec.triggers\[0\].type: cpu cannot start Jobs; use/],
  [{ triggers: [trigger("a", { metricType: "Value" })] }, /^spec.triggers\[0\].metricType: .*remove it$/],
  [{ envSourceContainerName: "other" }, /^spec.envSourceContainerName: .*no container "other"/],
  [{ jobTargetRef: { template: {} } }, /^spec.jobTargetRef.template.spec.containers: is required/],
  [{ pollingInterval: 0 }, /^spec.pollingInterval: 0 is too low/],
])("%j is refused with the field and the remedy", (spec, message) => {
  expect(scaledJob(spec)).toMatchObject({ plan: undefined, problem: expect.stringMatching(message) });
});
