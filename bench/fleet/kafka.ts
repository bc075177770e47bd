import pLimit from "p-limit";
import { KAFKA_PACKAGES, KafkaMock } from "../../dev/servers/kafka-mock.ts";
import { installTools } from "../../dev/machine/tools.ts";
import type { SourceKind } from "./source.ts";

const PARTITIONS = [0, 1, 2];

/** librdkafka's mock cluster of three brokers. Each app has a group, and a topic with a partition on each broker. */
export const kafka: SourceKind = {
  install: () => installTools(KAFKA_PACKAGES),
  async start({ cluster }) {
    const brokers = await KafkaMock.start();
    cluster.onStop(() => brokers.remove());
    const lags = new Map<string, number>();
    const inTurn = pLimit(1);
    return {
      ports: brokers.servers.split(",").map((server) => Number(server.split(":")[1])),
      trigger: ({ name }) => ({
        type: "kafka",
        metadata: {
          bootstrapServers: brokers.servers,
          consumerGroup: name,
          topic: name,
          allowIdleConsumers: "true",
        },
      }),
      setLoad: ({ name }, load) =>
        inTurn(async () => {
          if (!lags.has(name)) {
            await brokers.createTopic(name, PARTITIONS.length);
            await brokers.commit(name, ...PARTITIONS.map((at): [string, number, number] => [name, at, 0]));
          }
          await brokers.produce([name, 0, load - (lags.get(name) ?? 0)]);
          lags.set(name, load);
        }),
      requests: () => brokers.requests(),
    };
  },
};
