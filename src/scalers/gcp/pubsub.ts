import { unusable } from "../../net/errors.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { activation, errorIf, problemAt } from "../fields.ts";
import {
  identityProblems,
  MONITORING_PARAMETERS,
  MONITORING_SETTINGS,
  monitoringSource,
} from "./monitoring.ts";

const from = ["metadata", "environment"] as const;

const SETTINGS = {
  subscriptionName: { kind: "string", from, description: "A name, or projects/PROJECT/subscriptions/NAME." },
  topicName: {
    kind: "string",
    from,
    description: "In place of a subscription: a name, or projects/PROJECT/topics/NAME.",
  },
  mode: {
    kind: "string",
    default: "SubscriptionSize",
    description: "One of Pub/Sub's metrics in CamelCase, such as OldestUnackedMessageAge.",
  },
  value: {
    kind: "target",
    default: "10",
    aliases: ["subscriptionSize"],
    description: "The value per replica.",
  },
  activationValue: activation(),
  aggregation: {
    kind: "string",
    description:
      "Over 3 minutes of a counter or distribution: count, sum, mean, median, stddev, variance or percentileN.",
  },
  timeHorizon: { kind: "duration", description: "How far to look back for a point; 5m if absent." },
  ...MONITORING_SETTINGS,
} as const satisfies Table;

// Pub/Sub is sampled each minute, and a point can take two more to show.
const HORIZON_MS = 300_000;
const AGGREGATION = /^(count|sum|mean|median|stddev|variance|percentile(100|\d\d?))$/;
const AGGREGATION_ADVICE = "must be count, sum, mean, median, stddev, variance or percentileN";
const RESOURCE = /^(?:projects\/([\w.:-]+)\/(?:subscriptions|topics)\/)?([a-z][\w.~+%-]{2,254})$/i;
const NAME_ADVICE = "must be a name of Pub/Sub's, alone or after projects/PROJECT/subscriptions/ or topics/";

function metricOf(mode: string): string {
  if (mode === "SubscriptionSize") return "num_undelivered_messages";
  return mode.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "_").toLowerCase();
}

export const gcpPubsub = defineTrigger({
  type: "gcp-pubsub",
  kedaName: "pubsubScaler",
  settings: SETTINGS,
  parameters: MONITORING_PARAMETERS,
  problems({ config, later, context }) {
    const [key, other] = (["subscriptionName", "topicName"] as const).filter(
      (one) => config[one] ?? later(one),
    );
    if (!key || other)
      return [problemAt("error", "subscriptionName", "or topicName is required, and not both; give one")];
    const { [key]: name, mode = "", aggregation } = config;
    return [
      ...errorIf(name && !RESOURCE.test(name), key, NAME_ADVICE),
      ...errorIf(!/^\w+$/.test(mode), "mode", "must be a metric's name, such as OldestUnackedMessageAge"),
      ...errorIf(aggregation && !AGGREGATION.test(aggregation), "aggregation", AGGREGATION_ADVICE),
      ...identityProblems(config, context),
    ];
  },
  namedLater: ({ later }) => later("subscriptionName", "topicName"),
  metrics: ({ subscriptionName, topicName, value }) => [[`gcp-ps-${subscriptionName ?? topicName}`, value]],
  activation: (config) => config.activationValue,

  connect(config, credentials, { network }) {
    const { subscriptionName, topicName = "", aggregation } = config;
    const kind = subscriptionName ? "subscription" : "topic";
    const [, project, name] = RESOURCE.exec(subscriptionName ?? topicName) ?? [];
    if (!name) unusable(`${kind}Name ${NAME_ADVICE}`);
    const question = {
      project,
      filter: `metric.type="pubsub.googleapis.com/${kind}/${metricOf(config.mode)}" AND resource.labels.${kind}_id="${name}"`,
      horizonMs: config.timeHorizon || HORIZON_MS,
      alignment: aggregation ? { seconds: 180, aligner: "delta", reducer: "none" } : undefined,
      aggregation,
    };
    return monitoringSource(question, config, credentials, network);
  },
});
