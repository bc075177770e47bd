import { expect, test } from "vitest";
import { formatExplanation } from "../../../src/cli/explain/report.ts";
import { explain, triggerAnswer } from "../../../src/explain/explanation.ts";
import { toScaledObject } from "../../../src/objects/scaled-object.ts";
import { assess } from "../../../src/policy/object/assess.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { withFleet } from "./asking.ts";

const metadata = { serverAddress: "http://prometheus", query: "up", threshold: "10" };
const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };
const kind = { group: "apps", version: "v1", kind: "Deployment", namespaced: true, declaresSelector: true };
const asking = (name: string, text = "true") => ({ [`autoscaling.keda.sh/${name}`]: text });

interface Scene {
  /** Undefined while the target has not been read. */
  replicas: number | undefined;
  /** One for each Prometheus trigger. */
  values?: (number | "failed" | "pending" | "fallback")[];
  more?: object[];
  spec?: object;
  status?: object;
  annotations?: object;
  hpaStatus?: object;
  observing?: string;
}

function readingOf(plan, value) {
  const metrics = [{ name: `s${plan.index}-prometheus`, target: 10 }];
  const known = typeof value === "number";
  const outcome = known
    ? { kind: "value", sample: { values: [value] }, askedAt: 0, latencyMs: 1 }
    : { kind: value === "pending" ? value : "failed", message: "no answer", askedAt: 0, latencyMs: 1 };
  const active = known ? value > 0 : undefined;
  return {
    plan,
    metrics,
    outcome,
    active,
    fallingBack: value === "fallback",
    log: { failures: 0, history: [] },
  };
}

/** The explanation as a client receives it. */
async function explained(scene: Scene) {
  const { replicas, values = [0], more = [], status, annotations, hpaStatus, observing } = scene;
  const triggers = [...values.map((_, at) => ({ type: "prometheus", name: `t${at}`, metadata })), ...more];
  const spec = { scaleTargetRef: { name: "web" }, triggers, ...scene.spec };
  const raw = { metadata: { namespace: "shop", name: "web", uid: "1", annotations }, spec, status };
  const object = toScaledObject(raw as never);
  const readings = values.map((value, at) => readingOf(object.plan!.triggers[at], value));
  const target = { kind, name: "web", replicas, currentReplicas: replicas, readyReplicas: replicas };
  const hpa = {
    name: "keda-hpa-web",
    uid: "2",
    owner: "web",
    content: { labels: {}, annotations: {}, ownerReferences: [], spec: { maxReplicas: 100 } },
  };
  const parts = {
    objects: { get: () => object, targeting: () => [] },
    hpas: { get: () => hpa, ownedBy: () => [hpa], targeting: () => [hpa] },
    targets: { stateOf: () => (replicas === undefined ? { phase: "pending" } : { phase: "found", target }) },
    clock: systemClock,
    election: { leading: false },
    scope: { runs: () => true, observing },
    schedules: { factsFor: () => undefined },
    kube: { request: async () => ({ metadata: hpa, status: hpaStatus, items: [] }) },
    replica: "upbeat-0",
  };
  const assessed = () => ({ ...assess(object.plan!, readings as never, false, 0), plan: object.plan });
  return JSON.parse(JSON.stringify(await explain(withFleet(parts, assessed), "shop", "web")));
}

test("a trigger that follows scrapes says when its data was scraped, and how long upbeat took", async () => {
  const reading = readingOf(
    { index: 0, type: "prometheus", config: {}, description: { kind: "external", activationThreshold: 0 } },
    10,
  );
  Object.assign(reading.outcome, { scrape: { ageMs: 15_500, tookMs: 520, periodMs: 30_000 } });
  const triggers = [triggerAnswer(reading as never, { now: 2500, wallMs: 0 })];
  expect(formatExplanation({ ...(await explained({ replicas: 1 })), triggers })).toMatch(
    /scraped +18 s ago, as every 30 s; upbeat had it 520 ms later/,
  );
});

const scaleInPaused = "scaling in is paused by autoscaling.keda.sh/paused-scale-in";

test.each<[Scene, string]>([
  [
    { replicas: 4, values: [10], more: [cpu] },
    "asks for 1, but the count cannot fall without a value for cpu",
  ],
  [{ replicas: 4, values: [10, "pending"] }, "but the count cannot fall without a value for t1"],
  [{ replicas: 4, values: [90, "failed"], spec: { maxReplicaCount: 4 } }, "9, but maxReplicaCount is 4"],
  [{ replicas: 0, values: [0, "failed"] }, "the count is held while this fails"],
  [{ replicas: 0, values: [0, "pending"] }, "not every metric has a value yet"],
  [{ replicas: 0, annotations: asking("paused-scale-out") }, "no trigger is active"],
  [
    { replicas: 0, annotations: asking("paused-scale-out"), spec: { minReplicaCount: 2 } },
    "scaling out is paused",
  ],
  [{ replicas: 1, annotations: asking("paused-scale-in") }, scaleInPaused],
  [
    {
      replicas: 2,
      annotations: asking("paused-scale-in"),
      spec: { minReplicaCount: 2, idleReplicaCount: 0 },
    },
    scaleInPaused,
  ],
  [
    { replicas: 2, annotations: asking("paused-scale-in"), spec: { minReplicaCount: 2 } },
    "minReplicaCount is 2",
  ],
  [
    { replicas: 1, values: [30], hpaStatus: { conditions: [{ type: "Other", status: "False" }] } },
    "the HPA is due to go to 3",
  ],
])("the first line names what holds the count: %j", async (scene, why) => {
  expect((await explained(scene)).summary).toContain(why);
});

test("every annotation that must go for a resume is named", async () => {
  const remedy = async (more: object) => {
    const annotations = { ...asking("paused-replicas", "2"), ...more };
    return (await explained({ replicas: 2, annotations })).holds[0].message;
  };
  expect(await remedy(asking("paused"))).toContain(
    "/paused-replicas and autoscaling.keda.sh/paused to resume",
  );
  expect(await remedy(asking("paused", "false"))).toContain("/paused-replicas to resume");
  expect(await remedy({})).toContain("/paused-replicas to resume");
});

test("a ready count is given only for a kind that tells it", async () => {
  const ready = async (scaleTargetRef: object) =>
    (await explained({ replicas: 4, spec: { scaleTargetRef } })).target.readyReplicas;
  expect(await ready({ name: "web" })).toBe(4);
  expect(await ready({ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", name: "web" })).toBeUndefined();
});

test("a huge value asks for what the HPA is served", async () => {
  const { proposals } = await explained({ replicas: 4, values: [1e307] });
  expect(proposals).toMatchObject([{ value: 1e10, replicas: 1e9 }]);
});

const fallback = { failureThreshold: 1, replicas: 8 };
const external = { metric: { name: "s0-prometheus" }, current: { averageValue: "0" } };

test.each<[Scene, string[]]>([
  [{ replicas: 2, values: ["fallback"], spec: { fallback } }, ["2 → 8: s0-prometheus is in fallback"]],
  [
    {
      replicas: 2,
      values: ["fallback"],
      spec: { fallback },
      status: { conditions: [{ type: "Fallback", status: "True" }] },
    },
    [],
  ],
  [
    {
      replicas: 4,
      values: [-5],
      spec: { minReplicaCount: 1 },
      hpaStatus: { currentMetrics: [{ external }] },
    },
    [],
  ],
  [{ replicas: undefined, annotations: asking("paused-replicas", "2") }, []],
])("a trial lists the counts that the switch would change: %j", async (scene, messages) => {
  const { findings } = await explained({ ...scene, observing: "a trial" });
  expect(findings.filter(({ kind }) => kind === "countChange").map(({ message }) => message)).toEqual(
    messages,
  );
});
