import type { TriggerPlan } from "../model/plan.ts";
import { awsCloudwatch } from "./aws/cloudwatch.ts";
import { awsSqsQueue } from "./aws/sqs.ts";
import { azureQueue } from "./azure/queue.ts";
import { azureServiceBus } from "./azure/service-bus.ts";
import { cron } from "./cron.ts";
import { external, externalPush } from "./external/index.ts";
import { apacheKafka, kafka } from "./kafka/index.ts";
import { kubernetesWorkload } from "./kubernetes-workload.ts";
import { loki } from "./loki.ts";
import { metricsApi } from "./metrics-api/index.ts";
import { mysql } from "./mysql/index.ts";
import { natsJetStream } from "./nats/index.ts";
import { postgresql } from "./postgresql/index.ts";
import { prometheus } from "./prometheus.ts";
import { rabbitmq } from "./rabbitmq/index.ts";
import { REDIS_LISTS } from "./redis/lists.ts";
import { REDIS_STREAMS } from "./redis/streams.ts";
import { cpu, memory } from "./resource.ts";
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
];

export function findScaler(type: string): Scaler | undefined {
  return SCALERS.find((scaler) => scaler.type === type);
}

/** The scaler that parsed this trigger. */
export function scalerOf({ type }: Pick<TriggerPlan, "type">): Scaler {
  return findScaler(type) as Scaler;
}
