import { expect, test } from "vitest";
import { createExplainer } from "../../../src/explain/explainer.ts";
import { toScaledObject } from "../../../src/objects/scaled-object.ts";
import { systemClock } from "../../../src/telemetry/clock.ts";
import { withFleet } from "./asking.ts";

const metadata = { serverAddress: "http://prometheus", query: "up", threshold: "10" };
const spec = { scaleTargetRef: { name: "web" }, triggers: [{ type: "prometheus", metadata }] };
const kind = { group: "apps", version: "v1", kind: "Deployment", namespaced: true, declaresSelector: true };

/** A trial of objects at 4 replicas whose value is 10, beside HPAs that last read `theirs`. */
function trial(count: number, theirs: number, onVisit = () => undefined as unknown) {
  const first = toScaledObject({ metadata: { namespace: "shop", name: "web", uid: "1" }, spec } as never);
  const outcome = { kind: "value", sample: { values: [10] }, askedAt: 0, latencyMs: 1 };
  const metrics = [{ name: "s0-prometheus", target: 10 }];
  const triggers = [
    { plan: first.plan!.triggers[0], metrics, outcome, active: true, log: { history: [10] } },
  ];
  const target = { kind, name: "web", replicas: 4, currentReplicas: 4, readyReplicas: 4 };
  const external = { metric: metrics[0], current: { averageValue: `${theirs / 4}` } };
  const request = async (_: string, path: string) => {
    if (path.includes("horizontalpod"))
      return { status: { currentReplicas: 4, currentMetrics: [{ external }] } };
    if (path.includes("accessreviews")) return { status: { allowed: false } };
    const job = { metadata: { namespace: "batch", name: "nightly" } };
    return { metadata: {}, items: path.includes("scaledjobs") ? [job] : [] };
  };
  const parts = {
    objects: { values: () => Array(count).fill(first), targeting: () => [] },
    hpas: { values: () => [], size: 0, get: () => undefined, ownedBy: () => [], targeting: () => [] },
    targets: { stateOf: () => ({ phase: "found", target }) },
    schedules: { values: () => [], inNamespace: () => [], factsFor: () => undefined },
    scaledJobs: new Map(),
    clock: systemClock,
    scope: { runs: () => true, observing: "a trial", kedaLive: true },
    kube: { request, find: async () => undefined },
    election: { holder: "upbeat-0" },
    collector: { load: () => ({ queries: 1 }) },
    peers: { collecting: () => ({ by: "upbeat-0", for: [] }) },
    certificates: { report: () => ({ caBundleProblems: ["another writer keeps changing it"] }) },
    settings: { watchNamespace: [], kedaNamespace: "keda" },
  };
  return createExplainer(
    withFleet(parts, () => (onVisit(), { triggers, activity: "active", plan: first.plan })),
  );
}

test("a count would change only if the HPA reads other values today", async () => {
  const changes = async (theirs: number) =>
    (await trial(1, theirs).installation()).findings.filter(({ kind }) => kind === "countChange");
  expect(await changes(10)).toEqual([]);
  expect(await changes(40)).toMatchObject([
    { message: "4 → 1: s0-prometheus is 10, where the HPA last read 40" },
  ]);
});

test("ScaledJobs that cannot be run and a contested caBundle are reported", async () => {
  expect((await trial(0, 10).installation()).findings).toMatchObject([
    { kind: "caBundle" },
    { kind: "jobsOff", message: expect.stringContaining("rbac.jobs") },
    { kind: "scaledJob", namespace: "batch", name: "nightly", message: expect.stringContaining("'!batch'") },
  ]);
});

test("callers share one survey, which lets other work run", async () => {
  let [visits, turn] = [0, 0];
  const turns = new Set<number>();
  const ticker = setInterval(() => turn++, 0);
  const explainer = trial(2000, 10, () => turns.add(turn) && visits++);
  await Promise.all([explainer.installation(), explainer.installation()]).finally(() =>
    clearInterval(ticker),
  );
  expect(visits).toBe(2000);
  expect(turns.size).toBeGreaterThan(1);
});
