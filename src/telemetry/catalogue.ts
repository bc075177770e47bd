export interface MetricDefinition {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  labels: readonly string[];
  buckets?: readonly number[];
}

type Definition<Type> = MetricDefinition & { type: Type };

const ofType =
  <Type extends "counter" | "gauge">(type: Type) =>
  (name: string, help: string, ...labels: string[]): Definition<Type> => ({ name, type, help, labels });
const counter = ofType("counter");
const gauge = ofType("gauge");
const histogram = (
  name: string,
  help: string,
  buckets: number[],
  ...labels: string[]
): Definition<"histogram"> => ({
  name,
  type: "histogram",
  help,
  labels,
  buckets,
});

const INSTANT = [0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1];
const REQUEST = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];
const AGE = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 300];

/** upbeat's own metrics. None has a label per object, so their number does not grow with the fleet. */
export const METRICS = {
  buildInfo: gauge("upbeat_build_info", "Always 1.", "version"),
  reads: counter("upbeat_reads_total", "Metric reads: served, unavailable, unknown or refused.", "result"),
  readDuration: histogram("upbeat_read_duration_seconds", "Time taken to answer a metric read.", INSTANT),
  valueAge: histogram("upbeat_value_age_seconds", "Time from asking the source to serving its value.", AGE),
  hpaRound: gauge("upbeat_hpa_round_seconds", "Median time between two reads of one HPA; 0 until known."),
  accessReviews: counter(
    "upbeat_access_reviews_total",
    "Access reviews: allowed, denied or failed.",
    "result",
  ),
  queries: counter("upbeat_queries_total", "Finished queries: success or failure.", "result"),
  queryDuration: histogram("upbeat_query_duration_seconds", "Time taken by a query and its retry.", REQUEST),
  queryRetries: counter("upbeat_query_retries_total", "Second attempts at a query."),
  queryCaveats: counter("upbeat_query_caveats_total", "Results that were empty or partial.", "caveat"),
  queriesInFlight: gauge("upbeat_queries_in_flight", "Queries running now."),
  queriesWaiting: gauge(
    "upbeat_queries_waiting",
    "Queries that are due and wait for a slot at their origin.",
  ),
  distinctQueries: gauge("upbeat_distinct_queries", "Queries on the schedule, after sharing."),
  ruleErrors: gauge("upbeat_rule_errors", "Errors in the file of --adapter-config."),
  forwardedKeys: gauge("upbeat_forwarded_keys", "Metrics of the provider behind upbeat that are kept fresh."),
  queueDepth: gauge("upbeat_queue_depth", "Objects waiting for a reconcile: urgent or routine.", "priority"),
  queueWait: histogram("upbeat_queue_wait_seconds", "Time an object waited for its reconcile.", REQUEST),
  reconciles: counter(
    "upbeat_reconciles_total",
    "Finished reconciles: success, conflict or failure.",
    "result",
  ),
  reconcileDuration: histogram("upbeat_reconcile_duration_seconds", "Time taken by a reconcile.", REQUEST),
  replicaWrites: counter(
    "upbeat_replica_writes_total",
    "Counts that upbeat itself wrote, by cause.",
    "cause",
  ),
  objects: gauge("upbeat_objects", "ScaledObjects by status: ready, failing, fallback or paused.", "state"),
  objectsHeld: gauge(
    "upbeat_objects_held",
    "ScaledObjects whose count cannot fall, as a value is only a lower bound.",
  ),
  scaledJobs: gauge("upbeat_scaled_jobs", "ScaledJobs by status: ready, failing or paused.", "state"),
  jobWrites: counter(
    "upbeat_jobs_total",
    "Jobs created, failed to be created, replaced or pruned.",
    "action",
  ),
  leader: gauge("upbeat_leader", "1 on the replica that holds the Lease."),
  streamPeers: gauge(
    "upbeat_stream_peers",
    "On the leader, its followers; on a follower, 1 while it has the stream.",
  ),
  observing: gauge("upbeat_observing", "1 while upbeat only observes and changes nothing."),
  certificateExpiry: gauge(
    "upbeat_certificate_expiry_timestamp_seconds",
    "When the serving certificate expires.",
  ),
  caBundleProblems: gauge("upbeat_ca_bundle_problems", "Objects whose caBundle upbeat cannot keep right."),
  eventLoopDelay: gauge("upbeat_event_loop_delay_max_seconds", "Longest stall since the last scrape."),
  webhookValidations: counter(
    "keda_webhook_scaled_object_validations_total",
    "ScaledObjects validated.",
    "namespace",
    "action",
  ),
  webhookValidationErrors: counter(
    "keda_webhook_scaled_object_validation_errors_total",
    "ScaledObjects refused by admission.",
    "namespace",
    "action",
    "reason",
  ),
  httpRequestDuration: histogram(
    "keda_scaler_http_request_duration_seconds",
    "Time taken by an HTTP query, on the leader.",
    REQUEST,
    "scaler",
    "status_code",
  ),
} as const;

// A ServiceMonitor would rename a label called `namespace`.
const OBJECT = ["object_namespace", "object"];

/** For each team's alerts and panels. Like KEDA's below, they come from the leader and end with their object. */
export const OBJECT_METRICS = {
  replicas: gauge(
    "upbeat_object_replicas",
    "The count that upbeat's metrics ask for, that is set, and that is ready: wanted, set or ready.",
    ...OBJECT,
    "workload",
    "count",
  ),
  value: gauge(
    "upbeat_object_value",
    "The value of a trigger or a formula.",
    ...OBJECT,
    "workload",
    "trigger",
  ),
  threshold: gauge("upbeat_object_threshold", "Its threshold.", ...OBJECT, "workload", "trigger"),
  problem: gauge(
    "upbeat_object_problem",
    "1 while an object has it: failing, fallback, held, maximum or capacity.",
    ...OBJECT,
    "kind",
    "problem",
  ),
  sourceDown: gauge(
    "upbeat_source_down",
    "The objects that fail because this source answers none of them.",
    "object_namespace",
    "source",
  ),
} as const;

const TRIGGER = ["namespace", "scaledObject", "scaler", "triggerIndex", "metric", "type"];

/** KEDA's metrics that the leader derives from its state at each scrape, so that they end with their object. */
export const KEDA_METRICS = {
  value: gauge("keda_scaler_metrics_value", "A trigger's latest value.", ...TRIGGER),
  active: gauge("keda_scaler_active", "1 while a trigger is active.", ...TRIGGER),
  latency: gauge(
    "keda_scaler_metrics_latency_seconds",
    "Time taken by a trigger's latest query.",
    ...TRIGGER,
  ),
  triggerErrors: counter("keda_scaler_detail_errors_total", "A trigger's failed queries.", ...TRIGGER),
  paused: gauge("keda_scaled_object_paused", "1 while an object is paused.", "namespace", "scaledObject"),
  objectErrors: counter(
    "keda_scaled_object_errors_total",
    "An object's failed queries.",
    "namespace",
    "scaledObject",
  ),
  jobErrors: counter(
    "keda_scaled_job_errors_total",
    "A ScaledJob's failed queries.",
    "namespace",
    "scaledJob",
  ),
  triggers: gauge("keda_trigger_registered_total", "Triggers by type.", "type"),
  resources: gauge("keda_resource_registered_total", "Objects by kind.", "namespace", "type"),
  lateness: gauge(
    "keda_internal_scale_loop_latency_seconds",
    "How late an object's latest query started.",
    "namespace",
    "type",
    "resource",
  ),
  emptyResponses: counter(
    "keda_scaler_empty_upstream_responses_total",
    "A trigger's empty results.",
    "namespace",
    "scaledResource",
    "triggerName",
    "metricName",
    "resourceType",
    "ignoreNullValues",
  ),
  httpRequests: counter(
    "keda_scaler_http_requests_total",
    "A trigger's HTTP queries by outcome.",
    "namespace",
    "scaled_resource",
    "scaler",
    "trigger_name",
    "metric_name",
    "status_code",
  ),
  buildInfo: gauge("keda_build_info", "Always 1.", "version", "git_commit", "goversion", "goos", "goarch"),
} as const;
