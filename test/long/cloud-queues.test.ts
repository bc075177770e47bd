import { afterAll, expect, test, vi } from "vitest";
import { Azurite } from "../../dev/servers/azurite.ts";
import { Moto, MOTO_REGION } from "../../dev/servers/moto.ts";
import { testNetwork } from "../support/http-source.ts";
import { fromSecret, resolverOf } from "../support/secret-stores.ts";
import { oneProcess, outcomeOf, sampleOf } from "../support/stores.ts";

const [moto, azurite] = await Promise.all([Moto.start(), Azurite.start()]);
afterAll(() => Promise.all([moto.remove(), azurite.remove()]));

const aws = (type: string, metadata: object) =>
  oneProcess()(
    type,
    { awsRegion: MOTO_REGION, awsEndpoint: moto.url, ...metadata },
    { parameters: { awsAccessKeyID: "ID", awsSecretAccessKey: "secret" } },
  );

test("SQS counts waiting, in-flight and delayed messages", async () => {
  const queueURL = await moto.send("orders", 7);
  await moto.send("orders", 3, { DelaySeconds: 900 });
  await moto.sqs("ReceiveMessage", { QueueUrl: queueURL, MaxNumberOfMessages: 2, VisibilityTimeout: 900 });
  const read = (metadata = {}) => outcomeOf(aws("aws-sqs-queue", { queueURL, ...metadata }));
  expect(await read()).toBe(7);
  expect(await read({ queueURL: "orders" })).toBe(7);
  expect(await read({ scaleOnInFlight: "false" })).toBe(5);
  expect(await read({ scaleOnDelayed: "true" })).toBe(10);
  expect(await read({ queueURL: `${queueURL}-typo` })).toMatch(
    /^rejected: .*(NonExistentQueue|QueueDoesNotExist)/,
  );
});

test("CloudWatch gives the newest point of the statistic, or a reported stand-in", async () => {
  const minutesAgo = (minutes: number) => new Date(Math.floor(Date.now() / 60_000 - minutes) * 60_000 + 1000);
  const [older, newer] = [minutesAgo(8), minutesAgo(3)];
  for (const [value, at] of [
    [90, older],
    [4, newer],
    [8, newer],
  ] as const)
    await moto.putPoint("mail", value, at);
  const metric = { namespace: "Shop", metricName: "Backlog", dimensionName: "Queue", dimensionValue: "mail" };
  const timing = {
    metricStatPeriod: "60",
    metricCollectionTime: "900",
    targetMetricValue: "5",
    minMetricValue: "1",
  };
  const read = (metadata = {}) => sampleOf(aws("aws-cloudwatch", { ...metric, ...timing, ...metadata }));
  expect(await read()).toEqual({ values: [6] });
  expect(await read({ metricStat: "Sum" })).toEqual({ values: [12] });
  expect(await read({ metricEndTimeOffset: "360" })).toEqual({ values: [90] });
  expect(await read({ dimensionValue: "typo" })).toEqual({ values: [1], caveat: "empty" });
});

test("an Azure queue is counted by key or by signature, whole or by what is visible", async () => {
  await azurite.send("orders", 9);
  await azurite.call("GET", "orders/messages?numofmessages=2&visibilitytimeout=900");
  const signed = `QueueEndpoint=${azurite.endpoint};SharedAccessSignature=${azurite.signature}`;
  const read = (connection: string, metadata = {}) =>
    outcomeOf(oneProcess()("azure-queue", { queueName: "orders", connection, ...metadata }));
  const visible = { queueLengthStrategy: "visibleonly" };
  for (const connection of [azurite.connection, signed]) {
    expect(await read(connection)).toBe(9);
    expect(await read(connection, visible)).toBe(7);
  }
  const peeking = oneProcess()("azure-queue", { queueName: "orders", connection: signed, ...visible });
  expect(await sampleOf(peeking)).toEqual({ values: [7], hidesHeldWork: true });
  await azurite.send("orders", 30);
  expect(await read(azurite.connection, visible)).toBe(39);
  expect(await read(azurite.connection, { queueName: "typo" })).toMatch(/^rejected: .*404: QueueNotFound/);
  expect(await read(azurite.connection.replace(azurite.key, "b2xk"))).toMatch(/^unauthorized/);
});

test("Kinesis counts open shards", async () => {
  await moto.call("kinesis", "Kinesis_20131202.CreateStream", { StreamName: "clicks", ShardCount: 5 });
  expect(await outcomeOf(aws("aws-kinesis-stream", { streamName: "clicks" }))).toBe(5);
  expect(await outcomeOf(aws("aws-kinesis-stream", { streamName: "clacks" }))).toMatch(
    /^rejected: .*ResourceNotFound/,
  );
});

test("Secrets Manager gives a whole secret, a key of one, or an earlier version", async () => {
  vi.stubEnv("AWS_ENDPOINT_URL_SECRETS_MANAGER", moto.url);
  await moto.call("secretsmanager", "secretsmanager.CreateSecret", { Name: "db", SecretString: "old" });
  await moto.call("secretsmanager", "secretsmanager.PutSecretValue", {
    SecretId: "db",
    SecretString: '{"password": "new"}',
  });
  const credentials = { accessKey: fromSecret("id"), accessSecretKey: fromSecret("key") };
  const place = { network: testNetwork(), login: { id: "ID", key: "secret" } };
  const read = async (...secrets: object[]) =>
    (await resolverOf({ awsSecretManager: { region: MOTO_REGION, credentials, secrets } }, place)).outcome();
  expect(
    await read(
      { parameter: "a", name: "db", secretKey: "password" },
      { parameter: "b", name: "db", versionStage: "AWSPREVIOUS" },
    ),
  ).toEqual({ a: "new", b: "old" });
  expect(await read({ parameter: "a", name: "gone" })).toMatch(/^credentials: .*ResourceNotFound/);
});
