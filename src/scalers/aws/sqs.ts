import type { ExternalMetric } from "../../model/plan.ts";
import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { fieldsOf, parseJson } from "../../net/json.ts";
import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { combine, countIn, described, metricOf, zeroTargetProblems } from "../messaging/metric.ts";
import { fromEnv, Settings, variablesOf, unusable } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { AWS_FIELDS, awsProblems, awsService } from "./service.ts";

const FIELDS = {
  queueURL: { kind: "string", description: "The queue's URL or name. Required, here or from a variable." },
  queueURLFromEnv: fromEnv("queueURL"),
  queueLength: { kind: "target", default: "5", description: "Messages per replica." },
  activationQueueLength: { kind: "number", default: "0", description: "The trigger is active above this." },
  scaleOnInFlight: {
    kind: "boolean",
    default: "true",
    description: "Count messages that are being worked on.",
  },
  scaleOnDelayed: { kind: "boolean", default: "false", description: "Count messages that are not due yet." },
  ...AWS_FIELDS,
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

const URL_ADVICE =
  "must have the path /ACCOUNT/NAME, as in https://sqs.eu-west-1.amazonaws.com/123456789012/orders";
const HEADERS = {
  "content-type": "application/x-amz-json-1.0",
  "x-amz-target": "AmazonSQS.GetQueueAttributes",
};

/** Undefined for a URL that names no queue. */
function queueNameIn(queueUrl: string): string | undefined {
  if (!URL.canParse(queueUrl)) return queueUrl;
  return /^\/[^/]*\/([^/]+)$/.exec(new URL(queueUrl).pathname)?.[1];
}

function queueProblems({ queueURL, queueURLFromEnv }: Config): Problem[] {
  if (queueURL !== undefined)
    return queueNameIn(queueURL) ? [] : [problemAt("error", "queueURL", URL_ADVICE)];
  return queueURLFromEnv ? [] : [problemAt("error", "queueURL", "is required; add it, or queueURLFromEnv")];
}

function metricFor(queueUrl: string, { queueLength }: Config): ExternalMetric {
  return metricOf(`aws-sqs-${queueNameIn(queueUrl) ?? unusable(`queueURL ${URL_ADVICE}`)}`, queueLength);
}

export const awsSqsQueue: Scaler<Config> = {
  type: "aws-sqs-queue",
  kedaName: "awsSqsQueueScaler",
  fields: FIELDS,
  parameters: AWS_PARAMETERS,

  parse: parserOf(FIELDS, (config, context) => [
    ...queueProblems(config),
    ...zeroTargetProblems("queueLength", config.queueLength),
    ...awsProblems(config, context),
  ]),

  // The metric is named after the queue, which may be known only once the variable is read.
  describe: (config) =>
    config.queueURL === undefined
      ? { kind: "remote" }
      : described(metricFor(config.queueURL, config), config.activationQueueLength),

  variables: variablesOf,

  connect(config, credentials, { network }) {
    const queueUrl = new Settings(config, credentials).required(["metadata", "environment"], "queueURL");
    const metric = metricFor(queueUrl, config);
    const { api, path } = awsService("sqs", config, credentials, network);
    const names = [
      "ApproximateNumberOfMessages",
      ...(config.scaleOnInFlight ? ["ApproximateNumberOfMessagesNotVisible"] : []),
      ...(config.scaleOnDelayed ? ["ApproximateNumberOfMessagesDelayed"] : []),
    ];
    const body = JSON.stringify({ QueueUrl: queueUrl, AttributeNames: names });
    const remote = config.queueURL === undefined && { metric, above: config.activationQueueLength };
    return {
      key: digest("aws-sqs-queue", api.key, path, body, remote),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      ...(remote && { describe: () => Promise.resolve([metric]) }),
      async read(signal) {
        const reply = await api.send({ method: "POST", path, headers: HEADERS, body }, signal);
        const attributes = fieldsOf(fieldsOf(parseJson(reply.body)).Attributes);
        const counts = names.map((name) => countIn(attributes[name], name));
        const value = combine("sum", counts);
        return {
          values: [value],
          ...(remote && { active: value > remote.above }),
          ...(!config.scaleOnInFlight && { hidesHeldWork: true }),
        };
      },
    };
  },
};
