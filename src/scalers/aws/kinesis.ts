import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { digest } from "../../net/digest.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { numberAt } from "../base/replies.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { AWS_FIELDS, awsProblems, awsService } from "./service.ts";
import { activation } from "../fields.ts";

const SETTINGS = {
  streamName: { kind: "string", required: true, description: "The stream." },
  shardCount: { kind: "target", default: "2", description: "Open shards per replica." },
  activationShardCount: activation(),
  ...AWS_FIELDS,
} as const satisfies Table;

const HEADERS = {
  "content-type": "application/x-amz-json-1.1",
  "x-amz-target": "Kinesis_20131202.DescribeStreamSummary",
};

export const awsKinesisStream = defineTrigger({
  type: "aws-kinesis-stream",
  kedaName: "awsKinesisStreamScaler",
  settings: SETTINGS,
  parameters: AWS_PARAMETERS,
  problems: ({ config, context }) => awsProblems(config, context),
  metrics: ({ streamName, shardCount }) => [[`aws-kinesis-${streamName}`, shardCount]],
  activation: (config) => config.activationShardCount,

  connect(config, credentials, { network }) {
    const { api, path } = awsService("kinesis", config, credentials, network);
    return {
      key: digest("aws-kinesis-stream", api.key, path, config.streamName),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        const reply = await api.post(path, { StreamName: config.streamName }, signal, HEADERS);
        return { values: [numberAt(reply, "StreamDescriptionSummary", "OpenShardCount")] };
      },
    };
  },
});
