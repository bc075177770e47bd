import { afterAll, expect, test } from "vitest";
import { KafkaMock } from "../../dev/servers/kafka-mock.ts";
import { eventually } from "../../dev/machine/wait.ts";
import { oneProcess, outcomeOf } from "../support/stores.ts";

const [LIST_OFFSETS, METADATA] = [2, 3];

const kafka = await KafkaMock.start();
afterAll(() => kafka.remove());
await kafka.createTopic("orders", 3);
await kafka.produce(["orders", 0, 20], ["orders", 1, 10], ["orders", 2, 5]);
await kafka.commit("billing", ["orders", 0, 8], ["orders", 1, 10], ["orders", 2, 1]);

const USUAL = { bootstrapServers: kafka.servers, consumerGroup: "billing", topic: "orders" };

test.each([
  ["newer", 7, 12],
  ["Kafka 1.0's", 2, 5],
])("lag is read with %s versions of the requests", async (_name, listOffsets, metadata) => {
  await kafka.mock("set_apiversion", LIST_OFFSETS, 0, listOffsets);
  await kafka.mock("set_apiversion", METADATA, 0, metadata);
  const connect = oneProcess();
  expect(await outcomeOf(connect("kafka", USUAL))).toBe(16);
  const fresh = { ...USUAL, consumerGroup: "new", offsetResetPolicy: "earliest", lagThreshold: "100" };
  expect(await outcomeOf(connect("apache-kafka", fresh))).toBe(35);
  expect(await outcomeOf(connect("kafka", { ...USUAL, topic: "typo" }))).toMatch(
    "UNKNOWN_TOPIC_OR_PARTITION",
  );
});

test("a broker that is down fails the read of its groups until its partitions have a new leader, or it is back", async () => {
  await kafka.mock("coordinator_set", "group", "billing", 0);
  const source = oneProcess()("kafka", USUAL);
  const heals = () => eventually(async () => expect(await outcomeOf(source)).toBe(16));
  await heals();
  await kafka.mock("broker_set_down", 0);
  expect(await outcomeOf(source)).toMatch(/^(connection|serverError)/);
  await kafka.mock("partition_set_leader", "orders", 0, 1);
  await kafka.mock("coordinator_set", "group", "billing", 2);
  await heals();

  for (const broker of [1, 2]) await kafka.mock("broker_set_down", broker);
  expect(await outcomeOf(source)).toMatch(/^connection/);
  for (const broker of [0, 1, 2]) await kafka.mock("broker_set_up", broker);
  await heals();
});

test("a broker that is not allowed is not dialled, although the cluster names it", async () => {
  const [first] = kafka.servers.split(",") as [string];
  const source = oneProcess({ allowedSources: [first] })("kafka", { ...USUAL, bootstrapServers: first });
  expect(await outcomeOf(source)).toMatch(/^forbidden: .* is not an allowed source/);
});
