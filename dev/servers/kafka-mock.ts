import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";

const SCRIPT = fileURLToPath(new URL("kafka-mock.py", import.meta.url));
export const KAFKA_PACKAGES = ["python-confluent-kafka"];
const BROKERS = 3;

/** A topic, a partition, and a count or an offset. */
export type PartitionAmount = [topic: string, partition: number, amount: number];

/**
 * librdkafka's mock cluster, with the brokers 0, 1 and 2. It speaks Kafka's protocol, but has no TLS, no SASL,
 * and no request for several groups or for all of a group's topics.
 */
export class KafkaMock extends StoreServer {
  /** As `bootstrapServers`. */
  servers = "";
  protected readonly name = "kafka-mock";
  readonly #tools: string;
  readonly #port: number;

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.#port = port;
  }

  static async start(): Promise<KafkaMock> {
    return new KafkaMock(await installTools(KAFKA_PACKAGES), await freePort()).start();
  }

  /** Calls `rd_kafka_mock_<name>` of rdkafka_mock.h on the cluster. */
  async mock(name: string, ...args: (string | number)[]): Promise<void> {
    await this.#call("mock", name, ...args);
  }

  /** Its partitions are led by the brokers in turn. */
  async createTopic(topic: string, partitions: number): Promise<void> {
    await this.mock("topic_create", topic, partitions, BROKERS);
    for (let at = 0; at < partitions; at++) await this.mock("partition_set_leader", topic, at, at % BROKERS);
  }

  async produce(...counts: PartitionAmount[]): Promise<void> {
    await this.#call("produce", counts);
  }

  async commit(group: string, ...offsets: PartitionAmount[]): Promise<void> {
    await this.#call("commit", group, offsets);
  }

  /** How many the brokers have had, from any client. */
  requests(): Promise<number> {
    return this.#call("requests");
  }

  protected command(): [string, ...string[]] {
    return [join(this.#tools, "python"), SCRIPT, LOOPBACK, `${this.#port}`, `${BROKERS}`];
  }

  protected async isReady(): Promise<boolean> {
    this.servers = await this.#call("servers");
    return true;
  }

  async #call<T>(...call: unknown[]): Promise<T> {
    const reply = await fetch(`http://${LOOPBACK}:${this.#port}`, {
      method: "POST",
      body: JSON.stringify(call),
    });
    const result: unknown = await reply.json();
    if (!reply.ok) throw new Error(`the Kafka mock failed: ${String(result)}`);
    return result as T;
  }
}
