import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import { turn } from "../../net/turns.ts";
import { activation, errorIf, parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { combine, noMatch, PATTERN_FIELDS, takesNoMatchAsZero } from "../messaging/metric.ts";
import { OR_AUTHENTICATION, variablesOf } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { AZURE_FIELDS } from "./access.ts";
import { described, zeroTargetProblems } from "../base/metric.ts";
import { countOf, countsIn, serviceBusApi } from "./service-bus-api.ts";

/** Of an entity's name, by Service Bus's own rule, and of a pattern. */
export const MAX_ENTITY_NAME = 260;
// Matching takes time in proportion to this and to the name's length.
const MAX_PATTERN_STEPS = 300;

const FIELDS = {
  queueName: { kind: "string", description: "The queue; or give a topic and a subscription." },
  topicName: { kind: "string", description: "The topic." },
  subscriptionName: { kind: "string", description: "The topic's subscription." },
  messageCount: { kind: "target", default: "5", description: "Active messages per replica." },
  activationMessageCount: activation(),
  ...PATTERN_FIELDS,
  namespace: { kind: "string", description: "With an identity: the Service Bus namespace." },
  ...AZURE_FIELDS,
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

function entityProblems(config: Config): Problem[] {
  const { queueName, topicName, subscriptionName } = config;
  if (queueName && (topicName ?? subscriptionName)) {
    return [
      problemAt("error", "queueName", "excludes topicName and subscriptionName; keep one or the other"),
    ];
  }
  if (!queueName && !topicName) {
    return [problemAt("error", "queueName", "is required, or else topicName and subscriptionName; add them")];
  }
  if (topicName && !subscriptionName)
    return [problemAt("error", "subscriptionName", "is required with a topic")];
  // To ignore case in a wide range of characters, RE2 takes milliseconds for each range.
  if (config.useRegex && /[^ -~]|\\x\{/.test(queueName ?? subscriptionName ?? "")) {
    const message = "must be ASCII with no \\x{…}, as Service Bus's names are; correct the pattern";
    return [problemAt("error", queueName ? "queueName" : "subscriptionName", message)];
  }
  return (["queueName", "topicName", "subscriptionName"] as const)
    .filter((key) => (config[key] ?? "").length > MAX_ENTITY_NAME)
    .map((key) => problemAt("error", key, `is over ${MAX_ENTITY_NAME} characters long; shorten it`));
}

/** RE2, as in KEDA: a pattern for JavaScript's own engine could hold the event loop for good. */
async function matcherOf(pattern: string, origin: string): Promise<(name: string) => boolean> {
  const { RE2JS } = await import("re2js");
  await turn(origin);
  try {
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() <= MAX_PATTERN_STEPS) {
      return (name) => name.length <= MAX_ENTITY_NAME && compiled.matches(name);
    }
  } catch {
    // Reported below.
  }
  throw new SourceError("rejected", "the pattern is not valid RE2, or repeats too much; correct it");
}

function pathOf(name: string): string {
  return `/${name.split("/").map(encodeURIComponent).join("/")}`;
}

export const azureServiceBus: Scaler<Config> = {
  type: "azure-servicebus",
  kedaName: "azureServiceBusScaler",
  fields: FIELDS,
  parameters: ["connection"],

  parse: parserOf(FIELDS, (config, context) => [
    ...entityProblems(config),
    ...zeroTargetProblems("messageCount", config.messageCount),
    ...errorIf(
      !context.hasAuthentication && !config.connectionFromEnv,
      "connectionFromEnv",
      OR_AUTHENTICATION,
    ),
  ]),

  describe({ queueName, topicName, useRegex, messageCount, activationMessageCount }) {
    const name = useRegex ? `${queueName ? "queue" : "topic"}-regex` : (queueName ?? topicName);
    return described(`azure-servicebus-${name}`, messageCount, activationMessageCount);
  },

  variables: variablesOf,

  connect(config, credentials, surroundings) {
    const { topicName, useRegex, operation } = config;
    const api = serviceBusApi(config, credentials, surroundings.network);
    const name = (config.queueName ?? config.subscriptionName) as string;
    const parent = topicName ? `${pathOf(topicName)}/Subscriptions` : "";
    const asZero = takesNoMatchAsZero(config.ignoreNullValues, surroundings);
    return {
      key: digest("azure-servicebus", api.key, parent, name, useRegex && [operation, asZero]),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        if (!useRegex) return { values: [await countOf(api, parent + pathOf(name), signal)] };
        const counts = await countsIn(
          api,
          parent || "/$Resources/Queues",
          await matcherOf(name, api.origin),
          signal,
        );
        return counts.length > 0 ? { values: [combine(operation, counts)] } : noMatch(asZero);
      },
    };
  },
};
