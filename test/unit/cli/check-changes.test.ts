// What `check --cluster` says of objects that the last release or KEDA runs.
import { expect, test } from "vitest";
import { jobSpec } from "../../../dev/cluster/manifests.ts";
import { examine } from "../../../src/cli/check/examine.ts";
import { formatReport } from "../../../src/cli/check/report.ts";
import { CHANGES } from "../../../src/spec/changes/index.ts";

const CRON = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "2" };
const BASES = {
  cron: CRON,
  prometheus: { serverAddress: "https://prometheus.test", query: "sum(depth)", threshold: "1" },
  postgresql: { connectionFromEnv: "DB", targetQueryValue: "1", query: "SELECT count(*) FROM jobs" },
  "metrics-api": { url: "http://api.test/", valueLocation: "a", targetValue: "1" },
  "redis-streams": { address: "redis.test:6379", stream: "a", consumerGroup: "b" },
  kafka: { bootstrapServers: "kafka.test:9092", consumerGroup: "b", topic: "a" },
  "github-runner": { owner: "shop", runnerScope: "org" },
  temporal: { endpoint: "temporal.test:7233", taskQueue: "a" },
  "new-relic": { account: "1", queryKey: "k", nrql: "q", threshold: "1" },
  rabbitmq: { host: "https://robot:hunter2@mq.test/", queueName: "a" },
  "aws-sqs-queue": { queueURL: "https://sqs.eu-west-1.amazonaws.com/1/a", awsRegion: "eu-west-1" },
};
const trigger = (type, metadata = {}, more = {}) => ({
  type,
  metadata: { ...BASES[type], ...metadata },
  ...more,
});
const object = (kind, spec, annotations = {}, name = "web") => ({
  apiVersion: "keda.sh/v1alpha1",
  kind,
  metadata: { name, namespace: "shop", annotations },
  spec,
});
const scaled = (spec = {}, annotations = {}, name = "web") =>
  object(
    "ScaledObject",
    { scaleTargetRef: { name }, minReplicaCount: 1, triggers: [trigger("cron")], ...spec },
    { "upbeat.sh/early-scale-up": "true", ...annotations },
    name,
  );
const on = (type, metadata?, more?) => scaled({ triggers: [trigger(type, metadata, more)] });
const sleepy = (one) => scaled({ minReplicaCount: 0, triggers: [one] });
const job = (spec = {}) =>
  object("ScaledJob", {
    jobTargetRef: jobSpec("work:1"),
    rollout: { strategy: "gradual" },
    triggers: [trigger("cron")],
    ...spec,
  });
const schedule = (bounds) => ({
  ...object("ScalingSchedule", {
    selector: {},
    windows: [{ start: CRON.start, end: CRON.end, timezone: "UTC", ...bounds }],
  }),
  apiVersion: "upbeat.sh/v1alpha1",
});
const flagged = (name, text) => scaled({}, { [`autoscaling.keda.sh/${name}`]: text });
const sql = (query) => on("postgresql", { query });
const FORMULA = { scalingModifiers: { formula: "1", target: "1" } };
const SHARED = { authenticationRef: { kind: "ClusterTriggerAuthentication", name: "login" } };

const report = (values, stored = true) =>
  examine(
    values.map((value) => ({ value, stored, locate: () => ({}) })),
    [],
    {},
  );
const said = async (...values) =>
  (await report(values)).problems.map(({ code, message }) => `${code}: ${message}`).join("\n");

/** A part of the change's message, an object that it concerns, and a near one that it does not. */
const CASES: [string, object, object][] = [
  ["now switches it off", flagged("paused", "no"), flagged("paused", "false")],
  ["open at other times", on("cron", { start: "0 8 * * 1-5" }), on("cron")],
  [
    "The query writes",
    sql("WITH x AS (DELETE FROM a RETURNING 1) SELECT count(*) FROM x"),
    sql("SELECT count(*) FROM a WHERE b = 'delete from; x';"),
  ],
  [
    "first of several rows",
    sql("SELECT count(*) FROM a GROUP BY b"),
    sql("SELECT max(n) FROM (SELECT count(*) n FROM a GROUP BY b) c"),
  ],
  ["own ports", on("metrics-api", { url: "http://upbeat.upbeat:8080/metrics" }), on("metrics-api")],
  ["An empty result holds", on("prometheus"), on("prometheus", { query: "sum(depth) or on() vector(0)" })],
  ["A partial result", on("metrics-api", { aggregateFromKubeServiceEndpoints: "true" }), on("metrics-api")],
  [
    "gives +Inf",
    on("prometheus", { query: "sum(a) / sum(b)" }),
    on("prometheus", { query: 'sum(a{path="/b"}) / 60' }),
  ],
  [
    "queried together",
    scaled({ advanced: FORMULA, triggers: [trigger("cron"), trigger("kafka")] }),
    scaled({ advanced: FORMULA }),
  ],
  ["refused this type", on("mongodb"), on("cron")],
  ["secure port", on("prometheus", { query: "max(keda_scaler_active)" }), on("prometheus")],
  ["runs read-only", on("postgresql"), on("cron")],
  ["lagCount also counts", on("redis-streams", { lagCount: "5" }), on("redis-streams")],
  ["Unread entries now wake", on("redis-streams"), on("redis-streams", { lagCount: "5" })],
  [
    "The cooldown grows",
    sleepy(trigger("rabbitmq", { host: "amqp://mq.test/" })),
    sleepy(trigger("rabbitmq")),
  ],
  ["Expired records", on("kafka"), on("cron")],
  ["without a commit now hold", on("kafka", { scaleToZeroOnInvalidOffset: "true" }), on("kafka")],
  ["none is delivered", on("rabbitmq", { mode: "DeliverGetRate", value: "1" }), on("rabbitmq")],
  ["A URL is refused", on("rabbitmq", { host: "", hostFromEnv: "MQ" }), on("rabbitmq")],
  ["trust that CA alone", on("postgresql"), on("postgresql", { sslmode: "verify-full" })],
  [
    "cannot watch the target",
    scaled({ scaleTargetRef: { apiVersion: "example.com/v1", kind: "Pool", name: "a" } }),
    scaled(),
  ],
  ["never active", scaled({ minReplicaCount: 0 }), scaled()],
  ["After the window", schedule({ minReplicas: 3 }), schedule({ maxReplicas: 3 })],
  ["Running Jobs now finish", job({ rollout: {} }), job()],
  ["Short Jobs", job({ minReplicaCount: 1 }), job()],
  ["eager now", job({ scalingStrategy: { strategy: "eager" } }), job()],
  ["without waiting for the HPA", object("ScaledObject", scaled().spec), scaled()],
  [
    "rest at this count",
    scaled({ idleReplicaCount: 1, minReplicaCount: 2 }),
    scaled({ idleReplicaCount: 0, minReplicaCount: 2 }),
  ],
  ["This wait also holds", scaled({ initialCooldownPeriod: 60 }), scaled()],
  ["Only failed queries", scaled({ fallback: { failureThreshold: 3, replicas: 2 } }), scaled()],
  ["NaN or infinite", scaled({ advanced: FORMULA }), scaled()],
  ["KEDA pauses for text", flagged("paused-replicas", "-1"), flagged("paused-replicas", "1")],
  ["raised to its minimum", flagged("paused-scale-out", "true"), flagged("paused-scale-out", "false")],
  ["not by their raw values", job({ triggers: [trigger("cron"), trigger("kafka")] }), job()],
  ["never pass this maximum", job({ minReplicaCount: 5 }), job({ minReplicaCount: 5, maxReplicaCount: 9 })],
  ["counts as persistent", on("kafka", { excludePersistentLag: "true" }), on("kafka")],
  ["name the topic", on("kafka", { topic: "" }), on("kafka")],
  [
    "keeps its fraction",
    on("rabbitmq", { useRegex: "true", operation: "avg" }),
    on("rabbitmq", { useRegex: "true" }),
  ],
  ["an agent has taken", on("azure-pipelines", { poolID: "1" }, SHARED), on("prometheus")],
  [
    "One job wakes",
    on("github-runner", { targetWorkflowQueueLength: "2" }, SHARED),
    on("github-runner", {}, SHARED),
  ],
  ["even one that sleeps", on("temporal"), on("temporal", { includeRunningWorkflowCount: "false" })],
  ["with no number holds", on("new-relic"), on("new-relic", { noDataError: "false" })],
  ["from upbeat's namespace", on("prometheus", {}, SHARED), on("prometheus")],
];

test.each(CASES)("%s", async (text, concerned, other) => {
  expect(await said(concerned)).toContain(text);
  expect(await said(other)).not.toContain(text);
});

test("every change has a case above", () => {
  expect(CHANGES.filter(({ message }) => !CASES.some(([text]) => message.includes(text)))).toEqual([]);
});

test("an object that no change concerns draws nothing, and nor does a file", async () => {
  expect(await said(scaled(), job())).toBe("");
  expect((await report([job({ rollout: {} })], false)).problems).toEqual([]);
});

test("a refused object has its error, and its other changes too", async () => {
  expect(await said(on("prometheus", { ignorenullvalues: "false" }))).toMatch(
    /^misspelt-key: [^]*An empty result holds/,
  );
});

const login = (parameters, annotations?, kind = "ClusterTriggerAuthentication", more = {}) =>
  object(
    kind,
    { secretTargetRef: parameters.map((parameter) => ({ parameter, name: "a", key: "b" })), ...more },
    annotations,
    "login",
  );
const BEARER = on("prometheus", { authModes: "bearer" }, SHARED);

test.each([
  [BEARER, login(["bearerToken"]), /unbound-credentials: .*if you trust https:\/\/prometheus.test, annotate/],
  [
    on("rabbitmq", { host: "amqp://robot:hunter2@mq.test:5672/a" }, SHARED),
    login(["username", "password"]),
    /if you trust mq.test:5672,/,
  ],
  [on("kafka", {}, SHARED), login(["username", "password"]), /kafka.test:9092.*every other server/],
  [
    on("aws-sqs-queue", {}, SHARED),
    login(["awsAccessKeyID", "awsSecretAccessKey"]),
    /if you trust https:\/\/sqs.eu-west-1/,
  ],
  [on("rabbitmq", {}, SHARED), login(["host"]), /doubtful-recipient: .*only to addresses that it names/],
  [on("rabbitmq", { host: "" }, SHARED), login(["host"]), undefined],
  [BEARER, login(["bearerToken"], { "upbeat.sh/allow-source": "prometheus.test" }), undefined],
  [on("prometheus", {}, SHARED), login(["ca"]), undefined],
])("%#: a shared secret is held to its addresses", async (user, shared, expected) => {
  const text = await said(user, shared);
  if (expected) expect(text).toMatch(expected);
  else expect(text).not.toMatch(/unbound|recipient/);
  expect(text).not.toContain("hunter2");
});

test("the cloud identity is named where it would not go", async () => {
  const signed = { identityOwner: "operator", awsRegion: "eu-west-1" };
  expect(await said(on("prometheus", signed))).toMatch(
    /doubtful-recipient: .*not to https:\/\/prometheus.test.*--allow-cloud-identity/,
  );
  expect(await said(on("aws-sqs-queue", signed))).toBe("");
  const azure = login(["host", "workloadIdentityResource"], {}, "TriggerAuthentication", {
    podIdentity: { provider: "azure-workload" },
  });
  const user = on("rabbitmq", { host: "" }, { authenticationRef: { name: "login" } });
  expect(await said(user, azure)).toMatch(/needs-edit: .*--allow-cloud-scope/);
});

test("text says a change once, those that need an edit first, and cuts only a note's list short", async () => {
  const objects = Array.from({ length: 25 }, (_, at) =>
    scaled({ initialCooldownPeriod: 60 }, { "autoscaling.keda.sh/paused": "off" }, `web-${at}`),
  );
  const lines = formatReport(await report(objects))
    .trim()
    .split("\n");
  expect(lines.filter((line) => /^\w+: /.test(line))).toEqual([
    expect.stringMatching(/^warning: .*\[needs-edit\]$/),
    expect.stringMatching(/^note: .*\[differs-from-keda\]$/),
  ]);
  expect(lines.filter((line) => line.includes("keda.sh/paused"))).toHaveLength(25);
  expect(lines).toContain("  and 5 more; -o json lists them all");
});
