import { expect, test } from "vitest";
import { rivalObject } from "../../../src/policy/claims/refusals.ts";
import { toHpa } from "../../../src/targets/hpas.ts";
import { objectWith, targetAt } from "../controller/object.ts";

const scaleTargetRef = { apiVersion: "example.com/v1", kind: "Pool", name: "main" };
const pool = {
  ...targetAt(3),
  namespace: undefined,
  name: "main",
  kind: { ...targetAt(3).kind, kind: "Pool", namespaced: false },
};

/** The rival of an object in `shop` when one in `other`, in this state, has an HPA on the same pool. */
function rivalWhen(state) {
  const [ours, theirs] = ["shop", "other"].map((namespace) =>
    objectWith({ scaleTargetRef }, { namespace, uid: namespace }),
  );
  const hpa = toHpa({
    metadata: { namespace: "other", name: "keda-hpa-web", uid: "hpa", resourceVersion: "1" },
    spec: { scaleTargetRef, maxReplicas: 5 },
  });
  const caches = {
    objects: { targetingAnywhere: () => [ours, theirs] },
    targets: { stateOf: (key) => (key === theirs.key ? state : { phase: "found", target: pool }) },
    hpas: { ownedBy: (key) => (key === theirs.key ? [hpa] : []) },
    proxies: new Map(),
    scope: { runs: () => true },
  };
  return rivalObject(ours, pool, caches as never);
}

test("a namespace that may not scale a cluster-scoped target cannot hold it with an HPA", () => {
  expect(rivalWhen({ phase: "problem", problem: "notAllowed" })).toBeUndefined();
});

test.each([
  { phase: "found", target: pool },
  { phase: "problem", problem: "unreadable" },
])("a namespace that may scale it keeps it in the phase $phase", (state) =>
  expect(rivalWhen(state)).toMatch(
    /Pool main is already scaled by a ScaledObject in another namespace; ask [a-z ]+$/,
  ),
);
