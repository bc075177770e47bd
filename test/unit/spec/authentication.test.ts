import { expect, test } from "vitest";
import { describePath, describeProblem } from "../../../src/model/problem.ts";
import { authenticationProblems, secretStoreProblems } from "../../../src/spec/authentication.ts";

const azure = (more) => ({ podIdentity: { provider: "azure-workload", ...more } });
const aws = (more) => ({ podIdentity: { provider: "aws", ...more } });
const oauth = (more) => ({ oauth2: { clientId: "id", tokenUrl: "https://login.example/token", ...more } });

test.each([
  [{}, []],
  [azure({}), []],
  [azure({ identityId: "" }), ["spec.podIdentity.identityId"]],
  [azure({ identityTenantId: "" }), ["spec.podIdentity.identityTenantId"]],
  [azure({ identityAuthorityHost: "https://login.example" }), ["spec.podIdentity.identityTenantId"]],
  [aws({ roleArn: "arn", externalID: "x", identityOwner: "keda" }), []],
  [aws({ roleArn: "arn", identityOwner: "workload" }), ["spec.podIdentity.roleArn"]],
  [aws({ externalID: "x" }), ["spec.podIdentity.externalID"]],
  [{ podIdentity: { provider: "gcp", identityId: "" } }, []],
  [oauth({}), []],
  [oauth({ clientId: "", tokenUrl: "ftp://host" }), ["spec.oauth2.clientId", "spec.oauth2.tokenUrl"]],
  [{ filePath: "team/a..b.json" }, []],
  [{ filePath: "team/../../token" }, ["spec.filePath"]],
])("%j is faulted at %j", (spec, paths) => {
  const problems = authenticationProblems(spec, "ClusterTriggerAuthentication");
  expect(problems.map(({ path }) => describePath(path))).toEqual(paths);
});

test("a file in a namespaced object is refused", () => {
  expect(authenticationProblems({ filePath: "a.json" }, "TriggerAuthentication")).toMatchObject([
    { severity: "error" },
  ]);
});

test("a tenant's store on upbeat's own identity names the flag that it needs", () => {
  const spec = { gcpSecretManager: { podIdentity: { provider: "gcp" as const }, secrets: [] } };
  expect(secretStoreProblems(spec, "TriggerAuthentication").map(describeProblem)).toEqual([
    expect.stringMatching(/^spec\.gcpSecretManager: .*--allow-secret-store/),
  ]);
  expect(secretStoreProblems(spec, "ClusterTriggerAuthentication")).toEqual([]);
});
