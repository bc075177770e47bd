import { sum } from "../../model/lists.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { parseJson, valueAt } from "../../net/json.ts";
import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { activation, errorIf, flag } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { countIn } from "../messaging/metric.ts";
import { AWS_FIELDS, awsProblems, awsService } from "./service.ts";

const SETTINGS = {
  queueURL: {
    kind: "string",
    from: ["metadata", "environment"],
    description: "The queue's URL or name. Required, here or from a variable.",
  },
  queueLength: { kind: "target", default: "5", description: "Messages per replica." },
  activationQueueLength: activation(),
  scaleOnInFlight: flag("Count messages that are being worked on.", "true"),
  scaleOnDelayed: flag("Count messages that are not due yet."),
  ...AWS_FIELDS,
} as const satisfies Table;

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

export const awsSqsQueue = defineTrigger({
  type: "aws-sqs-queue",
  kedaName: "awsSqsQueueScaler",
  settings: SETTINGS,
  parameters: AWS_PARAMETERS,
  problems: ({ config, later, context }) => [
    ...errorIf(!config.queueURL && !later("queueURL"), "queueURL", "is required; add it, or queueURLFromEnv"),
    ...errorIf(config.queueURL && !queueNameIn(config.queueURL), "queueURL", URL_ADVICE),
    ...awsProblems(config, context),
  ],
  // The metric is named after the queue, which may be known only once the variable is read.
  namedLater: ({ config }) => config.queueURL === undefined,
  metrics: ({ queueURL = "", queueLength }) => [[`aws-sqs-${queueNameIn(queueURL)}`, queueLength]],
  activation: (config) => config.activationQueueLength,

  connect(config, credentials, { network }) {
    const { queueURL: queueUrl = "" } = config;
    if (!queueNameIn(queueUrl)) unusable(`queueURL ${URL_ADVICE}`);
    const { api, path } = awsService("sqs", config, credentials, network);
    const names = [
      "ApproximateNumberOfMessages",
      ...(config.scaleOnInFlight ? ["ApproximateNumberOfMessagesNotVisible"] : []),
      ...(config.scaleOnDelayed ? ["ApproximateNumberOfMessagesDelayed"] : []),
    ];
    const body = JSON.stringify({ QueueUrl: queueUrl, AttributeNames: names });
    return {
      key: digest("aws-sqs-queue", api.key, path, body),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,

      async read(signal) {
        const reply = parseJson(
          (await api.send({ method: "POST", path, headers: HEADERS, body }, signal)).body,
        );
        const value = sum(names.map((name) => countIn(valueAt(reply, "Attributes", name), name)));
        return { values: [value], ...(!config.scaleOnInFlight && { hidesHeldWork: true }) };
      },
    };
  },
});
