import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { afterAll, expect } from "vitest";
import { Azurite } from "../../dev/servers/azurite.ts";
import { KafkaMock } from "../../dev/servers/kafka-mock.ts";
import { Moto, MOTO_REGION } from "../../dev/servers/moto.ts";
import { listen } from "../../dev/machine/ports.ts";
import { RabbitMq } from "../../dev/servers/rabbitmq.ts";
import { eventually } from "../../dev/machine/wait.ts";
import type { TestNamespace } from "../support/namespace.ts";
import { busConnection, serviceBus } from "../support/service-bus.ts";
import { scaledObject, stage } from "../support/stage.ts";

const servers = await Promise.all([RabbitMq.start(), KafkaMock.start(), Moto.start(), Azurite.start()]);
const [rabbit, kafka, moto, azurite] = servers;
const busCounts = { orders: 0 };
const bus = createServer(serviceBus(busCounts));
const busOrigin = `http://127.0.0.1:${await listen(bus)}`;
afterAll(() => Promise.all([...servers.map((server) => server.remove()), bus.close()]));

const { test, cluster, upbeat } = await stage();

const AWS = { awsRegion: MOTO_REGION, awsEndpoint: moto.url };
const AWS_KEYS = { awsAccessKeyID: "ID", awsSecretAccessKey: "aws-secret" };
const SPEC = { minReplicaCount: 0, cooldownPeriod: 1 };

/** An empty queue whose trigger wants a replica for each 5 messages. */
interface Queue {
  type: string;
  metadata: Record<string, string>;
  parameters?: Record<string, string>;
  metric: string;
  fill(count: number): unknown;
  drain(count: number): unknown;
}

async function kafkaQueue(type: string): Promise<Queue> {
  await kafka.createTopic(type, 3);
  await kafka.commit(type, [type, 0, 0], [type, 1, 0], [type, 2, 0]);
  return {
    type,
    metadata: { bootstrapServers: kafka.servers, consumerGroup: type, topic: type, lagThreshold: "5" },
    metric: `s0-kafka-${type}`,
    fill: (count) => kafka.produce([type, 1, count]),
    drain: (count) => kafka.commit(type, [type, 1, count]),
  };
}

async function rabbitQueue(scheme: "amqp" | "http"): Promise<Queue> {
  await rabbit.publish(scheme, 0);
  return {
    type: "rabbitmq",
    metadata: { queueName: scheme, mode: "QueueLength", value: "5" },
    parameters: { host: rabbit.url(scheme) },
    metric: `s0-rabbitmq-${scheme}`,
    fill: (count) => rabbit.publish(scheme, count),
    drain: () => rabbit.api("DELETE", `queues/%2F/${scheme}/contents`),
  };
}

const QUEUES: Record<string, () => Promise<Queue>> = {
  kafka: () => kafkaQueue("kafka"),
  "apache-kafka": () => kafkaQueue("apache-kafka"),
  "rabbitmq over AMQP": () => rabbitQueue("amqp"),
  "rabbitmq over HTTP": () => rabbitQueue("http"),
  async "aws-sqs-queue"() {
    const queueURL = await moto.send("orders", 0);
    return {
      type: "aws-sqs-queue",
      metadata: { ...AWS, queueURL },
      parameters: AWS_KEYS,
      metric: "s0-aws-sqs-orders",
      fill: (count) => moto.send("orders", count),
      drain: () => moto.sqs("PurgeQueue", { QueueUrl: queueURL }),
    };
  },
  async "aws-cloudwatch"() {
    const put = (value: number, minutesAgo: number) =>
      moto.putPoint("mail", value, new Date(Date.now() - minutesAgo * 60_000));
    await put(0, 9);
    const metric = {
      namespace: "Shop",
      metricName: "Backlog",
      dimensionName: "Queue",
      dimensionValue: "mail",
    };
    const timing = { metricStatPeriod: "60", metricCollectionTime: "1200" };
    return {
      type: "aws-cloudwatch",
      metadata: { ...AWS, ...metric, ...timing, targetMetricValue: "5", minMetricValue: "0" },
      parameters: AWS_KEYS,
      metric: "s0-aws-cloudwatch",
      fill: (count) => put(count, 6),
      drain: () => put(0, 3),
    };
  },
  async "azure-queue"() {
    await azurite.send("orders", 0);
    return {
      type: "azure-queue",
      metadata: { queueName: "orders" },
      parameters: { connection: azurite.connection },
      metric: "s0-azure-queue-orders",
      fill: (count) => azurite.send("orders", count),
      drain: () => azurite.call("DELETE", "orders/messages"),
    };
  },
  "azure-servicebus": async () => ({
    type: "azure-servicebus",
    metadata: { queueName: "orders" },
    parameters: { connection: busConnection(busOrigin) },
    metric: "s0-azure-servicebus-orders",
    fill: (count) => (busCounts.orders = count),
    drain: () => (busCounts.orders = 0),
  }),
};

async function app(
  ns: TestNamespace,
  replicas: number,
  { type, metadata, parameters }: Omit<Queue, "metric" | "fill" | "drain">,
  name = "worker",
) {
  const authentication = parameters && (await ns.credentials(name, parameters));
  await ns.app(name, { replicas, spec: { ...SPEC, triggers: [{ type, metadata, ...authentication }] } });
}

for (const [name, make] of Object.entries(QUEUES)) {
  test.concurrent(`${name} scales a workload from zero and back, and is explained`, async ({ ns }) => {
    const queue = await make();
    await app(ns, 0, queue);
    await ns.serves("worker", 0, { metric: queue.metric });
    expect(await ns.replicas("worker")).toBe(0);
    await queue.fill(14);
    await ns.scalesTo("worker", 3);
    const { stdout } = await upbeat.cli(["explain", "worker", "-n", ns.name]);
    expect(stdout).toContain(queue.type);
    expect(stdout).toMatch(/\b14\b/);
    expect(stdout).not.toMatch(/guest|secret/);
    await queue.drain(14);
    await ns.scalesTo("worker", 0);
  });
}

test.concurrent(
  "a queue from which nothing is delivered wakes its workload, and does not shrink it",
  async ({ ns }) => {
    await rabbit.publish("stalled", 4);
    // The management API's counts lag behind, and until then it reports an empty queue.
    await eventually(async () =>
      expect(await rabbit.api("GET", "queues/%2F/stalled")).toMatchObject({ messages: 4 }),
    );
    const metadata = { host: rabbit.url("http"), queueName: "stalled", mode: "DeliverGetRate", value: "5" };
    await app(ns, 0, { type: "rabbitmq", metadata }, "asleep");
    await app(ns, 6, { type: "rabbitmq", metadata }, "stuck");
    await ns.scalesTo("asleep", 1);
    await ns.hpa("stuck");
    await ns.staysAt("stuck", 6, { seconds: 8 });
    await rabbit.api("DELETE", "queues/%2F/stalled/contents");
    await ns.scalesTo("stuck", 0);
  },
);

test.concurrent(
  "a password that is rotated in its Secret is taken up, and is never shown",
  async ({ ns }) => {
    const setPassword = (password: string) =>
      rabbit.api("PUT", "users/team", { password, tags: "management" });
    await setPassword("first-secret");
    await rabbit.api("PUT", "permissions/%2F/team", { configure: ".*", write: ".*", read: ".*" });
    await rabbit.publish("rotated", 9);
    const metadata = { queueName: "rotated", queueLength: "5" };
    await app(ns, 0, {
      type: "rabbitmq",
      metadata,
      parameters: { host: rabbit.url("http", "team:first-secret") },
    });
    await ns.scalesTo("worker", 2);
    await setPassword("second-secret");
    await ns.serves("worker", undefined, { metric: "s0-rabbitmq-rotated" });
    await ns.event("worker", "KEDAScalerFailed");
    await cluster.api("PATCH", ns.path("v1", "secrets", "worker"), {
      stringData: { host: rabbit.url("http", "team:second-secret") },
    });
    await ns.serves("worker", 9, { metric: "s0-rabbitmq-rotated" });
    const shown = JSON.stringify([
      await ns.events("worker"),
      await ns.object("worker"),
      await ns.hpa("worker"),
    ]);
    expect(shown + readFileSync(upbeat.replicas[0]!.program.log, "utf8")).not.toMatch(
      /(first|second)-secret/,
    );
  },
);

test.concurrent("a topic from the target's variable names the HPA's metric", async ({ ns }) => {
  const { metadata, fill } = await kafkaQueue("named");
  await app(ns, 0, { type: "kafka", metadata: { ...metadata, topic: "", topicFromEnv: "TOPIC" } });
  const containers = [{ name: "app", image: "app", env: [{ name: "TOPIC", value: "named" }] }];
  await cluster.api("PATCH", ns.deploymentPath("worker"), { spec: { template: { spec: { containers } } } });
  await fill(9);
  await ns.scalesTo("worker", 2);
  await ns.serves("worker", 9, { metric: "s0-kafka-named" });
});

test.concurrent("check --query reads the triggers that need no Secret, and ends", async () => {
  const { metadata, fill } = await kafkaQueue("checked");
  await Promise.all([fill(2), rabbit.publish("checked", 3), azurite.send("checked", 4)]);
  const triggers = [
    { type: "kafka", metadata },
    { type: "rabbitmq", metadata: { host: rabbit.url("amqp"), queueName: "checked" } },
    { type: "azure-queue", metadata: { connection: azurite.connection, queueName: "checked" } },
  ];
  writeFileSync(cluster.file("queues.json"), JSON.stringify(scaledObject("worker", { triggers })));
  const { stdout } = await upbeat.cli(["check", "--query", "-o", "json", cluster.file("queues.json")]);
  expect(JSON.parse(stdout).values).toMatchObject([{ value: 2 }, { value: 3 }, { value: 4 }]);
});
