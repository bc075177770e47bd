import type { TriggerPlan } from "../model/plan.ts";
import { awsCloudwatch } from "./aws/cloudwatch.ts";
import { awsKinesisStream } from "./aws/kinesis.ts";
import { awsSqsQueue } from "./aws/sqs.ts";
import { azurePipelines } from "./azure-pipelines/index.ts";
import { azureLogAnalytics } from "./azure/log-analytics.ts";
import { azureQueue } from "./azure/queue.ts";
import { azureServiceBus } from "./azure/service-bus.ts";
import { cron } from "./cron.ts";
import { datadog } from "./datadog/index.ts";
import { elasticsearch } from "./elasticsearch/index.ts";
import { azureEventHub } from "./event-hubs/index.ts";
import { external, externalPush } from "./external/index.ts";
import { gcpPubsub } from "./gcp/pubsub.ts";
import { gcpStackdriver } from "./gcp/stackdriver.ts";
import { githubRunner } from "./github/index.ts";
import { apacheKafka, kafka } from "./kafka/index.ts";
import { kubernetesWorkload } from "./kubernetes-workload.ts";
import { loki } from "./loki.ts";
import { metricsApi } from "./metrics-api/index.ts";
import { mongodb } from "./mongodb/index.ts";
import { mysql } from "./mysql/index.ts";
import { natsJetStream } from "./nats/index.ts";
import { newRelic } from "./new-relic/index.ts";
import { postgresql } from "./postgresql/index.ts";
import { prometheus } from "./prometheus.ts";
import { rabbitmq } from "./rabbitmq/index.ts";
import { REDIS_LISTS } from "./redis/lists.ts";
import { REDIS_STREAMS } from "./redis/streams.ts";
import { cpu, memory } from "./resource.ts";
import { seleniumGrid } from "./selenium/index.ts";
import { solaceEventQueue } from "./solace/index.ts";
import { temporal } from "./temporal/index.ts";
import type { Scaler } from "./types.ts";

export { MissingSetting, SourceError } from "../net/errors.ts";
export { nearest, type Field, type Fields } from "./fields.ts";
export type * from "./types.ts";

// prettier-ignore
export const SCALERS: readonly Scaler[] = [
  prometheus,
  cron,
  cpu,
  memory,
  metricsApi,
  loki,
  kubernetesWorkload,
  external,
  externalPush,
  kafka,
  apacheKafka,
  rabbitmq,
  awsSqsQueue,
  awsCloudwatch,
  azureServiceBus,
  azureQueue,
  ...REDIS_LISTS,
  ...REDIS_STREAMS,
  postgresql,
  mysql,
  natsJetStream,
  githubRunner,
  azurePipelines,
  seleniumGrid,
  gcpPubsub,
  gcpStackdriver,
  azureEventHub,
  azureLogAnalytics,
  awsKinesisStream,
  datadog,
  newRelic,
  elasticsearch,
  mongodb,
  temporal,
  solaceEventQueue,
];

export function findScaler(type: string): Scaler | undefined {
  return SCALERS.find((scaler) => scaler.type === type);
}

/** The scaler that parsed this trigger. */
export function scalerOf({ type }: Pick<TriggerPlan, "type">): Scaler {
  return findScaler(type) as Scaler;
}
