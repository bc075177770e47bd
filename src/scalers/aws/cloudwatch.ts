import { digest } from "../../net/digest.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { blind, emptyRule, witnessed, type Verdict } from "../empty.ts";
import { activation, parserOf, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { FORM } from "../../identity/oauth.ts";
import { elementsAt, parseXml, textAt, type Element } from "../messaging/xml.ts";
import { variablesOf } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { QUERY_FIELDS, queryForm, queryProblems } from "./cloudwatch-query.ts";
import { AWS_FIELDS, awsProblems, awsService } from "./service.ts";
import { described } from "../base/metric.ts";
import { atLeast } from "../base/replies.ts";

/** A point may be this late. A metric that has had none for as long is taken to be idle. */
export const LATE_POINT_SECONDS = 600;

const PARTIAL = "CloudWatch gave only part of the result; narrow the query, or shorten metricCollectionTime";

const FIELDS = {
  targetMetricValue: { kind: "target", required: true, description: "The HPA's target." },
  activationTargetMetricValue: activation(),
  minMetricValue: {
    kind: "number",
    required: true,
    description: "Stands in for no data. It is not a floor.",
  },
  ignoreNullValues: {
    kind: "boolean",
    description: "Count no data as minMetricValue, or as an error. If absent, --empty-result decides.",
  },
  ...QUERY_FIELDS,
  ...AWS_FIELDS,
} as const satisfies Fields;

interface Answer {
  /** Undefined if CloudWatch has no point in the window. */
  value: number | undefined;
  partial: boolean;
}

function newestPoint(reply: Element): Answer {
  const [results] = elementsAt(reply, "GetMetricDataResult", "MetricDataResults");
  if (!results) badReply("the reply is not CloudWatch's; check awsEndpoint");
  const [series, ...others] = elementsAt(results, "member");
  // A message says that a limit was met, such as the 10,000 metrics of a Metrics Insights query.
  const hasMessages = elementsAt(reply, "GetMetricDataResult", "Messages", "member").length > 0;
  if (!series) return { value: undefined, partial: hasMessages };
  if (others.length > 0) {
    const message = `the query gave ${others.length + 1} series; combine them into one, as with SUM(…)`;
    badReply(message);
  }
  const status = textAt(series, "StatusCode");
  if (status === "Forbidden") {
    throw new SourceError("rejected", "CloudWatch forbids the query; check the role and awsAccountId");
  }
  if (status === "InternalError")
    throw new SourceError("serverError", "CloudWatch reports an internal error");
  const point = textAt(series, "Values", "member");
  // The newest point comes first, so a further page holds only older ones.
  const isPaged = point !== undefined && Boolean(textAt(reply, "GetMetricDataResult", "NextToken"));
  const partial =
    hasMessages ||
    elementsAt(series, "Messages", "member").length > 0 ||
    (status === "PartialData" && !isPaged);
  if (point === undefined) return { value: undefined, partial };
  if (point && Number.isFinite(Number(point))) return { value: Number(point), partial };
  badReply("the newest point is not a finite number; check the expression");
}

/** Many metrics have no point for a period without events, so only time tells a late point from none. */
function verdictOn(earlier: Answer): Verdict {
  if (earlier.value === undefined && !earlier.partial) return { kind: "unseen" };
  const cause = "the metric had a point just before the window, so the next may be late";
  return { kind: "ended", lowerBound: blind(cause, "allow for that with metricCollectionTime") };
}

export const awsCloudwatch: Scaler<ConfigOf<typeof FIELDS>> = {
  type: "aws-cloudwatch",
  kedaName: "awsCloudwatchScaler",
  fields: FIELDS,
  parameters: AWS_PARAMETERS,

  parse: parserOf(FIELDS, (config, context) => [...queryProblems(config), ...awsProblems(config, context)]),

  describe: (config) =>
    described("aws-cloudwatch", config.targetMetricValue, config.activationTargetMetricValue),

  variables: variablesOf,

  connect(config, credentials, surroundings) {
    const { api, path } = awsService("monitoring", config, credentials, surroundings.network);
    const { minMetricValue: standIn, metricStatPeriod: period, metricEndTimeOffset } = config;
    const rule = emptyRule(config.ignoreNullValues, surroundings);
    const ask = async (signal: AbortSignal, moreSeconds = 0): Promise<Answer> => {
      const metricCollectionTime = config.metricCollectionTime + moreSeconds;
      const body = queryForm({ ...config, metricCollectionTime }, Date.now());
      const reply = await api.send({ method: "POST", path, headers: { "content-type": FORM }, body }, signal);
      return newestPoint(await parseXml(reply.body));
    };
    const askWitnesses = async (signal: AbortSignal): Promise<Verdict> =>
      verdictOn(await ask(signal, Math.ceil(LATE_POINT_SECONDS / period) * period));
    const timeoutMs = DEFAULT_TIMEOUT_MS;
    return {
      key: digest("aws-cloudwatch", api.key, path, queryForm(config, 0), metricEndTimeOffset, standIn, rule),
      origin: api.origin,
      timeoutMs,
      async read(signal, _metrics, context) {
        const startedAt = performance.now();
        const { value, partial } = await ask(signal);
        if (value !== undefined) return partial ? atLeast(value, PARTIAL) : { values: [value] };
        if (partial) {
          const message = "CloudWatch gave only part of the result; shorten metricCollectionTime";
          throw new SourceError("partial", message);
        }
        if (rule === "hold")
          return witnessed({ standIn, signal, timeoutMs, startedAt, askWitnesses }, context);
        if (rule === "zero") return { values: [standIn], caveat: "empty" };
        const advice = "check the dimensions, or allow for late data with metricCollectionTime";
        throw new SourceError("empty", `CloudWatch has no point in the window; ${advice}`);
      },
    };
  },
};
