import { expect, test } from "vitest";
import { pauseOf } from "../../../src/explain/pauses.ts";
import { CHANGES_SHOWN, readChanges } from "../../../src/explain/record.ts";
import { surveyScaledJobs } from "../../../src/explain/scaled-job.ts";
import { ApiError } from "../../../src/kube/errors.ts";
import { toScaledJob } from "../../../src/objects/scaled-jobs.ts";
import { toScaledObject } from "../../../src/objects/scaled-object.ts";
import { objectWith } from "../controller/object.ts";

const event = (second: number, note: string, reason = "ScaledByHPA") => ({
  reason,
  note,
  eventTime: new Date(second * 1000).toISOString(),
});
const from = (request: () => Promise<object>) =>
  readChanges({ request, find: async () => undefined } as never, objectWith());
const among = (items: object[]) => from(async () => ({ metadata: {}, items }));

test("the latest changes are given oldest first", async () => {
  const items = Array.from({ length: 50 }, (_, at) => (at * 7) % 50).map((at) =>
    event(at, `Scaled Deployment web from ${at} to ${at + 1}: why`),
  );
  const { changes } = await among(items);
  expect(changes.map(({ to }) => to)).toEqual(Array.from({ length: CHANGES_SHOWN }, (_, at) => 31 + at));
});

test("an Event is anyone's text", async () => {
  const { changes } = await among([
    event(1, "Scaled Deployment web from 0 to 1: \u001b[2J", "KEDAScaleTargetActivated"),
    event(2, "Scaled Deployment web from 1 to 2: why", "Other"),
    event(3, "Scaled Deployment web from 1 to many: why"),
    { ...event(4, "Scaled Deployment web from 1 to 2: why"), eventTime: null },
    { reason: "ScaledByHPA" },
  ]);
  expect(changes).toMatchObject([{ from: 0, to: 1, why: "\\u001b[2J" }]);
});

test("endless Events, or no right to them, are named and end the search", async () => {
  const endless = from(async () => ({ metadata: { continue: "more" }, items: Array(200).fill({}) }));
  expect((await endless).changesProblem).toMatch(/over 4000 Events/);
  expect(await from(() => Promise.reject(new ApiError(403, "forbidden")))).toEqual({
    changes: [],
    changesProblem: "cannot list Events: forbidden",
  });
});

test("a pause is as old as its annotation, whatever its writer changes later", () => {
  const key = "autoscaling.keda.sh/paused-replicas";
  const raw = (second: number, annotations: object = { [key]: "3" }) => {
    const fieldsV1 = { "f:metadata": { "f:annotations": { [`f:${key}`]: {} } } };
    const managedFields = [
      { time: "1970-01-01T00:00:01Z" },
      { time: new Date(second * 1000).toISOString(), fieldsV1 },
    ];
    const metadata = { namespace: "shop", name: "web", uid: "1", annotations, managedFields };
    return { metadata, spec: { scaleTargetRef: { name: "web" }, triggers: [] } } as never;
  };
  const edited = toScaledObject(raw(90), toScaledObject(raw(40)));
  expect(pauseOf(edited, 100_000)).toMatchObject({ message: "paused at 3", ageSeconds: 60 });
  const moved = toScaledObject(raw(91, { [key]: "0" }), edited);
  expect(pauseOf(moved, 100_000)).toMatchObject({ message: "paused at 0", ageSeconds: 9 });
  const resumed = toScaledObject(raw(92, {}), edited);
  expect(pauseOf(resumed, 100_000)).toBeUndefined();
  expect(pauseOf(toScaledObject(raw(95), resumed), 100_000)?.ageSeconds).toBe(5);
});

test("a paused ScaledJob is among the pauses", async () => {
  const key = "autoscaling.keda.sh/paused";
  const fieldsV1 = { "f:metadata": { "f:annotations": { [`f:${key}`]: {} } } };
  const managedFields = [{ time: new Date(40_000).toISOString(), fieldsV1 }];
  const jobs = ["true", "false"].map((name) => {
    const metadata = { namespace: "shop", name, uid: name, annotations: { [key]: name }, managedFields };
    return toScaledJob({ metadata, spec: { triggers: [] } } as never);
  });
  const { pauses } = await surveyScaledJobs({
    kept: {},
    kube: { request: async () => ({ status: { allowed: true } }) },
    scope: { runs: () => true },
    targets: {},
    scaledJobs: new Map(jobs.map((job) => [job.key, job])),
    jobFleet: { of: () => undefined },
    clock: () => ({ wallMs: 100_000 }),
  } as never);
  expect(pauses).toMatchObject([{ name: "true", ageSeconds: 60 }]);
});
