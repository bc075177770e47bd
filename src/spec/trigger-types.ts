import { quoted } from "../model/text.ts";
import { nearest, SCALERS } from "../scalers/index.ts";

/** The trigger types of KEDA 2.20 that upbeat does not have. */
export const KEDA_ONLY_TYPES: readonly string[] = `
  activemq arangodb artemis-queue aws-dynamodb aws-dynamodb-streams azure-app-insights azure-blob
  azure-data-explorer azure-monitor beanstalkd cassandra couchdb dynatrace elastic-forecast etcd
  external-mock forgejo-runner gcp-cloudtasks gcp-storage graphite huawei-cloudeye ibmmq influxdb
  kubernetes-resource liiklus mssql nsq opensearch openstack-metric openstack-swift predictkube pulsar
  solace-direct-messaging solarwinds solr splunk splunk-observability sumologic`
  .trim()
  .split(/\s+/);

const WAYS_FORWARD =
  "run an exporter and use a prometheus trigger, use an external scaler (type: external), " +
  "or write a plain HPA on another metrics provider and forward to it with --forward-url";

/** Why a trigger of this type cannot run, and what to do instead. */
export function explainUnknownType(type: string): string {
  if (KEDA_ONLY_TYPES.includes(type)) return `upbeat does not have KEDA's ${type} trigger; ${WAYS_FORWARD}`;
  const ours = SCALERS.map((scaler) => scaler.type);
  const guess = nearest(type, [...ours, ...KEDA_ONLY_TYPES]);
  const fault = `${quoted(type)} is not a trigger type`;
  if (guess === undefined) return `${fault}; use one of ${ours.toSorted().join(", ")}`;
  if (ours.includes(guess)) return `${fault}; did you mean ${guess}?`;
  return `${fault}, and upbeat does not have KEDA's ${guess}; ${WAYS_FORWARD}`;
}
