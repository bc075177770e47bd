import type { Problem } from "../../model/problem.ts";
import { problemAt, type ConfigOf, type Fields } from "../fields.ts";

const AMOUNTS = ["", "Kilo", "Mega", "Giga", "Tera"].flatMap((size) =>
  size ? [`${size}bytes`, `${size}bits`] : ["Bytes", "Bits"],
);
const UNITS = [
  ...["Seconds", "Microseconds", "Milliseconds", "Percent", "None"],
  ...["Count", ...AMOUNTS].flatMap((unit) => [unit, `${unit}/Second`]),
];
// CloudWatch keeps no data for longer.
const MAX_SECONDS = 455 * 86_400;

export const QUERY_FIELDS = {
  expression: {
    kind: "string",
    description: "An expression or Metrics Insights query, in place of the next four.",
  },
  namespace: { kind: "string", description: "The metric's namespace, such as AWS/SQS." },
  metricName: { kind: "string", description: "The metric's name." },
  dimensionName: { kind: "string", description: "The dimensions' names, between semicolons." },
  dimensionValue: { kind: "string", description: "Their values, in the same order." },
  metricStat: { kind: "string", default: "Average", description: "The statistic, such as Sum or p95." },
  metricUnit: { kind: "string", description: "One of CloudWatch's units, such as Count." },
  metricStatPeriod: {
    kind: "integer",
    default: "300",
    description: "Seconds to a point: 1, 5, 10, 20, 30 or whole minutes.",
  },
  metricCollectionTime: {
    kind: "integer",
    default: "300",
    description: "Seconds to look back, in whole periods.",
  },
  metricEndTimeOffset: { kind: "integer", default: "0", description: "The latest seconds to leave out." },
  awsAccountId: { kind: "string", description: "The account that has the metric, if it is another." },
} as const satisfies Fields;

type Query = ConfigOf<typeof QUERY_FIELDS>;

function split(text = ""): string[] {
  return text.split(";").map((item) => item.trim());
}

function metricProblems(query: Query): Problem[] {
  const absent = (["namespace", "metricName", "dimensionName", "dimensionValue"] as const)
    .filter((key) => query[key] === undefined)
    .map((key) => problemAt("error", key, "is required, unless there is an expression; add it"));
  if (absent.length > 0) return absent;
  if (split(query.dimensionName).length !== split(query.dimensionValue).length) {
    return [problemAt("error", "dimensionValue", "must have as many items as dimensionName")];
  }
  if (query.metricUnit === undefined || UNITS.includes(query.metricUnit)) return [];
  return [problemAt("error", "metricUnit", `must be one of ${UNITS.join(", ")}`)];
}

function timeProblems(query: Query): Problem[] {
  const { metricStatPeriod: period, metricCollectionTime: span } = query;
  if (![1, 5, 10, 20, 30].includes(period) && (period < 60 || period % 60 !== 0)) {
    return [problemAt("error", "metricStatPeriod", "must be 1, 5, 10, 20, 30 or a multiple of 60")];
  }
  if (span < 0 || span % period !== 0) {
    return [problemAt("error", "metricCollectionTime", `must be a multiple of metricStatPeriod (${period})`)];
  }
  return (["metricStatPeriod", "metricCollectionTime", "metricEndTimeOffset"] as const)
    .filter((key) => Math.abs(query[key]) > MAX_SECONDS)
    .map((key) => problemAt("error", key, "is in seconds, and must be under 455 days"));
}

export function queryProblems(query: Query): Problem[] {
  return [...(query.expression === undefined ? metricProblems(query) : []), ...timeProblems(query)];
}

function metricParameters(query: Query): Record<string, string | undefined> {
  const values = split(query.dimensionValue);
  const dimensions = split(query.dimensionName).flatMap((name, index): [string, string | undefined][] => [
    [`MetricStat.Metric.Dimensions.member.${index + 1}.Name`, name],
    [`MetricStat.Metric.Dimensions.member.${index + 1}.Value`, values[index]],
  ]);
  return {
    "MetricStat.Metric.Namespace": query.namespace,
    "MetricStat.Metric.MetricName": query.metricName,
    ...Object.fromEntries(dimensions),
    "MetricStat.Period": `${query.metricStatPeriod}`,
    "MetricStat.Stat": query.metricStat,
    "MetricStat.Unit": query.metricUnit,
  };
}

/** The form of a GetMetricData call. Its window ends on a whole period, so the newest point is complete. */
export function queryForm(query: Query, nowMs: number): string {
  const { expression, metricStatPeriod: period } = query;
  const end = Math.floor((nowMs / 1000 - query.metricEndTimeOffset) / period) * period;
  const form = new URLSearchParams({
    Action: "GetMetricData",
    Version: "2010-08-01",
    ScanBy: "TimestampDescending",
    StartTime: new Date((end - query.metricCollectionTime) * 1000).toISOString(),
    EndTime: new Date(end * 1000).toISOString(),
  });
  const member = expression ? { Expression: expression, Period: `${period}` } : metricParameters(query);
  for (const [name, value] of Object.entries({ Id: "q1", AccountId: query.awsAccountId, ...member })) {
    if (value !== undefined) form.set(`MetricDataQueries.member.1.${name}`, value);
  }
  return form.toString();
}
