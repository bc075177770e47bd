import { Readable } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { scaledObject, scalingSchedule } from "../../../dev/cluster/manifests.ts";
import { check } from "../../../src/cli/check/index.ts";
import { formatReport } from "../../../src/cli/check/report.ts";

// A Thursday, three days before Paris changes its clocks.
beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2030-03-28T12:00:00Z") }));
afterEach(() => void vi.useRealTimers());

const labels = { tier: "front" };
const triggers = [
  { type: "prometheus", metadata: { serverAddress: "http://prometheus.test", query: "a", threshold: "1" } },
];
const web = scaledObject("web", { minReplicaCount: 3, maxReplicaCount: 10, triggers }, { labels });
const sale = (...windows: object[]) => scalingSchedule("sale", labels, windows);
const DATED = { from: "2030-11-29T08:00:00+01:00", until: "2030-11-29T23:30:00+01:00" };
const DAYS = { name: "days", start: "0 8 * * *", end: "0 19 * * *", timezone: "Europe/Paris" };
const NIGHTS = { ...DAYS, name: "nights", start: "0 19 * * *", end: "0 8 * * *" };
const RAMPS = { rampUp: "5m", rampDown: "5m" };

const checked = (...documents: object[]) =>
  check(["-"], { stdin: Readable.from([Buffer.from(documents.map((one) => stringify(one)).join("---\n"))]) });
const problems = async (...documents: object[]) =>
  (await checked(...documents)).problems.map(
    ({ severity, field, message }) => `${severity} ${field}: ${message}`,
  );

test("the next openings are listed by the window's own clocks, the open one first", async () => {
  const report = await checked(web, sale({ ...DATED, minReplicas: 9 }, { ...DAYS, minReplicas: 5 }));
  expect(report).toMatchObject({ checked: 2, problems: [] });
  expect(report.windows.map(({ from }) => from)).toEqual([
    "2030-03-28T08:00:00+01:00",
    "2030-03-29T08:00:00+01:00",
    "2030-03-30T08:00:00+01:00",
    "2030-03-31T08:00:00+02:00",
    "2030-04-01T08:00:00+02:00",
  ]);
  expect(formatReport(report)).toMatch(
    /ScalingSchedule sale: days: \S+ to 2030-03-28T19:00:00\+01:00, at least 5\n/,
  );
});

test.each<[RegExp, ...object[]]>([
  [
    /^warning spec.selector: matches no ScaledObject/,
    scalingSchedule("a", { b: "c" }, [{ ...DATED, minReplicas: 4 }]),
  ],
  [
    /^warning spec.selector/,
    { ...sale({ ...DATED, minReplicas: 4 }), metadata: { name: "a", namespace: "b" } },
  ],
  [
    /^note .*until: is in the past/,
    sale({ from: "2029-01-01T00:00Z", until: "2029-01-02T00:00Z", maxReplicas: 1 }),
  ],
  [/minReplicas: 11 is above the maximum of ScaledObject web \(10\)/, sale({ ...DATED, minReplicas: 11 })],
  [
    /maxReplicas: 2 is below the minimum of ScaledObject web \(3\)/,
    sale({ ...DATED, ...RAMPS, maxReplicas: 2 }),
  ],
  [/up to 10 replicas to 4 at once .* add a rampUp/, sale({ ...DATED, maxReplicas: 4, rampDown: "5m" })],
  [/up to 30 replicas to 10 at once .* add a rampDown/, sale({ ...DATED, maxReplicas: 30, rampUp: "5m" })],
  [
    /holds down the minimum \(8\) of windows\[0\] of ScalingSchedule sale, from 2030-11-29T19:00:00\+01:00/,
    sale({ ...DATED, minReplicas: 8 }),
    scalingSchedule("thrift", {}, [{ ...NIGHTS, ...RAMPS, maxReplicas: 4 }]),
  ],
  [
    /windows\[0\].maxReplicas: gives way to the higher maximum \(30\)/,
    sale({ ...NIGHTS, ...RAMPS, maxReplicas: 4 }, { ...DATED, ...RAMPS, maxReplicas: 30 }),
  ],
  [/^error .*from: has no zone/, sale({ ...DATED, from: "2030-11-29T08:00:00", minReplicas: 4 })],
  [/^error .*did you mean rampUp/, sale({ ...DATED, minReplicas: 4, rampup: "5m" })],
  [/^error kind: .*ScalingSchedule/, { ...sale(), kind: "ScalingShedule" }],
  [/^error apiVersion/, { ...sale({ ...DATED, minReplicas: 4 }), apiVersion: "keda.sh/v1alpha1" }],
])("it finds %s, and nothing else", async (found, ...schedules) => {
  expect(await problems(web, ...schedules)).toEqual([expect.stringMatching(found)]);
});

test("windows that take turns, or only raise bounds, are sound, and another project's kind is skipped", async () => {
  const turns = sale({ ...DAYS, minReplicas: 8 }, { ...NIGHTS, ...RAMPS, maxReplicas: 4 });
  const raised = sale({ ...DAYS, ...RAMPS, maxReplicas: 20 }, { ...DATED, ...RAMPS, maxReplicas: 30 });
  const foreign = { ...sale(), apiVersion: "zalando.org/v1" };
  for (const schedule of [turns, raised, foreign]) expect(await problems(web, schedule)).toEqual([]);
});
