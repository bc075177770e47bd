// The Grafana dashboard. Rows run from what the HPA sees down to the process.
interface Panel {
  type: "stat" | "timeseries";
  title: string;
  unit: string;
  /** PromQL by legend. */
  queries: Record<string, string>;
}

const GRID_WIDTH = 24;
const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

const stat = (title: string, unit: string, query: string): Panel => ({
  type: "stat",
  title,
  unit,
  queries: { [title]: query },
});
const graph = (title: string, unit: string, queries: Panel["queries"]): Panel => ({
  type: "timeseries",
  title,
  unit,
  queries,
});
const rateBy = (label: string, counter: string): Panel["queries"] => ({
  [`{{${label}}}`]: `sum by (${label}) (rate(${counter}[$__rate_interval]))`,
});
const quantile = (share: number, histogram: string): string =>
  `histogram_quantile(${share}, sum by (le) (rate(${histogram}_bucket[$__rate_interval])))`;
const spread = (histogram: string): Panel["queries"] => ({
  median: quantile(0.5, histogram),
  p99: quantile(0.99, histogram),
});
// A scrape through a ServiceMonitor renames the object's namespace label, as it does for KEDA.
const topObjects = (value: string): Panel["queries"] => ({
  "{{exported_namespace}}/{{scaledObject}}": `topk(10, max by (exported_namespace, scaledObject) (${value}))`,
});

const PICKED = 'object_namespace=~"$namespace",workload=~"$workload"';
const picked = (metric: string, label: string): string =>
  `max by (workload, ${label}) (${metric}{${PICKED}})`;
const picker = (name: string, label: string, query: string): object => ({
  type: "query",
  name,
  label,
  datasource: DATASOURCE,
  query,
  refresh: 2,
  sort: 1,
});

const ROWS: Record<string, Panel[]> = {
  Now: [
    stat("Replicas up", "none", 'sum(up{job="upbeat"})'),
    stat("Has a leader", "bool_yes_no", "max(upbeat_leader)"),
    stat("Only observing", "bool_yes_no", "max(upbeat_observing)"),
    stat("Objects failing", "none", 'max(upbeat_objects{state="failing"})'),
    stat("HPA round", "s", "min(upbeat_hpa_round_seconds > 0)"),
    stat("Certificate left", "s", "min(upbeat_certificate_expiry_timestamp_seconds) - time()"),
  ],
  "The picked workload": [
    graph("Value and threshold", "none", {
      "{{trigger}}": picked("upbeat_object_value", "trigger"),
      "{{trigger}} threshold": picked("upbeat_object_threshold", "trigger"),
    }),
    graph("Replicas wanted, set and ready", "none", {
      "{{count}}": picked("upbeat_object_replicas", "count"),
    }),
  ],
  "Reads by HPAs": [
    graph("Reads", "reqps", rateBy("result", "upbeat_reads_total")),
    graph("Age of served values", "s", spread("upbeat_value_age_seconds")),
    graph("Time to answer", "s", spread("upbeat_read_duration_seconds")),
  ],
  "Queries to sources": [
    graph("Queries", "reqps", {
      ...rateBy("result", "upbeat_queries_total"),
      ...rateBy("caveat", "upbeat_query_caveats_total"),
      retries: "sum(rate(upbeat_query_retries_total[$__rate_interval]))",
    }),
    graph("Query time", "s", spread("upbeat_query_duration_seconds")),
    graph("Queries on the busiest replica", "none", {
      scheduled: "max(upbeat_distinct_queries)",
      running: "max(upbeat_queries_in_flight)",
      waiting: "max(upbeat_queries_waiting)",
    }),
  ],
  ScaledObjects: [
    graph("By state", "none", { "{{state}}": "max by (state) (upbeat_objects)" }),
    graph(
      "Most failed queries",
      "reqps",
      topObjects('rate(keda_scaled_object_errors_total{job="upbeat"}[$__rate_interval]) > 0'),
    ),
    graph("Slowest queries", "s", topObjects('keda_scaler_metrics_latency_seconds{job="upbeat"}')),
  ],
  ScaledJobs: [
    graph("ScaledJobs by state", "none", { "{{state}}": "max by (state) (upbeat_scaled_jobs)" }),
    graph("Jobs", "ops", rateBy("action", "upbeat_jobs_total")),
  ],
  Reconciling: [
    graph("Reconciles", "ops", rateBy("result", "upbeat_reconciles_total")),
    graph("Queue", "none", { "{{priority}}": "max by (priority) (upbeat_queue_depth)" }),
    graph("Wait and work, p99", "s", {
      wait: quantile(0.99, "upbeat_queue_wait_seconds"),
      work: quantile(0.99, "upbeat_reconcile_duration_seconds"),
    }),
    graph("Counts written by upbeat", "ops", rateBy("cause", "upbeat_replica_writes_total")),
  ],
  Process: [
    graph("Memory", "bytes", { "{{instance}}": 'process_resident_memory_bytes{job="upbeat"}' }),
    graph("CPU cores", "none", rateBy("instance", 'process_cpu_seconds_total{job="upbeat"}')),
    graph("Longest stall", "s", { "{{instance}}": "upbeat_event_loop_delay_max_seconds" }),
  ],
};

function panelModel({ type, title, unit, queries }: Panel): object {
  const isStat = type === "stat";
  return {
    type,
    title,
    datasource: DATASOURCE,
    fieldConfig: { defaults: { unit, color: { mode: "palette-classic" }, min: 0 }, overrides: [] },
    // By default a stat turns red at 80, whatever it counts.
    options: isStat ? { colorMode: "none" } : { tooltip: { mode: "multi" } },
    targets: Object.entries(queries).map(([legendFormat, expr], index) => ({
      refId: String.fromCharCode("A".charCodeAt(0) + index),
      expr,
      legendFormat,
      instant: isStat,
      range: !isStat,
    })),
  };
}

export function dashboard(): object {
  const panels: object[] = [];
  let y = 0;
  for (const [title, row] of Object.entries(ROWS)) {
    panels.push({ type: "row", title, gridPos: { x: 0, y: y++, w: GRID_WIDTH, h: 1 } });
    const [w, h] = [GRID_WIDTH / row.length, row[0]?.type === "stat" ? 4 : 8];
    panels.push(...row.map((panel, index) => ({ ...panelModel(panel), gridPos: { x: index * w, y, w, h } })));
    y += h;
  }
  return {
    uid: "upbeat",
    title: "upbeat",
    tags: ["autoscaling"],
    schemaVersion: 39,
    graphTooltip: 1,
    refresh: "30s",
    time: { from: "now-3h", to: "now" },
    templating: {
      list: [
        { type: "datasource", name: "datasource", label: "Prometheus", query: "prometheus" },
        picker("namespace", "Namespace", "label_values(upbeat_object_replicas, object_namespace)"),
        picker(
          "workload",
          "Workload",
          'label_values(upbeat_object_replicas{object_namespace=~"$namespace"}, workload)',
        ),
      ],
    },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
}
