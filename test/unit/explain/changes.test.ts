import { expect, test } from "vitest";
import { differingFields, lastRead } from "../../../src/explain/changes.ts";
import { roundFinding } from "../../../src/explain/round.ts";

test("an HPA's last average is turned back into a total", () => {
  const external = { metric: { name: "s0" }, current: { averageValue: "2500m" } };
  const hpa = { status: { currentReplicas: 4, currentMetrics: [{ external }] } } as never;
  expect([lastRead(hpa, "s0"), lastRead(hpa, "s1")]).toEqual([10, undefined]);
});

test("differences are named by their paths", () => {
  const from = { labels: { "a/b": "1" }, list: [{ x: 1 }], same: 1 };
  expect(differingFields(from, { labels: {}, list: [{ x: 2 }], same: 1 }, "hpa")).toEqual([
    { path: "hpa.labels[a/b]", from: "1", to: undefined },
    { path: "hpa.list[0].x", from: 1, to: 2 },
  ]);
});

test("a long round is laid to the rate limit only when the rate fits", () => {
  expect([roundFinding(undefined, 1000), roundFinding(15, 1000)]).toEqual([undefined, undefined]);
  expect(roundFinding(50, 1000)?.message).toMatch(
    /own rate limit.*--kube-api-qps to 100 and --kube-api-burst to 200/,
  );
  expect(roundFinding(60, 30)?.message).toMatch(/too few.*--horizontal-pod-autoscaler-sync-period/);
});
