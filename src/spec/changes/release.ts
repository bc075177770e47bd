// What this release does differently from the last one, and so from KEDA too. CHANGELOG.md has an entry for each.
// An object that is newly refused needs none here, since its error names the edit.

import { INTENT_ANNOTATIONS, isOn } from "../intent.ts";
import { usesModifiers } from "../modifiers.ts";
import { targetOf } from "../scaled-object.ts";
import { isTrue } from "../triggers.ts";
import {
  annotations,
  changed,
  needsEdit,
  reachesZero,
  scaledJobs,
  scaledObjects,
  triggers,
  type Change,
  type Metadata,
} from "./change.ts";

const { paused, scaleInPaused, scaleOutPaused, forceActivation } = INTENT_ANNOTATIONS;
const WAS_FALSE = /^(0|f|F|false|False|FALSE)$/;
const WATCHED_KINDS = ["Deployment", "StatefulSet", "Rollout"];
const NEW_TYPES =
  "github-runner|selenium-grid|gcp-(pubsub|stackdriver)|azure-(pipelines|eventhub|log-analytics)|aws-kinesis-stream|" +
  "datadog|new-relic|elasticsearch|mongodb|temporal|solace-event-queue";
const SQL = "postgresql|mysql";
const STREAMS = "redis(-cluster|-sentinel)?-streams";
const QUOTED = /'[^']*'|"[^"]*"|`[^`]*`/g;
const SQL_WRITE =
  /\b(insert\s+into|delete\s+from|update\s+\S+\s+set|for\s+((no\s+key\s+)?update|(key\s+)?share)|create\s+temp\w*|nextval)\b|;\s*\w/i;

/** The query without its strings, in which any word may stand. */
const statementOf = ({ query = "" }: Metadata): string => query.replace(QUOTED, "''");

function hidesHeldWork(metadata: Metadata, type: string): boolean {
  const { protocol = "", host = "", excludeUnacknowledged, scaleOnInFlight, queueLengthStrategy } = metadata;
  if (type === "rabbitmq") return isTrue(excludeUnacknowledged) || !/^(auto)?http/.test(protocol + host);
  if (type === "aws-sqs-queue") return !isTrue(scaleOnInFlight || "true");
  return type !== "azure-queue" || queueLengthStrategy === "visibleonly";
}

export const RELEASE_CHANGES: readonly Change[] = [
  needsEdit(
    'This text switched the annotation on, and now switches it off; write "true" or "false"',
    annotations(
      [paused, scaleInPaused, scaleOutPaused, forceActivation],
      (text) => !isOn(text) && !WAS_FALSE.test(text),
    ),
  ),
  needsEdit(
    "The window will be open at other times, since its starts and ends do not take turns and the latest one now decides; give each start one end",
    ({ problems }) =>
      problems.flatMap(({ code, path }) =>
        code === "cron-edges" || code === "cron-extra-end" ? [path.slice(0, 3)] : [],
      ),
  ),
  needsEdit(
    "The query writes, locks rows or has several statements, and now fails; make it one plain SELECT",
    triggers(SQL, (metadata) => SQL_WRITE.test(statementOf(metadata))),
  ),
  needsEdit(
    "The first of several rows now only raises the count; sum the rows up, or add LIMIT 1",
    triggers(SQL, (metadata) => {
      // What stands in brackets does not decide how many rows there are.
      let outer = statementOf(metadata);
      for (let depth = 0; depth < 8; depth++) outer = outer.replace(/\([^()]*\)/g, " ");
      return /\b(group\s+by|union)\b/i.test(outer) && !/\b(limit|first)\s+1\b/i.test(outer);
    }),
  ),
  needsEdit(
    "No trigger may call upbeat's own ports now; if this address is upbeat's, read the series through Prometheus",
    triggers("metrics-api", ({ url = "" }) =>
      /\/\/(upbeat(-metrics)?[.:/]|(localhost|127\.0\.0\.1):8080\/)/.test(url),
    ),
  ),
  changed(
    'An empty result holds the count unless something shows it to be a true 0; if empty always means 0, set ignoreNullValues: "true". --query shows which are held now',
    triggers(
      "prometheus|loki|aws-cloudwatch",
      ({ ignoreNullValues, query = "" }) => !ignoreNullValues && !/\bor\b[^]{0,20}\bvector\s*\(/i.test(query),
    ),
  ),
  changed(
    "A partial result, such as one with a warning, late data or pods that do not answer, only raises the count; mend a query that always draws a warning, and pods that stay unready",
    triggers(
      "prometheus|loki|aws-cloudwatch|metrics-api",
      (metadata, _, { type }) => type !== "metrics-api" || isTrue(metadata.aggregateFromKubeServiceEndpoints),
    ),
  ),
  changed(
    "A division by 0 gives +Inf, which now wakes the workload and holds its count; put the divisor in clamp_min(…, 1)",
    triggers("prometheus|loki", (metadata) => /\/(?!\s*(\d|clamp_min\b))/.test(statementOf(metadata))),
  ),
  changed(
    "A formula's triggers are now queried together, and share no query with other objects; expect more queries",
    scaledObjects(
      ["advanced", "scalingModifiers"],
      (spec) => usesModifiers(spec) && spec.triggers.length > 1,
    ),
  ),
  changed(
    "The last release refused this type, so an object that stood still there starts to scale; to keep its count, pause it",
    triggers(NEW_TYPES),
  ),
  changed(
    "Most keda_* series moved to upbeat's secure port; see that Prometheus scrapes them there",
    triggers("prometheus", ({ query = "" }) => /\bkeda_/.test(query)),
  ),
  changed(
    "The query runs read-only, and its connection string's ssl=true now requires TLS; see that it calls nothing that writes, and gives one row",
    triggers(SQL),
  ),
  changed(
    "lagCount also counts entries that consumers hold, so the count may rise; acknowledge or delete entries that were abandoned",
    triggers(STREAMS, ({ consumerGroup, lagCount }) => consumerGroup && Number(lagCount)),
  ),
  changed(
    "Unread entries now wake a consumer that scales on pending ones; to sleep through a few, set activationLagCount",
    triggers(STREAMS, ({ consumerGroup, lagCount }) => consumerGroup && !Number(lagCount)),
  ),
  changed(
    "The cooldown grows when work comes back just after a descent to zero; no edit is needed",
    triggers(
      `rabbitmq|redis(-cluster|-sentinel)?|aws-sqs-queue|azure-queue|${SQL}`,
      (metadata, object, { type }) => reachesZero(object) && hidesHeldWork(metadata, type),
    ),
  ),
  changed(
    "Expired records are no lag, a topic that was made anew wakes its consumers, and a great lag reaches one replica for each partition; no edit is needed",
    triggers("(apache-)?kafka"),
  ),
  changed(
    "Records in a partition without a commit now hold the count; commit an offset there, or remove scaleToZeroOnInvalidOffset",
    triggers("(apache-)?kafka", ({ scaleToZeroOnInvalidOffset }) => isTrue(scaleToZeroOnInvalidOffset)),
  ),
  changed(
    "This mode stays active while the queue has messages, and when none is delivered holds the count with no fallback; to scale up then, add a QueueLength trigger",
    triggers("rabbitmq", ({ mode = "" }) =>
      /^(DeliverGetRate|PublishedToDeliveredRatio|ExpectedQueueConsumptionTime)$/.test(mode),
    ),
  ),
  changed(
    "A URL is refused if it has an @ after a /, ? or #, or is amqp:// or http:// beside tls: enable; see that the one in the Secret or variable is neither",
    triggers("rabbitmq", ({ hostFromEnv }, _, { authenticationRef }) => hostFromEnv || authenticationRef),
  ),
  changed(
    "With a ca parameter, sslmode require and verify-ca trust that CA alone, and without one verify-ca checks the name too; see that ca is the server's",
    triggers("postgresql", ({ sslmode = "require" }) => /^(require|verify-ca)$/.test(sslmode)),
  ),
  changed(
    "Where upbeat cannot watch the target's kind, it now holds a count by failing the HPA's read; unless you have, grant its ServiceAccount list and watch on this kind",
    scaledObjects(["scaleTargetRef"], (spec) => !WATCHED_KINDS.includes(targetOf(spec).kind)),
  ),
  changed(
    "A count that you raise by hand stands for one scale-down window, and a workload that was never active, or whose pause ends, gets a whole cooldown; no edit is needed",
    scaledObjects([], (_, object) => reachesZero(object)),
  ),
  changed(
    "Running Jobs now finish when jobTargetRef changes; to have them deleted, set rollout.strategy: immediate",
    scaledJobs(
      ["rollout", "strategy"],
      ({ rollout, rolloutStrategy }) => !rolloutStrategy && !rollout?.strategy,
    ),
  ),
  changed(
    "Short Jobs now pass the minimum when work waits; see that maxReplicaCount is what the cluster can bear",
    scaledJobs(["minReplicaCount"], ({ minReplicaCount }) => minReplicaCount),
  ),
  changed(
    "eager now goes on creating Jobs while many are pending; no edit is needed",
    scaledJobs(
      ["scalingStrategy", "strategy"],
      ({ scalingStrategy }) => scalingStrategy?.strategy === "eager",
    ),
  ),
];
