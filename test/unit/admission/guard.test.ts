import fc from "fast-check";
import { expect, test } from "vitest";
import {
  guardReplicas,
  KEEP_REPLICAS_ANNOTATION,
  REPLICA_GUARD_MODES,
} from "../../../src/policy/claims/replica-guard.ts";

const OURS = { name: "keda-hpa-web", owner: "web-scaler" };
const PLAIN = { name: "by-hand", owner: undefined };

function guard({ from = 55, to, keep, ...facts }: Record<string, unknown>) {
  const annotations = keep === undefined ? undefined : { [KEEP_REPLICAS_ANNOTATION]: keep };
  return guardReplicas({
    mode: "scaled-objects",
    observing: false,
    runsNamespace: true,
    kind: "Deployment",
    hpas: [OURS],
    live: { metadata: { name: "web" }, spec: { replicas: from } },
    incoming: { metadata: { name: "web", annotations }, spec: { replicas: to } },
    ...facts,
  } as never);
}

test("keeps the count, and names the autoscaler and both ways out", () => {
  expect(guard({ to: 2 })).toEqual({
    patch: [{ op: "add", path: "/spec/replicas", value: 55 }],
    warnings: [
      expect.stringMatching(/web at 55 .*ScaledObject web-scaler.*kubectl scale.*keep-replicas: "false"/),
    ],
  });
});

test.each([
  ["a dropped count, which arrives as 1", { to: 1 }],
  ["a plain HPA's target under all-hpas", { to: 2, hpas: [PLAIN], mode: "all-hpas" }],
  ["all-hpas while observing", { to: 2, mode: "all-hpas", observing: true }],
  ["all-hpas in a namespace left to KEDA", { to: 2, mode: "all-hpas", runsNamespace: false }],
  ["a workload that opts in", { to: 2, hpas: [], keep: "true" }],
  ["a Rollout that drops the field before it has an autoscaler", { kind: "Rollout", hpas: [] }],
  ["a Rollout whose field is null", { kind: "Rollout", hpas: [], to: null }],
])("holds for %s", (_, facts) => expect(guard(facts).patch).toMatchObject([{ value: 55 }]));

test("does not wake a Rollout at zero that drops the field", () => {
  expect(guard({ kind: "Rollout", from: 0 }).patch).toMatchObject([{ value: 0 }]);
});

test.each([
  ["a raise", { to: 56 }],
  ["an explicit 0", { to: 0 }],
  ["a workload with no HPA", { to: 2, hpas: [] }],
  ["a plain HPA's target", { to: 2, hpas: [PLAIN] }],
  ["a Rollout that lowers its count with no autoscaler", { kind: "Rollout", to: 10, hpas: [] }],
  ["a Rollout that never had a count", { kind: "Rollout", from: null }],
  ["an opt-out", { kind: "Rollout", keep: "false" }],
  ["a namespace left to KEDA", { to: 2, runsNamespace: false }],
  ["everything when it is off", { to: 2, mode: "off", keep: "true" }],
])("passes %s", (_, facts) => expect(guard(facts)).toEqual({}));

test("only warns while upbeat observes", () => {
  expect(guard({ to: 2, observing: true })).toEqual({ warnings: [expect.stringMatching(/would keep/)] });
});

test("never refuses, writes nothing but the live count, and leaves its own result alone", () => {
  const writes = fc.record({
    mode: fc.constantFrom(...REPLICA_GUARD_MODES),
    observing: fc.boolean(),
    kind: fc.constantFrom("Deployment", "StatefulSet", "Rollout"),
    hpas: fc.subarray([PLAIN, OURS]),
    keep: fc.constantFrom(undefined, "true", "false", "maybe"),
    from: fc.nat(5),
    to: fc.option(fc.nat(5), { nil: undefined }),
  });
  fc.assert(
    fc.property(writes, (write) => {
      const { refusal, patch, warnings } = guard(write);
      expect(refusal).toBeUndefined();
      if (!patch) return;
      expect(patch).toEqual([{ op: "add", path: "/spec/replicas", value: write.from }]);
      expect(write.to === undefined || (write.to > 0 && write.to < write.from)).toBe(true);
      expect(warnings).toHaveLength(1);
      expect(guard({ ...write, to: write.from })).toEqual({});
    }),
    { seed: 1, numRuns: 1000 },
  );
});
