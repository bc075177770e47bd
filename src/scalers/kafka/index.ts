import { setMaxListeners } from "node:events";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { spell, type HostPort } from "../../net/host-port.ts";
import { described, metricOf } from "../base/metric.ts";
import { parserOf, splitList } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { Settings, variablesOf } from "../settings.ts";
import type { Credentials, Scaler, Source, Surroundings } from "../types.ts";
import { Cluster, type LagQuery } from "./cluster.ts";
import { FIELDS, nameProblems, problemsOf, rangesIn, serversIn, type Config } from "./fields.ts";
import { LAG_RULES, measureLag, type Stalls } from "./lag.ts";
import { accessOf, LOGIN_PARAMETERS } from "./login.ts";

const PLACES = ["metadata", "environment"] as const;
const HIDDEN_RECORDS =
  "records wait in a partition without a commit, which scaleToZeroOnInvalidOffset counts as 0; commit an offset there, or remove the option";

/** The metric is named after the topic or the group, which may be known only once a variable is read. */
function isNamedLate({ topic, topicFromEnv, consumerGroup }: Config): boolean {
  return !topic && Boolean(topicFromEnv ?? !consumerGroup);
}

function metricNameOf({ topic, consumerGroup }: Config): string {
  return topic ? `kafka-${splitList(topic).join()}` : `kafka-${consumerGroup}-topics`;
}

function connect(written: Config, credentials: Credentials, { network }: Surroundings): Source {
  const settings = new Settings(written, credentials);
  const config = {
    ...written,
    bootstrapServers: settings.required(PLACES, "bootstrapServers"),
    consumerGroup: settings.required(PLACES, "consumerGroup"),
    topic: settings.optional(PLACES, "topic"),
  };
  const [problem] = nameProblems(config);
  if (problem) unusable(problem.message);

  const servers = serversIn(config.bootstrapServers) as HostPort[];
  const names = servers.map(spell).sort();
  const access = accessOf(config, credentials, network);
  const shared = network.connections.to({
    ...access,
    identity: ["kafka cluster", names, access.login],
    peer: "Kafka",
    open: () => Promise.resolve(new Cluster(servers, access, network.connections)),
    close: (cluster) => cluster.close(),
  });
  const query: LagQuery = {
    group: config.consumerGroup,
    topics: [...new Set(splitList(config.topic ?? ""))],
    ranges: (config.topic && rangesIn(config.partitionLimitation)) || [],
  };
  const metric = isNamedLate(written) ? metricOf(metricNameOf(config), config.lagThreshold) : undefined;
  let stalls: Stalls = new Map();

  return {
    key: digest(
      "kafka",
      shared.key,
      query,
      LAG_RULES.map((rule) => config[rule]),
      metric,
    ),
    origin: `kafka://${names[0]}`,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    retain: (signal) => shared.retain(signal),
    describe: metric && (() => Promise.resolve([metric])),
    async read(signal) {
      // Each broker and topic of the read listens to it.
      setMaxListeners(0, signal);
      // The read runs outside `use`, or one broker's failure would replace what all triggers know of the cluster.
      const cluster = await shared.use(signal, (known) => Promise.resolve(known));
      const { partitions, gap } = await cluster.read(query, signal);
      const lag = measureLag(partitions, config, stalls, performance.now());
      stalls = lag.stalls;
      const sample = { values: [lag.value], active: lag.active };
      if (!gap && !lag.hidesRecords) return lag.exact ? { ...sample, exact: true } : sample;
      const lowerBound = gap
        ? `some partitions were not read (${gap.message}); check the brokers`
        : HIDDEN_RECORDS;
      return { ...sample, caveat: "partial", lowerBound };
    },
  };
}

function scaler(type: string, kedaName: string): Scaler<Config> {
  return {
    type,
    kedaName,
    fields: FIELDS,
    parameters: ["bootstrapServers", "consumerGroup", "topic", ...LOGIN_PARAMETERS],
    parse: parserOf(FIELDS, (config, context) => problemsOf(config, context, type === "kafka")),
    describe: (config) =>
      isNamedLate(config)
        ? { kind: "remote" }
        : described(metricNameOf(config), config.lagThreshold, config.activationLagThreshold),
    variables: variablesOf,
    connect,
  };
}

export const kafka = scaler("kafka", "kafkaScaler");
export const apacheKafka = scaler("apache-kafka", "apacheKafkaScaler");
