import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { JOB_FIELDS_PATH, jobFieldsFile } from "../../../scripts/generate/job-fields.ts";
import { upkeepOf } from "../../../src/policy/jobs/upkeep.ts";
import { scaledJob } from "./scaled-job.ts";

const IMMEDIATE = { rollout: { strategy: "immediate" } };
const withContainer = (fields) => scaledJob({ ...IMMEDIATE, jobTargetRef: jobSpec("work:1", fields) });

test("the list of a Job's fields is what `npm run generate` writes", () => {
  expect(readFileSync(JOB_FIELDS_PATH, "utf8")).toBe(jobFieldsFile());
});

test.each([
  [{ securityContext: { readOnlyRootFileSystem: true } }, "readOnlyRootFilesystem"],
  [{ resources: { limit: { cpu: 1 } } }, "limits"],
  [{ env: [{ name: "A", valueFrom: { secretKeyref: {} } }] }, "secretKeyRef"],
])("%j is refused, and ends no Job", (fields, meant) => {
  const object = withContainer(fields);
  expect(object.problem).toMatch(
    new RegExp(`^spec.jobTargetRef.*containers\\[0\\].*did you mean ${meant}\\?$`),
  );
  expect(upkeepOf(object, [{ template: scaledJob().template } as never]).outdated).toEqual([]);
});

test("the keys of a map are free, and a field that is like no other is left to the cluster", () => {
  const free = withContainer({ resources: { limits: { "example.com/gpu": 1, limit: 1 } } });
  expect([free.problem, free.warning]).toEqual([undefined, undefined]);
  expect(withContainer({ constructor: 1 })).toMatchObject({
    problem: undefined,
    warning: expect.stringMatching(/"constructor" is not a field here, so no Job starts unless/),
  });
});

test("the deepest nesting that kube-apiserver stores is refused with the limit", () => {
  const deep = JSON.parse(`${'{"a":'.repeat(9990)}1${"}".repeat(9990)}`);
  expect(withContainer({ deep }).problem).toBe(
    "spec.jobTargetRef: is nested over 32 levels deep; flatten it",
  );
});
