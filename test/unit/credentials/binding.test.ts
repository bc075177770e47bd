import fc from "fast-check";
import { expect, test } from "vitest";
import { entra, googleKey, googleTokens } from "../../../dev/servers/vendors/clouds.ts";
import { boundAddresses } from "../../../src/credentials/binding.ts";
import { namedAddresses } from "../../../src/credentials/named-addresses.ts";
import { parseRule } from "../../../src/net/rules.ts";
import { SCALERS } from "../../../src/scalers/index.ts";
import { failureOf, listen } from "../../support/http-source.ts";
import { readOnce } from "../../support/triggers.ts";
import { withVendors } from "../../support/vendors.ts";

test.each([
  [{ host: "amqps://user:p@ss@rabbit.shop:5671/vhost" }, ["rabbit.shop:5671"]],
  [{ host: "https://rabbit.shop/api", password: "other.test" }, ["https://rabbit.shop"]],
  [{ host: "db.shop", port: "5432" }, ["db.shop:5432"]],
  [{ hosts: "a.test, b.test", ports: "1,2" }, ["a.test:1", "b.test:2"]],
  [{ addresses: "a.test:1,[::1]:2" }, ["a.test:1", "[::1]:2"]],
  [{ addresses: "https://a.test:9200, https://b.test" }, ["https://a.test:9200", "https://b.test"]],
  [{ connection: "postgresql://u:p@a.test:5432,b.test/db" }, ["a.test:5432", "b.test"]],
  [{ connection: "user=u host = 'a.test,b.test' port=5433" }, ["a.test:5433", "b.test:5433"]],
  [{ connectionString: "u:p@tcp(db.shop:3306)/shop?tls=true" }, ["db.shop:3306"]],
  [{ connectionString: "mongodb+srv://u:p@shop.ab1.mongodb.net/db" }, ["*.ab1.mongodb.net"]],
  [
    { connection: "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKey=k" },
    ["shop.servicebus.windows.net"],
  ],
  [
    { connection: "AccountName=shop;AccountKey=k" },
    ["shop.Queue.core.windows.net", "shop.Blob.core.windows.net"],
  ],
  [{ connection: "QueueEndpoint=http://127.0.0.1:10001/dev;AccountKey=k" }, ["http://127.0.0.1:10001"]],
  [{ datadogSite: "datadoghq.eu" }, ["https://api.datadoghq.eu"]],
  [{ cloudID: `shop:${btoa("es.io:443$abc$kibana")}` }, ["https://abc.es.io:443"]],
  [{ bearerToken: "https://a.test", username: "a.test" }, []],
])("%j names %j", (parameters, rules) => {
  expect(namedAddresses(parameters)).toEqual(rules);
});

test("whatever a parameter holds, it names only valid rules", () => {
  const text = fc.array(
    fc.constantFrom(..."a.b : / @ , ; = ( ) 5 host tcp https:// Endpoint".split(" "), " "),
  );
  fc.assert(
    fc.property(fc.constantFrom("host", "addresses", "connection", "cloudID"), text, (name, parts) =>
      namedAddresses({ [name]: parts.join("") }).every((rule) => parseRule(rule)),
    ),
    { seed: 1 },
  );
});

test("a secret goes where the administrator's annotation and parameters say, and otherwise nowhere", () => {
  const parameters = { host: "db.shop", password: "p" };
  expect(boundAddresses(undefined, ["host", "password"], parameters)).toEqual(["db.shop"]);
  expect(boundAddresses("*.test", ["host", "password"], parameters)).toEqual(["*.test", "db.shop"]);
  // Here the host is a variable of the workload.
  expect(boundAddresses(undefined, ["password"], parameters)).toEqual([]);
});

test("an object with no secret of the administrator's is bound only by an annotation", () => {
  expect(boundAddresses(undefined, ["ca", "awsRoleArn"], { ca: "pem", password: "own" })).toBeUndefined();
  expect(boundAddresses("a.test", [], {})).toEqual(["a.test"]);
});

test.each(["oauthTokenURI", "oauthTokenEndpointUri"])("a workload's variable cannot be the %s", (name) => {
  const parameters = { [name]: "https://tenant.test", clientSecret: "s" };
  expect(() => boundAddresses("a.test", ["clientSecret"], parameters)).toThrow(`${name} comes from env`);
  expect(boundAddresses("a.test", ["clientSecret", name], parameters)).toEqual(["a.test"]);
});

const GOOGLE = { GoogleApplicationCredentials: googleKey() };
const AWS = { awsRegion: "eu-west-1" };
const LOGIN = { username: "u", password: "p", awsAccessKeyID: "ID", awsSecretAccessKey: "s" };
type Case = [metadata: Record<string, string>, parameters?: Record<string, string>];

function casesAt(address: string): Record<string, Case> {
  const [url, [host = "", port = ""]] = [`http://${address}`, address.split(":")];
  const kafka: Case = [{ bootstrapServers: address, consumerGroup: "g", topic: "t" }];
  const redis = (more: object): Case => [{ address, sentinelMaster: "m", ...more }];
  const [list, stream] = [redis({ listName: "l" }), redis({ stream: "s" })];
  return {
    prometheus: [{ ...AWS, serverAddress: url, query: "up", threshold: "1" }],
    loki: [{ serverAddress: url, query: "up", threshold: "1" }],
    "metrics-api": [{ url, valueLocation: "a", targetValue: "1" }],
    external: [{ scalerAddress: address }],
    "external-push": [{ scalerAddress: address }],
    kafka,
    "apache-kafka": kafka,
    rabbitmq: [{ host: `amqp://${address}`, queueName: "q", mode: "QueueLength", value: "1" }],
    "aws-sqs-queue": [{ ...AWS, awsEndpoint: url, queueURL: "q" }],
    "aws-cloudwatch": [
      { ...AWS, awsEndpoint: url, expression: "e", targetMetricValue: "1", minMetricValue: "0" },
    ],
    "azure-servicebus": [
      { queueName: "q" },
      { connection: `Endpoint=sb://${address};SharedAccessKeyName=n;SharedAccessKey=k` },
    ],
    "azure-queue": [{ queueName: "q" }, { connection: `QueueEndpoint=${url};AccountName=n;AccountKey=k` }],
    ...Object.fromEntries(
      ["redis", "redis-cluster", "redis-sentinel"].flatMap((type) => [
        [type, list],
        [`${type}-streams`, stream],
      ]),
    ),
    postgresql: [
      { host, port, userName: "u", dbName: "d", sslmode: "disable", query: "q", targetQueryValue: "1" },
    ],
    mysql: [{ host, port, dbName: "d", query: "SELECT 1", queryValue: "1" }],
    "nats-jetstream": [{ natsServerMonitoringEndpoint: address, account: "a", stream: "s", consumer: "c" }],
    "github-runner": [{ owner: "o", runnerScope: "org" }, { personalAccessToken: "t" }],
    "azure-pipelines": [{ organizationURL: url, poolID: "1" }, { personalAccessToken: "t" }],
    "selenium-grid": [{ url }],
    "gcp-pubsub": [{ subscriptionName: "orders" }, GOOGLE],
    "gcp-stackdriver": [{ projectId: "p", filter: "f" }, GOOGLE],
    "azure-eventhub": [
      {},
      {
        connection: `Endpoint=sb://${address};SharedAccessSignature=s;EntityPath=h`,
        storageConnection: `BlobEndpoint=${url};SharedAccessSignature=s`,
      },
    ],
    "azure-log-analytics": [
      { workspaceId: "w", query: "q", threshold: "1", cloud: "Private", logAnalyticsResourceURL: url },
      { tenantId: "tenant", clientId: "client", clientSecret: "secret" },
    ],
    "aws-kinesis-stream": [{ ...AWS, awsEndpoint: url, streamName: "s" }],
    datadog: [
      { query: "a{*}", queryValue: "1" },
      { apiKey: "k", appKey: "k" },
    ],
    "new-relic": [{ account: "1", nrql: "q", threshold: "1" }, { queryKey: "k" }],
    elasticsearch: [{ addresses: url, index: "i", query: "{}", valueLocation: "v", targetValue: "1" }],
    mongodb: [{ host, port, dbName: "d", collection: "c", query: "{}", queryValue: "1" }],
    temporal: [{ endpoint: address, taskQueue: "q" }],
    "solace-event-queue": [
      { solaceSempBaseURL: url, messageVpn: "v", queueName: "q", messageCountTarget: "1" },
    ],
  };
}

const CALLS_NO_SOURCE = ["cron", "cpu", "memory", "kubernetes-workload"];

// A new type fails here until it has a case.
test.each(SCALERS.map(({ type }) => type).filter((type) => !CALLS_NO_SOURCE.includes(type)))(
  "a %s trigger opens no connection outside the addresses of its credentials",
  async (type) => {
    const server = await listen();
    const { connect } = await withVendors([entra, googleTokens]);
    const [metadata, parameters] = casesAt(`127.0.0.1:${server.port}`)[type]!;
    const setting = { parameters: { ...LOGIN, ...parameters }, allowedSources: [] };
    const failure = await failureOf(() => readOnce(connect(type, metadata, setting)));
    expect([failure.kind, failure.message]).toEqual([
      "forbidden",
      expect.stringContaining("upbeat.sh/allow-source"),
    ]);
    expect(server.sockets.opened).toBe(0);
  },
  30_000,
);
