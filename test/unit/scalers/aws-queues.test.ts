import type { IncomingHttpHeaders } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { queryForm } from "../../../src/scalers/aws/cloudwatch-query.ts";
import { awsCloudwatch } from "../../../src/scalers/aws/cloudwatch.ts";
import { awsSqsQueue } from "../../../src/scalers/aws/sqs.ts";
import { oneProcess, outcomeOf, sampleOf } from "../../support/stores.ts";
import {
  connectTrigger,
  parseTrigger,
  problemsOf,
  readOnce,
  serve,
  type Setting,
} from "../../support/triggers.ts";

const parameters = { awsAccessKeyID: "ID", awsSecretAccessKey: "secret", awsSessionToken: "session-token" };
const QUEUE = {
  queueURL: "https://sqs.eu-west-1.amazonaws.com/123456789012/orders.fifo",
  awsRegion: "eu-west-1",
};
const METRIC = {
  namespace: "Shop",
  metricName: "Backlog",
  dimensionName: "Queue; Stage",
  dimensionValue: "a&b;live",
  targetMetricValue: "5",
  minMetricValue: "2",
  awsRegion: "eu-west-1",
};

async function answering(
  type: string,
  body: string,
  metadata: object = {},
  setting: Setting = {},
  status = 200,
) {
  const requests: { headers: IncomingHttpHeaders; body: string }[] = [];
  const awsEndpoint = await serve(async (request, response) => {
    requests.push({ headers: request.headers, body: await text(request) });
    response.writeHead(status).end(body);
  });
  const usual = type === "aws-sqs-queue" ? QUEUE : METRIC;
  return {
    requests,
    source: oneProcess()(type, { ...usual, awsEndpoint, ...metadata }, { parameters, ...setting }),
  };
}

describe("aws-sqs-queue", () => {
  const counts = (Attributes: object) => JSON.stringify({ Attributes });
  const ALL = counts({
    ApproximateNumberOfMessages: "11",
    ApproximateNumberOfMessagesNotVisible: "4",
    ApproximateNumberOfMessagesDelayed: "50",
  });

  test.each([
    [{}, 15],
    [{ scaleOnInFlight: "false" }, 11],
    [{ scaleOnDelayed: "true" }, 65],
  ])("%j counts %i with one signed call", async (metadata, value) => {
    const { source, requests } = await answering("aws-sqs-queue", ALL, metadata);
    expect(await outcomeOf(source)).toBe(value);
    expect(requests).toHaveLength(1);
    expect(requests[0]!.headers.authorization).toMatch(/Credential=ID\/\d+\/eu-west-1\/sqs\/.*x-amz-target/);
    expect(JSON.parse(requests[0]!.body).QueueUrl).toBe(QUEUE.queueURL);
    expect((await sampleOf(source)).hidesHeldWork ?? false).toBe("scaleOnInFlight" in metadata);
  });

  test.each([
    [200, counts({ ApproximateNumberOfMessages: "11" }), /^badReply: .*NotVisible/],
    [200, "<html>", /^badReply/],
    [400, '{"__type":"com.amazonaws.sqs#QueueDoesNotExist"}', /^rejected: .*400: QueueDoesNotExist$/],
    [400, '{"__type":"com.amazonaws.sqs#RequestThrottled"}', /^throttled/],
    [
      403,
      "<Code>SignatureDoesNotMatch</Code><Message>session-token</Message>",
      /^unauthorized: .*SignatureDoesNotMatch; check the credentials$/,
    ],
  ])("%i %s is a failure", async (status, body, failure) => {
    expect(await outcomeOf((await answering("aws-sqs-queue", body, {}, {}, status)).source)).toMatch(failure);
  });

  test("the metric is named after the queue, from a variable too", async () => {
    expect(awsSqsQueue.describe(parseTrigger(awsSqsQueue, QUEUE).config!)).toMatchObject({
      metric: { name: "aws-sqs-orders-fifo", target: 5 },
    });
    const metadata = { queueURL: "", queueURLFromEnv: "QUEUE", activationQueueLength: "15" };
    const { source } = await answering("aws-sqs-queue", ALL, metadata, { environment: { QUEUE: "mail" } });
    expect(await source.describe!(AbortSignal.timeout(1000))).toEqual([{ name: "aws-sqs-mail", target: 5 }]);
    expect(await sampleOf(source)).toEqual({ values: [15], active: false });
  });

  test.each([
    [{ queueURL: "https://sqs.eu-west-1.amazonaws.com/orders" }, /queueURL must have the path/],
    [{ queueLength: "0" }, /queueLength must be above 0/],
    [{ awsRegion: "example.com/" }, /awsRegion must be a region/],
    [{}, /no credentials/],
  ])("%j is a problem", (metadata, problem) => {
    expect(problemsOf(awsSqsQueue, { ...QUEUE, ...metadata }, { hasAuthentication: false })).toMatch(problem);
  });
});

describe("aws-cloudwatch", () => {
  const series = (status: string, ...points: unknown[]) =>
    `<member><StatusCode>${status}</StatusCode><Values>${points.map((point) => `<member>${point}</member>`).join("")}</Values></member>`;
  const results = (...all: string[]) =>
    `<GetMetricDataResponse><GetMetricDataResult><MetricDataResults>${all.join("")}</MetricDataResults></GetMetricDataResult></GetMetricDataResponse>`;
  const strict = { ignoreNullValues: "false" };

  test.each([
    ["the newest point, with no floor", results(series("Complete", 0.5, 9)), {}, 0.5],
    ["no point", results(series("Complete")), strict, /^empty/],
    ["no series", results(), strict, /^empty/],
    ["several series", results(series("Complete", 1), series("Complete", 2)), {}, /2 series/],
    ["Forbidden", results(series("Forbidden")), {}, /forbids/],
    ["InternalError", results(series("InternalError", 1)), {}, /^serverError/],
    ["a partial result without a point", results(series("PartialData")), {}, /^partial/],
    ["NaN", results(series("Complete", "NaN")), {}, /not a finite number/],
    ["another service's XML", "<ok/>", {}, /not CloudWatch's/],
    ["an entity", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, /not XML/],
    ["deep nesting", "<a>".repeat(25_000), {}, /not XML/],
    ["many carriage returns", `<a>${`${"é".repeat(34)}\r`.repeat(29_000)}</a>`, {}, /not CloudWatch's/],
    ["too many lines", `<a>${"\r\n".repeat(400_000)}</a>`, {}, /too large/],
    ["too many tags", `<a>${"<b/>".repeat(50_000)}</a>`, {}, /too large/],
  ])("%s", async (_name, body, metadata, outcome) => {
    const { source } = await answering("aws-cloudwatch", body, metadata);
    expect(await outcomeOf(source)).toEqual(
      typeof outcome === "number" ? outcome : expect.stringMatching(outcome),
    );
  });

  test("a stand-in for no data is reported", async () => {
    const { source } = await answering("aws-cloudwatch", results(series("Complete")));
    expect(await sampleOf(source)).toEqual({ values: [2], caveat: "empty" });
  });

  test.each([
    ["PartialData", results(series("PartialData", 7)), "partial"],
    [
      "a further page",
      results(series("PartialData", 7)).replace("</GetMetricDataResult>", "<NextToken>a</NextToken>$&"),
      undefined,
    ],
    [
      "a message",
      results(series("Complete", 7)).replace("</GetMetricDataResult>", "<Messages><member/></Messages>$&"),
      "partial",
    ],
    [
      "a message of its series",
      results(series("Complete", 7).replace("<Values>", "<Messages><member/></Messages>$&")),
      "partial",
    ],
  ])("a point with %s", async (_name, body, caveat) => {
    const { source } = await answering("aws-cloudwatch", body);
    expect(await sampleOf(source)).toEqual({ values: [7], caveat, lowerBound: caveat && expect.any(String) });
  });

  test.each([
    [400, expect.stringContaining("may be late")],
    [2000, undefined],
  ])("no point in the window, when the newest is %d s older than its end", async (ageS, lowerBound) => {
    const awsEndpoint = await serve(async (request, response) => {
      const form = new URLSearchParams(await text(request));
      const spanS = (Date.parse(form.get("EndTime")!) - Date.parse(form.get("StartTime")!)) / 1000;
      response.end(results(spanS >= ageS ? series("Complete", 50) : series("Complete")));
    });
    const setting = { parameters, surroundings: { emptyResult: "hold" as const } };
    const sample = await readOnce(connectTrigger(awsCloudwatch, { ...METRIC, awsEndpoint }, setting));
    expect([sample.values, sample.lowerBound]).toEqual([[2], lowerBound]);
  });

  test("the window ends on a whole period before the offset", () => {
    const timing = {
      metricStatPeriod: "60",
      metricCollectionTime: "180",
      metricEndTimeOffset: "90",
      awsAccountId: "42",
    };
    const { config } = parseTrigger(awsCloudwatch, { ...METRIC, ...timing });
    expect(
      Object.fromEntries(new URLSearchParams(queryForm(config!, Date.parse("2026-03-01T10:10:20Z")))),
    ).toMatchObject({
      StartTime: "2026-03-01T10:05:00.000Z",
      EndTime: "2026-03-01T10:08:00.000Z",
      ScanBy: "TimestampDescending",
      "MetricDataQueries.member.1.AccountId": "42",
      "MetricDataQueries.member.1.MetricStat.Metric.Dimensions.member.1.Value": "a&b",
      "MetricDataQueries.member.1.MetricStat.Metric.Dimensions.member.2.Name": "Stage",
    });
  });

  test.each([
    [{ dimensionValue: "a" }, /as many items/],
    [{ metricStatPeriod: "0" }, /multiple of 60/],
    [{ metricStatPeriod: "20" }, /^$/],
    [{ metricCollectionTime: "400" }, /multiple of metricStatPeriod/],
    [{ metricEndTimeOffset: "9000000000000000" }, /455 days/],
    [{ metricUnit: "Kilobytes/Minute" }, /Kilobytes\/Second/],
    [{ namespace: "" }, /namespace is required/],
    [{ namespace: "", expression: "SELECT 1" }, /^$/],
  ])("the problems of %j", (metadata, problem) => {
    expect(problemsOf(awsCloudwatch, { ...METRIC, ...metadata })).toMatch(problem);
  });
});

// Connecting does no I/O, so none of these addresses is called.
test.each([
  ["aws-sqs-queue", QUEUE, "sqs"],
  ["aws-cloudwatch", METRIC, "monitoring"],
])("%s sends upbeat's own identity only to its own service, and nothing unsigned", (type, usual, service) => {
  const connect = (metadata: object, setting: Setting = { podIdentity: { provider: "aws" } }) =>
    oneProcess()(type, { ...usual, ...metadata }, setting);
  expect(connect({}).origin).toBe(`https://${service}.eu-west-1.amazonaws.com`);
  expect(connect({ awsRegion: "cn-north-1" }).origin).toBe(`https://${service}.cn-north-1.amazonaws.com.cn`);
  for (const awsEndpoint of [
    "https://x.execute-api.eu-west-1.amazonaws.com",
    `http://${service}.eu-west-1.amazonaws.com`,
  ]) {
    expect(() => connect({ awsEndpoint })).toThrow("identity goes only to");
    expect(() => connect({ awsEndpoint, identityOwner: "operator" }, {})).toThrow("identity goes only to");
  }
  expect(() => connect({ awsRegion: "s3-us-west-2" })).toThrow("none of AWS's");
  expect(() => connect({}, {})).toThrow("needs the parameter awsAccessKeyID");
  expect(connect({}, { parameters }).key).not.toBe(
    connect({}, { parameters: { ...parameters, awsSecretAccessKey: "other" } }).key,
  );
});
