import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import { AWS_PARAMETERS } from "../../identity/aws.ts";
import { parserOf, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { FORM } from "../../identity/oauth.ts";
import { described, metricOf } from "../messaging/metric.ts";
import { elementsAt, parseXml, textAt, type Element } from "../messaging/xml.ts";
import { variablesOf } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { QUERY_FIELDS, queryForm, queryProblems } from "./cloudwatch-query.ts";
import { AWS_FIELDS, awsProblems, awsService } from "./service.ts";

const FIELDS = {
  targetMetricValue: { kind: "target", required: true, description: "The HPA's target." },
  activationTargetMetricValue: {
    kind: "number",
    default: "0",
    description: "The trigger is active above this.",
  },
  minMetricValue: {
    kind: "number",
    required: true,
    description: "Stands in for no data. It is not a floor.",
  },
  ignoreNullValues: {
    kind: "boolean",
    description: "Serve minMetricValue when there is no data. If absent, --empty-result decides.",
  },
  ...QUERY_FIELDS,
  ...AWS_FIELDS,
} as const satisfies Fields;

/** Undefined if CloudWatch has no point in the window. */
function newestPoint(reply: Element): number | undefined {
  const [results] = elementsAt(reply, "GetMetricDataResult", "MetricDataResults");
  if (!results) throw new SourceError("badReply", "the reply is not CloudWatch's; check awsEndpoint");
  const [series, ...others] = elementsAt(results, "member");
  if (!series) return undefined;
  if (others.length > 0) {
    const message = `the query gave ${others.length + 1} series; combine them into one, as with SUM(…)`;
    throw new SourceError("badReply", message);
  }
  const status = textAt(series, "StatusCode");
  if (status === "Forbidden") {
    throw new SourceError("rejected", "CloudWatch forbids the query; check the role and awsAccountId");
  }
  if (status === "InternalError")
    throw new SourceError("serverError", "CloudWatch reports an internal error");
  const point = textAt(series, "Values", "member");
  if (point === undefined) {
    if (status !== "PartialData") return undefined;
    throw new SourceError("partial", "CloudWatch gave only part of the result; shorten metricCollectionTime");
  }
  if (point && Number.isFinite(Number(point))) return Number(point);
  throw new SourceError("badReply", "the newest point is not a finite number; check the expression");
}

export const awsCloudwatch: Scaler<ConfigOf<typeof FIELDS>> = {
  type: "aws-cloudwatch",
  kedaName: "awsCloudwatchScaler",
  fields: FIELDS,
  parameters: AWS_PARAMETERS,

  parse: parserOf(FIELDS, (config, context) => [...queryProblems(config), ...awsProblems(config, context)]),

  describe: (config) =>
    described(metricOf("aws-cloudwatch", config.targetMetricValue), config.activationTargetMetricValue),

  variables: variablesOf,

  connect(config, credentials, { network, emptyResult }) {
    const { api, path } = awsService("monitoring", config, credentials, network);
    const standIn = (config.ignoreNullValues ?? emptyResult === "zero") ? config.minMetricValue : undefined;
    return {
      key: digest("aws-cloudwatch", api.key, path, queryForm(config, 0), config.metricEndTimeOffset, standIn),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        const body = queryForm(config, Date.now());
        const reply = await api.send(
          { method: "POST", path, headers: { "content-type": FORM }, body },
          signal,
        );
        const value = newestPoint(await parseXml(reply.body));
        if (value !== undefined) return { values: [value] };
        if (standIn !== undefined) return { values: [standIn], caveat: "empty" };
        const advice = "check the dimensions, or allow for late data with metricCollectionTime";
        throw new SourceError("empty", `CloudWatch has no point in the window; ${advice}`);
      },
    };
  },
};
