import { afterAll, expect, test } from "vitest";
import { eventually } from "../../dev/machine/wait.ts";
import { Temporal } from "../../dev/servers/temporal.ts";
import { comesTo, oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";

const server = await Temporal.start();
afterAll(() => server.remove());
for (const id of ["a", "b", "c"]) await eventually(() => server.startWorkflow("mail", id));

const trigger = (metadata = {}) =>
  oneProcess()("temporal", { endpoint: server.endpoint, taskQueue: "mail", ...metadata });

test("the backlog counts, by type and by version", async () => {
  await comesTo(trigger(), 3);
  await comesTo(trigger({ selectUnversioned: "true" }), 3);
  expect(await outcomeOf(trigger({ queueTypes: "activity,nexus" }))).toBe(0);
});

test("workers stay while a workflow runs, though none of their tasks waits", async () => {
  const activities = { queueTypes: "activity" };
  const isActive = async (metadata: object) => (await sampleOf(trigger(metadata))).active;
  await eventually(async () =>
    expect(await sampleOf(trigger(activities))).toEqual({ values: [0], active: true, hidesHeldWork: true }),
  );
  expect(await isActive({ taskQueue: "other", workflowTaskQueueForCount: "mail" })).toBe(true);
  expect(await isActive({ ...activities, includeRunningWorkflowCount: "false" })).toBe(false);
  expect(await isActive({ activationTargetQueueSize: "3" })).toBe(false);
  expect(await sampleOf(trigger({ taskQueue: "it's idle" }))).toEqual({
    values: [0],
    active: false,
    hidesHeldWork: true,
  });
});

test("an unknown namespace or deployment is an error", async () => {
  expect(await outcomeOf(trigger({ namespace: "other" }))).toMatch(/^rejected: .*NOT_FOUND/);
  expect(await outcomeOf(trigger({ workerDeploymentName: "mailer", workerDeploymentBuildId: "1" }))).toMatch(
    /^rejected: DescribeWorkerDeploymentVersion .*NOT_FOUND/,
  );
});
