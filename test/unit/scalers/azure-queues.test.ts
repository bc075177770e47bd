import { describe, expect, test } from "vitest";
import { azureQueue } from "../../../src/scalers/azure/queue.ts";
import { azureServiceBus } from "../../../src/scalers/azure/service-bus.ts";
import { busConnection, serviceBus } from "../../support/service-bus.ts";
import { oneProcess, outcomeOf, sampleOf } from "../../support/stores.ts";
import { parseTrigger, problemsOf, serve } from "../../support/triggers.ts";

// Connecting does no I/O, so the addresses that go with this identity are never called.
const identity = { podIdentity: { provider: "azure-workload" as const } };

describe("azure-servicebus", () => {
  const filler = Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`other${at}`, 1]));
  const COUNTS = {
    "mail-1": 1,
    ...filler,
    "mail-2": 0,
    "mail-2-old": 50,
    "team/orders": 7,
    fresh: undefined,
    "events/Subscriptions/audit": 3,
    "events/Subscriptions/archive": 9,
  };
  const trigger = async (metadata: Record<string, string>, key?: string) =>
    oneProcess()("azure-servicebus", metadata, {
      parameters: { connection: busConnection(await serve(serviceBus(COUNTS)), key) },
    });
  const useRegex = "true";

  test.each<[Record<string, string>, number | RegExp]>([
    [{ queueName: "team/orders" }, 7],
    [{ topicName: "events", subscriptionName: "audit" }, 3],
    [{ topicName: "events", subscriptionName: "a.*", useRegex, operation: "max" }, 9],
    [{ queueName: String.raw`mail-\d`, useRegex, operation: "avg" }, 0.5],
    [{ queueName: "other.*", useRegex }, 150],
    [{ queueName: "typo" }, /does not exist/],
    [{ queueName: "fresh" }, /no count in ActiveMessageCount/],
    [{ queueName: "fresh|mail-1", useRegex }, /no count in ActiveMessageCount/],
    [{ queueName: "typo.*", useRegex, ignoreNullValues: "false" }, /^empty: the pattern matches nothing/],
    [{ queueName: "(", useRegex }, /not valid RE2/],
    [{ queueName: ".{1000}", useRegex }, /repeats too much/],
  ])("%j gives %s", async (metadata, outcome) => {
    expect(await outcomeOf(await trigger(metadata))).toEqual(
      typeof outcome === "number" ? outcome : expect.stringMatching(outcome),
    );
  });

  test("no match is a reported 0, and a wrong key is refused", async () => {
    expect(await sampleOf(await trigger({ queueName: "(.*)*(.*)*x!", useRegex }))).toEqual({
      values: [0],
      caveat: "empty",
    });
    expect(await outcomeOf(await trigger({ queueName: "mail-1" }, "wrong"))).toMatch(
      /^unauthorized: .*Manage right$/,
    );
  });

  test("a list that never ends is cut off", async () => {
    const origin = await serve((_, response) => response.end(`<feed>${"<entry/>".repeat(100)}</feed>`));
    const source = oneProcess()(
      "azure-servicebus",
      { queueName: "a", useRegex },
      { parameters: { connection: busConnection(origin) } },
    );
    expect(await outcomeOf(source)).toMatch("more entities");
  });

  test.each([
    ["AzureCloud", "windows.net"],
    ["AzureUSGovernment", "usgovcloudapi.net"],
  ])("the cloud %s is known", (cloud, domain) => {
    const metadata = { queueName: "orders", cloud };
    const connect = oneProcess({ identityRecipients: [`*.${domain}`] });
    const origins = [
      connect("azure-servicebus", { ...metadata, namespace: "shop" }, identity).origin,
      connect("azure-queue", { ...metadata, accountName: "shop" }, identity).origin,
    ];
    expect(origins).toEqual([`https://shop.servicebus.${domain}`, `https://shop.queue.core.${domain}`]);
  });

  test("upbeat's identity goes only to a namespace that an administrator names", () => {
    const metadata = { queueName: "orders", namespace: "shop", cloud: "azurechinacloud" };
    const host = "shop.servicebus.chinacloudapi.cn";
    expect(() => oneProcess()("azure-servicebus", metadata, identity)).toThrow(
      "an administrator can allow it",
    );
    expect(oneProcess({ identityRecipients: [host] })("azure-servicebus", metadata, identity).origin).toBe(
      `https://${host}`,
    );
  });

  test.each([
    [{ queueName: "team/orders" }, "azure-servicebus-team-orders"],
    [{ topicName: "events", subscriptionName: "audit" }, "azure-servicebus-events"],
    [{ topicName: "events", subscriptionName: "a.*", useRegex }, "azure-servicebus-topic-regex"],
  ])("%j is named %s", (metadata, name) => {
    expect(azureServiceBus.describe(parseTrigger(azureServiceBus, metadata).config!)).toMatchObject({
      metric: { name },
    });
  });

  test.each([{}, { topicName: "events" }, { queueName: "a", subscriptionName: "b" }])(
    "%j names no entity",
    (metadata) => {
      expect(problemsOf(azureServiceBus, metadata as Record<string, string>)).toMatch(
        /^error: (queue|subscription)Name/,
      );
    },
  );

  test.each(["(?i)[B-\u{1e942}]", String.raw`(?i)[B-\x{1e942}]`])(
    "the pattern %s is refused unread",
    (queueName) => {
      expect(problemsOf(azureServiceBus, { queueName, useRegex: "true" })).toMatch(
        /^error: queueName.* ASCII/,
      );
    },
  );
});

describe("azure-queue", () => {
  const queueName = "orders";

  test("a reply without a count is no empty queue, and a signature is in no message", async () => {
    let status = 200;
    const origin = await serve((_, response) =>
      response.writeHead(status, { "x-ms-error-code": "AuthenticationFailed" }).end(),
    );
    const connection = `QueueEndpoint=${origin};SharedAccessSignature=sv=1&sig=secret`;
    const read = (metadata = {}) =>
      outcomeOf(oneProcess()("azure-queue", { queueName, connection, ...metadata }));
    expect(await read()).toMatch(/^badReply: the reply has no count/);
    expect(await read({ queueLengthStrategy: "visibleonly" })).toMatch(/^badReply/);
    status = 403;
    expect(await read()).toMatch(
      /^unauthorized: http:\/\/127.0.0.1:\d+ answered 403: AuthenticationFailed; [a-z ,']+$/,
    );
  });

  test("the host follows from the connection string, or from the account and the cloud", () => {
    const origin = (metadata: object, setting: object = identity) =>
      oneProcess()("azure-queue", { queueName, ...metadata }, setting).origin;
    expect(origin({ connection: "AccountName=shop;AccountKey=a2V5" }, {})).toBe(
      "https://shop.queue.core.windows.net",
    );
    expect(origin({ accountName: "shop", cloud: "AzureUSGovernmentCloud" })).toBe(
      "https://shop.queue.core.usgovcloudapi.net",
    );
    expect(() => origin({ accountName: "shop", cloud: "Private", endpointSuffix: "example.test" })).toThrow(
      "identity goes only to",
    );
    expect(() => origin({ accountName: "example.test/" })).toThrow("no host name");
    expect(() => origin({ accountName: "shop" }, { podIdentity: { provider: "aws" } })).toThrow(
      "use azure-workload",
    );
    expect(() => origin({ connection: "secret" }, {})).toThrow(
      /^the connection string is not Name=value pairs between semicolons; copy it again$/,
    );
  });

  test("visibleonly draws a warning where the workload can reach zero", () => {
    const metadata = { queueName, queueLengthStrategy: "visibleonly" };
    expect(problemsOf(azureQueue, metadata, { reachesZero: true })).toMatch(
      /^warning: .*hides work in progress/,
    );
    expect(problemsOf(azureQueue, metadata)).toBe("");
  });
});
