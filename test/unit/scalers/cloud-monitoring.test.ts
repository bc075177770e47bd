import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  cloudMonitoring,
  entra,
  googleKey,
  googleTokens,
  logAnalytics,
} from "../../../dev/servers/vendors/clouds.ts";
import { aggregate } from "../../../src/scalers/gcp/aggregate.ts";
import { outcomeOf, sampleOf } from "../../support/stores.ts";
import { withVendors } from "../../support/vendors.ts";

describe("Cloud Monitoring", () => {
  const parameters = { GoogleApplicationCredentials: googleKey() };
  const int = (value: number) => ({ int64Value: `${value}` });
  async function ask(type: string, metadata: Record<string, string>, series: object[][], more = {}) {
    const { connect, requests } = await withVendors([googleTokens, cloudMonitoring(series, more)]);
    const sample = await sampleOf(connect(type, metadata, { parameters })).catch((error: Error) => error);
    const { url, headers } = requests.at(-1)!;
    return {
      sample,
      address: `${headers["x-origin"]}${url.pathname}`,
      query: Object.fromEntries(url.searchParams),
    };
  }

  test("a subscription's newest point comes from the list API, in the key's project", async () => {
    const { sample, address, query } = await ask("gcp-pubsub", { subscriptionName: "orders" }, [
      [int(7), int(90)],
    ]);
    expect([sample, address]).toEqual([
      { values: [7] },
      "https://monitoring.googleapis.com/v3/projects/shop/timeSeries",
    ]);
    expect(query.filter).toBe(
      'metric.type="pubsub.googleapis.com/subscription/num_undelivered_messages" AND resource.labels.subscription_id="orders" AND resource.labels.project_id="shop"',
    );
    expect(Date.parse(query["interval.endTime"]!) - Date.parse(query["interval.startTime"]!)).toBe(300_000);
  });

  test("a topic of another project is aggregated over its series", async () => {
    const metadata = {
      topicName: "projects/other/topics/orders",
      mode: "SendRequestCount",
      aggregation: "sum",
    };
    const { sample, address, query } = await ask("gcp-pubsub", metadata, [[int(3)], [int(4)]]);
    expect([sample, address, query["aggregation.perSeriesAligner"]]).toEqual([
      { values: [7] },
      expect.stringContaining("/projects/other/"),
      "ALIGN_DELTA",
    ]);
    expect(query.filter).toContain('topic/send_request_count" AND resource.labels.topic_id="orders"');
  });

  test("a filter is aligned and reduced as written", async () => {
    const metadata = {
      projectId: "p",
      filter: "f",
      alignmentPeriodSeconds: "60",
      alignmentAligner: "Rate",
      alignmentReducer: "sum",
    };
    expect(await ask("gcp-stackdriver", metadata, [[{ doubleValue: 0.5 }]])).toMatchObject({
      sample: { values: [0.5] },
      query: {
        "aggregation.alignmentPeriod": "60s",
        "aggregation.perSeriesAligner": "ALIGN_RATE",
        "aggregation.crossSeriesReducer": "REDUCE_SUM",
      },
    });
  });

  test.each<[object, object[][], object, object]>([
    [{}, [], {}, { kind: "empty" }],
    [{ valueIfNull: "2" }, [], {}, { values: [2], caveat: "empty" }],
    [{}, [[int(1)], [int(9)]], {}, { values: [9], lowerBound: expect.any(String) }],
    [
      { valueIfNull: "0" },
      [],
      { executionErrors: [{ code: 14 }] },
      { values: [0], lowerBound: expect.any(String) },
    ],
    [{}, [[{ distributionValue: {} }]], {}, { kind: "badReply" }],
  ])("doubt is no value: %j, %j, %j", async (metadata, series, more, outcome) => {
    expect(
      (await ask("gcp-stackdriver", { projectId: "p", filter: "f", ...metadata }, series, more)).sample,
    ).toMatchObject(outcome);
  });

  test("distributions are merged", () => {
    const bucketOptions = { exponentialBuckets: { numFiniteBuckets: 4, growthFactor: 2, scale: 10 } };
    // Two values in 10..20, and six in 20..40.
    const values = [
      { distributionValue: { count: "2", mean: 15, bucketOptions, bucketCounts: ["0", "2"] } },
      {
        distributionValue: {
          count: "6",
          mean: 31,
          sumOfSquaredDeviation: 16,
          bucketOptions,
          bucketCounts: ["0", "0", "6"],
        },
      },
    ];
    const names = ["count", "sum", "mean", "variance", "percentile25", "percentile100"];
    expect(names.map((name) => aggregate(name, values))).toEqual([8, 216, 27, 50, 20, 40]);
  });

  test("a percentile of plain numbers is one of them, and grows with its rank", () => {
    fc.assert(
      fc.property(fc.array(fc.nat(1000), { minLength: 1 }), fc.nat(99), (numbers, rank) => {
        const [low, high] = [rank, rank + 1].map((one) => aggregate(`percentile${one}`, numbers.map(int)));
        return numbers.includes(low!) && low! <= high!;
      }),
      { seed: 1 },
    );
  });
});

describe("azure-log-analytics", () => {
  const CLIENT = { tenantId: "tenant", clientId: "client", clientSecret: "secret" };
  async function start() {
    const queries = {
      one: { rows: [[4, 100]] },
      none: { rows: [] },
      two: { rows: [[1], [2]] },
      null: { rows: [[null]] },
      partial: { rows: [[3]], error: { code: "PartialError" } },
    };
    const { connect, requests } = await withVendors([entra, logAnalytics(queries)]);
    const trigger = (metadata: object, setting: object = { parameters: CLIENT }) =>
      connect(
        "azure-log-analytics",
        { workspaceId: "logs", query: "one", threshold: "1", ...metadata },
        setting,
      );
    return { trigger, requests };
  }

  test("the first column of the one row is the value", async () => {
    const { trigger } = await start();
    const outcomes = await Promise.all(
      ["one", "none", "two", "null", "bad"].map((query) => outcomeOf(trigger({ query }))),
    );
    expect(outcomes.map((one) => `${one}`.split(":")[0])).toEqual([
      "4",
      "empty",
      "badReply",
      "badReply",
      "rejected",
    ]);
    expect(await sampleOf(trigger({ query: "partial" }))).toMatchObject({
      values: [3],
      lowerBound: expect.any(String),
    });
  });

  test("a trigger sends neither upbeat's identity nor an administrator's secret elsewhere", async () => {
    const { trigger, requests } = await start();
    const own = { podIdentity: { provider: "azure-workload" } };
    expect(trigger({ cloud: "AzureUSGovernment" }, own).origin).toBe("https://api.loganalytics.us");
    expect(() =>
      trigger({ cloud: "Private", logAnalyticsResourceURL: "https://logs.shop.test" }, own),
    ).toThrow("--allow-cloud-identity");
    expect(() => trigger({ unsafeSsl: "true" }, own)).toThrow("--allow-cloud-identity");
    const bound = { parameters: CLIENT, allowedSources: ["api.loganalytics.io"] };
    expect([await outcomeOf(trigger({ cloud: "AzureChinaCloud" }, bound)), requests]).toEqual([
      expect.stringMatching(/^forbidden/),
      [],
    ]);
  });
});
