import type { Problem } from "../../model/problem.ts";
import { parseHostPort, type HostPort } from "../../net/host-port.ts";
import { AWS_IDENTITY_FIELDS } from "../aws/service.ts";
import { flag, problemAt, splitList, type ConfigOf, type Fields } from "../fields.ts";
import { fromEnv } from "../settings.ts";
import type { ParseContext } from "../types.ts";

export const MAX_BOOTSTRAP_SERVERS = 100;
export const MAX_TOPICS = 500;
export const MAX_GROUP_LENGTH = 1000;
/** How long a commit must stand still to count as stuck: Kafka's usual `max.poll.interval.ms`. */
export const STALL_MS = 300_000;

export const KERBEROS =
  "is gssapi, but upbeat does not have Kerberos; use SCRAM, OAuth or a client certificate";

/** Of both types, each of which takes what only the other does in KEDA. */
export const FIELDS = {
  bootstrapServers: { kind: "string", description: "Brokers as host:port, between commas. Required." },
  bootstrapServersFromEnv: fromEnv("bootstrapServers"),
  consumerGroup: { kind: "string", description: "The group whose lag is measured. Required." },
  consumerGroupFromEnv: fromEnv("consumerGroup"),
  topic: {
    kind: "string",
    description: "Topics between commas; if absent, those on which the group has commits.",
  },
  topicFromEnv: fromEnv("topic"),
  lagThreshold: { kind: "integer", default: "10", description: "Records of lag per replica." },
  activationLagThreshold: { kind: "integer", default: "0", description: "The trigger is active above this." },
  offsetResetPolicy: {
    kind: "string",
    oneOf: ["latest", "earliest"],
    default: "latest",
    description: "A partition without a commit counts 1, or all its records.",
  },
  partitionLimitation: {
    kind: "string",
    description: "The topic's partitions to measure, such as 1,2,10-20.",
  },
  allowIdleConsumers: flag("Allow more replicas than partitions."),
  excludePersistentLag: flag(
    `Leave out a partition whose commit has been stuck for ${STALL_MS / 60_000} minutes.`,
  ),
  scaleToZeroOnInvalidOffset: flag("A partition without a commit counts 0."),
  limitToPartitionsWithLag: flag("Allow no more replicas than partitions that lag."),
  ensureEvenDistributionOfPartitions: flag("Ask for a count that divides the number of partitions."),
  version: { kind: "string", description: "Has no effect: each broker is asked what it speaks." },
  tls: { kind: "string", oneOf: ["enable", "disable"], description: "Off if absent. Also a parameter." },
  unsafeSsl: flag("Accept any server certificate."),
  sasl: {
    kind: "string",
    oneOf: ["none", "plaintext", "scram_sha256", "scram_sha512", "oauthbearer", "aws_msk_iam", "gssapi"],
    description: "none if absent; gssapi is refused. Also a parameter.",
  },
  saslTokenProvider: {
    kind: "string",
    oneOf: ["bearer", "aws_msk_iam"],
    description: "Where oauthbearer gets its token; bearer if absent. Also a parameter.",
  },
  ...AWS_IDENTITY_FIELDS,
} as const satisfies Fields;

export type Config = ConfigOf<typeof FIELDS>;

export function serversIn(text: string): HostPort[] | undefined {
  const servers = splitList(text).map((server) => parseHostPort(server) ?? parseHostPort(`${server}:9092`));
  const usable = servers.length > 0 && servers.length <= MAX_BOOTSTRAP_SERVERS;
  return usable && servers.every((server) => server !== undefined) ? servers : undefined;
}

/** Each range has its first and last partition. */
export function rangesIn(text = ""): [number, number][] | undefined {
  const ranges = splitList(text).map((item) => /^(\d{1,9})(?: *- *(\d{1,9}))?$/.exec(item));
  if (!ranges.every((range) => range !== null)) return undefined;
  return ranges.map(([, first, last = first]) => [Number(first), Number(last)]);
}

type Names = Pick<Config, "bootstrapServers" | "consumerGroup" | "topic">;

/** These may come from variables, so they are checked again once those are read. */
export function nameProblems({ bootstrapServers, consumerGroup = "", topic = "" }: Names): Problem[] {
  const problems: Problem[] = [];
  const refuse = (key: string, message: string): number => problems.push(problemAt("error", key, message));
  if (bootstrapServers !== undefined && !serversIn(bootstrapServers)) {
    refuse(
      "bootstrapServers",
      `must be up to ${MAX_BOOTSTRAP_SERVERS} addresses such as kafka:9092, with no scheme`,
    );
  }
  if (consumerGroup.length > MAX_GROUP_LENGTH)
    refuse("consumerGroup", `is over ${MAX_GROUP_LENGTH} characters long`);
  const topics = splitList(topic);
  if (topics.length > MAX_TOPICS || !topics.every((name) => /^[\w.-]{1,249}$/.test(name))) {
    refuse("topic", `must be up to ${MAX_TOPICS} names of letters, digits, dots, dashes and underscores`);
  }
  return problems;
}

/** KEDA's `apache-kafka` puts no conditions on even distribution, so they are only for `kafka`. */
export function problemsOf(config: Config, context: ParseContext, isStrict: boolean): Problem[] {
  const problems = nameProblems(config);
  const refuse = (key: string, message: string): number => problems.push(problemAt("error", key, message));
  for (const key of ["bootstrapServers", "consumerGroup"] as const) {
    if (!config[key] && !config[`${key}FromEnv`]) refuse(key, `is required; add it, or ${key}FromEnv`);
  }
  if (config.lagThreshold < 1) refuse("lagThreshold", "must be 1 or more");
  if (config.activationLagThreshold < 0) refuse("activationLagThreshold", "must be 0 or more");
  if (!rangesIn(config.partitionLimitation))
    refuse("partitionLimitation", "must be numbers and ranges, such as 1,2,10-20");

  const hasTopic = Boolean(config.topic ?? config.topicFromEnv);
  const even = isStrict && config.ensureEvenDistributionOfPartitions;
  if (even && !hasTopic) refuse("ensureEvenDistributionOfPartitions", "needs a topic; add one");
  if (config.limitToPartitionsWithLag) {
    if (!hasTopic) refuse("limitToPartitionsWithLag", "needs a topic; add one");
    const other = config.allowIdleConsumers
      ? "allowIdleConsumers"
      : even && "ensureEvenDistributionOfPartitions";
    if (other) refuse("limitToPartitionsWithLag", `excludes ${other}; keep one of them`);
  }
  if (config.partitionLimitation && !hasTopic) {
    problems.push(
      problemAt(
        "ignored-setting",
        "partitionLimitation",
        "is ignored without a topic; add one, or remove it",
      ),
    );
  }

  const { sasl = "none", saslTokenProvider } = config;
  const isIam = sasl === "aws_msk_iam" || (sasl === "oauthbearer" && saslTokenProvider === "aws_msk_iam");
  if (sasl === "gssapi") refuse("sasl", KERBEROS);
  else if (sasl !== "none" && !isIam && !context.hasAuthentication) {
    refuse("sasl", `is ${sasl}, which needs credentials; add an authenticationRef`);
  }
  return problems;
}
