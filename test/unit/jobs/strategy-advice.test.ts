import { expect, test } from "vitest";
import { planStrategy } from "../../../src/spec/job-strategy.ts";
import type { Problem } from "../../../src/model/problem.ts";
import { scaledJob } from "./scaled-job.ts";

function advice(strategy: string | undefined, ...triggers: object[]) {
  const problems: Problem[] = [];
  planStrategy({ scalingStrategy: { strategy }, triggers } as never, problems);
  return /set (accurate|default)/.exec(problems[0]?.message ?? "")?.[1];
}

test.each([
  ["redis", {}, "accurate"],
  ["redis-sentinel", {}, "accurate"],
  ["redis-cluster-streams", { lagCount: "5" }, "default"],
  ["rabbitmq", { host: "amqps://mq.test/" }, "accurate"],
  ["rabbitmq", { hostFromEnv: "MQ", protocol: "amqp" }, "accurate"],
  ["rabbitmq", { host: "http://mq.test/", protocol: "auto" }, "default"],
  ["rabbitmq", { hostFromEnv: "MQ", excludeUnacknowledged: "True" }, "accurate"],
  ["rabbitmq", { host: "http://mq.test/", mode: "MessageRate" }, undefined],
  ["rabbitmq", { hostFromEnv: "MQ" }, undefined],
  ["aws-sqs-queue", {}, "default"],
  ["aws-sqs-queue", { scaleOnInFlight: "FALSE" }, "accurate"],
  ["azure-queue", {}, "default"],
  ["azure-queue", { queueLengthStrategy: "visibleonly" }, "accurate"],
  ["azure-servicebus", {}, "default"],
  ["kafka", {}, "default"],
  ["nats-jetstream", {}, "default"],
  ["prometheus", { scaleOnInFlight: "false" }, undefined],
])("%s with %j suits the strategy %s", (type, metadata, suits) => {
  const strategies = [undefined, "default", "accurate", "eager"];
  const [ifUnset, ifEager] = [
    suits === "accurate" ? suits : undefined,
    suits === "default" ? suits : undefined,
  ];
  expect(strategies.map((name) => advice(name, { type, metadata }))).toEqual([
    ifUnset,
    undefined,
    ifEager,
    ifEager,
  ]);
});

test("several triggers draw advice only if they agree", () => {
  expect(advice(undefined, { type: "redis" }, { type: "redis" }, { type: "cron" })).toBe("accurate");
  expect(advice(undefined, { type: "redis" }, { type: "kafka" })).toBeUndefined();
});

test("a ScaledJob on AMQP hears of its strategy, and nothing of being scaled to zero", () => {
  const metadata = { host: "amqp://mq.test/", queueName: "work", mode: "QueueLength", value: "1" };
  const { warning } = scaledJob({ triggers: [{ type: "rabbitmq", metadata }] });
  expect(warning).toMatch("set accurate");
  expect(warning).not.toMatch("zero");
});
