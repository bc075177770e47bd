import { expect, test } from "vitest";
import { findScaler } from "../../../src/scalers/index.ts";
import { connectTrigger, parseTrigger, problemsOf } from "../../support/triggers.ts";

const ALONE = { hasAuthentication: false };
const SEARCH = { addresses: "http://a.test", index: "i", query: "{}", valueLocation: "v", targetValue: "1" };
const MONGO = { host: "db.test", dbName: "d", collection: "c", query: "{}", queryValue: "1" };

test.each<[string, Record<string, string>, string, object?]>([
  ["github-runner", { runnerScope: "org" }, "owner is required; add it to the metadata, or ownerFromEnv"],
  ["github-runner", { owner: "o", runnerScope: "team" }, "runnerScope must be one of org, ent, repo"],
  ["github-runner", { owner: "o", runnerScope: "org" }, "add an authenticationRef", ALONE],
  ["github-runner", { owner: "o", runnerScope: "org", targetWorkflowQueueLength: "0" }, "must be above 0"],
  ["azure-pipelines", { organizationURL: "https://a.test" }, "poolName is required"],
  [
    "azure-pipelines",
    { poolID: "1" },
    "add organizationURLFromEnv, or an authenticationRef, or it to the metadata",
    ALONE,
  ],
  ["selenium-grid", { url: "http://a.test", capabilities: "[" }, "capabilities must be a JSON object"],
  ["selenium-grid", { url: "http://a.test", nodeMaxSessions: "0" }, "nodeMaxSessions must be 1 or more"],
  ["gcp-pubsub", { subscriptionName: "one", topicName: "two" }, "not both"],
  ["gcp-pubsub", { subscriptionName: 'a" OR "b' }, "must be a name of Pub/Sub's"],
  ["gcp-pubsub", { subscriptionName: "one", aggregation: "percentile101" }, "aggregation must be"],
  ["gcp-stackdriver", { projectId: "p", filter: "f", alignmentPeriodSeconds: "30" }, "at least 60"],
  [
    "gcp-stackdriver",
    { projectId: "p", filter: "f", alignmentPeriodSeconds: "60", alignmentReducer: "rate" },
    "alignmentReducer must be one of",
  ],
  ["azure-eventhub", { checkpointStrategy: "blobMetadata" }, "blobContainer is required"],
  [
    "azure-log-analytics",
    { workspaceId: "w", query: "q", threshold: "1", cloud: "Private" },
    "logAnalyticsResourceURL",
  ],
  ["aws-kinesis-stream", { streamName: "s" }, "awsRegion is required", ALONE],
  ["datadog", { query: "sum:jobs", queryValue: "1" }, "has no scope"],
  ["datadog", { useClusterAgentProxy: "true", targetValue: "1" }, "datadogMetricName is required"],
  ["new-relic", { nrql: "q", threshold: "1", region: "moon" }, "region must be US, EU or JP"],
  ["elasticsearch", { ...SEARCH, searchTemplateName: "t" }, "query excludes searchTemplateName"],
  ["elasticsearch", { ...SEARCH, addresses: "a.test:9200" }, "addresses must give"],
  ["mongodb", { ...MONGO, query: "{state: 1}" }, "query must be a JSON object"],
  ["mongodb", { ...MONGO, connectionString: "mongodb://a.test/?tlsCAFile=/etc/passwd" }, "names a file"],
  [
    "mongodb",
    { ...MONGO, connectionString: "mongodb://a.test/?authMechanism=MONGODB-AWS" },
    "authMechanism other than",
  ],
  ["mongodb", { ...MONGO, connectionString: "mongodb://%2Ftmp%2Fmongo.sock" }, "no name or IP address"],
  ["mongodb", { ...MONGO, host: "a.test/?tlsInsecure=true&" }, "no name or IP address", ALONE],
  [
    "temporal",
    { endpoint: "a.test:7233", taskQueue: "q", queueTypes: "workflows" },
    "queueTypes may hold only",
  ],
  ["temporal", { endpoint: "a.test:7233", taskQueue: "q", workerDeploymentName: "w" }, "go together"],
  [
    "solace-event-queue",
    { solaceSempBaseURL: "http://a.test", messageVpn: "v", queueName: "q" },
    "another of the three targets",
  ],
])("%s with %j is refused: %s", (type, metadata, message, context) => {
  const problems = problemsOf(findScaler(type)!, metadata, context);
  expect(problems).toMatch(/^error: /);
  expect(problems).toContain(message);
});

test.each<[string, Record<string, string>, string, number]>([
  ["azure-pipelines", { poolID: "12" }, "azure-pipelines-12", 1],
  [
    "selenium-grid",
    { browserName: "chrome", browserVersion: "131.0", platformName: "linux" },
    "selenium-grid-chrome-131-0-linux",
    1,
  ],
  [
    "gcp-pubsub",
    { subscriptionName: "projects/p1/subscriptions/orders", subscriptionSize: "4" },
    "gcp-ps-projects-p1-subscriptions-orders",
    4,
  ],
  ["gcp-stackdriver", { projectId: "shop", filter: "f" }, "gcp-stackdriver-shop", 5],
  ["azure-eventhub", {}, "azure-eventhub-$Default", 64],
  [
    "azure-log-analytics",
    { workspaceId: "logs", query: "q", threshold: "2.5" },
    "azure-log-analytics-logs",
    2.5,
  ],
  ["aws-kinesis-stream", { streamName: "clicks" }, "aws-kinesis-clicks", 2],
  [
    "datadog",
    { query: "sum:jobs.waiting{app:shop}.as_count()", queryValue: "7" },
    "datadog-sum-jobs-waiting",
    7,
  ],
  ["new-relic", { nrql: "q", threshold: "3" }, "new-relic", 3],
  ["elasticsearch", SEARCH, "elasticsearch-query", 1],
  ["mongodb", MONGO, "mongodb-c", 1],
  ["temporal", { endpoint: "a.test:7233", taskQueue: "mail" }, "temporal-default-mail", 5],
  [
    "solace-event-queue",
    { messageVpn: "v", queueName: "q", messageSpoolUsageTarget: "2" },
    "solace-q-msgspoolusage",
    2 ** 21,
  ],
])("%s with %j has KEDA's metric %s", (type, metadata, name, target) => {
  const scaler = findScaler(type)!;
  expect(scaler.describe(parseTrigger(scaler, metadata).config)).toMatchObject({ metric: { name, target } });
});

test("a setting comes from the first of its places, and a bad one is not repeated", () => {
  const connect = (parameters: Record<string, string>, missing = {}) =>
    connectTrigger(
      findScaler("new-relic")!,
      { account: "1", region: "US", nrql: "q", threshold: "1" },
      { parameters, missing },
    );
  expect(connect({ queryKey: "k", region: "EU" }).origin).toBe("https://api.eu.newrelic.com");
  expect(() => connect({}, { queryKey: "Secret shop/nr has no key key" })).toThrow(
    "Secret shop/nr has no key key",
  );
  expect(() => connect({ queryKey: "k", account: "MARKED" })).toThrow(
    /^account is not a valid integer; correct its parameter or variable$/,
  );
});

test("the table gives the variables and the parameters", () => {
  const scaler = findScaler("azure-pipelines")!;
  const { config } = parseTrigger(
    scaler,
    { poolID: "1", organizationURLFromEnv: "URL", personalAccessTokenFromEnv: "PAT" },
    ALONE,
  );
  expect([scaler.variables!(config), scaler.parameters]).toEqual([
    ["URL", "PAT"],
    ["organizationURL", "personalAccessToken"],
  ]);
});
