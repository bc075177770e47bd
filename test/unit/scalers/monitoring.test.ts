import { describe, expect, test } from "vitest";
import { freePort } from "../../../dev/machine/ports.ts";
import * as mocks from "../../../dev/servers/vendors/monitoring.ts";
import type { Problem } from "../../../src/model/problem.ts";
import { planTriggers } from "../../../src/spec/triggers.ts";
import { outcomeOf, sampleOf } from "../../support/stores.ts";
import { withVendors } from "../../support/vendors.ts";

const lowerBound = (value: number, why: string) => ({
  values: [value],
  lowerBound: expect.stringContaining(why),
});

describe("datadog", () => {
  const KEYS = { apiKey: "api", appKey: "app" };
  async function start() {
    const queries = {
      "one{*}": [[1, 2, 3, null]],
      "two{*}": [[2], [6]],
      "gap{*}": [[8], [null]],
      "none{*}": [],
    };
    const { connect, requests } = await withVendors([mocks.datadog(queries), mocks.datadogAgent("2500m")]);
    const trigger = (metadata: object, parameters: object = KEYS) =>
      connect("datadog", { queryValue: "1", ...metadata }, { parameters: { ...parameters } });
    return { trigger, requests };
  }

  test.each([
    [{ query: "one{*}" }, 3],
    [{ query: "one{*}", lastAvailablePointOffset: "1" }, 2],
    [{ query: "two{*}", queryAggregator: "average" }, 4],
    [{ query: "two{*}", queryAggregator: "max" }, 6],
    [{ query: "none{*}", metricUnavailableValue: "7" }, 7],
    [{ query: "two{*}" }, expect.stringMatching(/^badReply: .*queryAggregator/)],
    [{ query: "none{*}" }, expect.stringMatching(/^empty/)],
    [{ query: "bad{*}", metricUnavailableValue: "0" }, expect.stringMatching(/^rejected/)],
  ])("%j gives %s", async (metadata, outcome) => {
    expect(await outcomeOf((await start()).trigger(metadata))).toEqual(outcome);
  });

  test.each([
    ["global", undefined, ["Value"]],
    ["Average", undefined, ["AverageValue"]],
    ["", "Value", ["Value"]],
    ["global", "AverageValue", [expect.stringContaining("excludes")]],
    ["total", undefined, [expect.stringContaining("global or average")]],
  ] as const)("the key type: %j beside the metricType %s gives %j", (type, metricType, outcome) => {
    const metadata = { query: "one{*}", queryValue: "1", type };
    const problems: Problem[] = [];
    const plans = planTriggers(
      [{ type: "datadog", metadata, metricType, authenticationRef: { name: "keys" } }],
      { namespace: "shop", objectName: "web", underFormula: false },
      problems,
    );
    expect([...plans.map((plan) => plan.metricType), ...problems.map(({ message }) => message)]).toEqual(
      outcome,
    );
  });

  test("a series with no point does not replace the others", async () => {
    const source = (await start()).trigger({
      query: "gap{*}",
      queryAggregator: "max",
      metricUnavailableValue: "0",
    });
    expect(await sampleOf(source)).toMatchObject(lowerBound(8, "1 of 2 series"));
  });

  test("the window and the site are the trigger's", async () => {
    const { trigger, requests } = await start();
    await sampleOf(
      trigger(
        { query: "one{*}", age: "120", timeWindowOffset: "600" },
        { ...KEYS, datadogSite: "datadoghq.eu" },
      ),
    );
    const [from, to] = ["from", "to"].map((name) => Number(requests[0]!.url.searchParams.get(name)));
    expect([requests[0]!.headers["x-origin"], to! - from!, Date.now() / 1000 - to! >= 600]).toEqual([
      "https://api.datadoghq.eu",
      120,
      true,
    ]);
  });

  test("the Cluster Agent gives a quantity", async () => {
    const { trigger } = await start();
    const parameters = {
      datadogMetricsService: "agent",
      datadogNamespace: "datadog",
      authMode: "bearer",
      token: "agent",
    };
    const metric = (datadogMetricName: string) =>
      trigger(
        { useClusterAgentProxy: "true", datadogMetricNamespace: "shop", datadogMetricName },
        parameters,
      );
    expect([metric("waiting").origin, await outcomeOf(metric("waiting"))]).toEqual([
      "https://agent.datadog:8443",
      2.5,
    ]);
    expect(await outcomeOf(metric("other"))).toMatch(/^empty/);
  });
});

describe("new-relic", () => {
  async function trigger(nrql: string, metadata = {}) {
    const queries = {
      one: [{ count: 12 }],
      percentile: [{ "percentile.duration": { "95": 0.5 } }],
      series: [{ beginTimeSeconds: 1e9, endTimeSeconds: 1e9, count: 3 }, { count: 9 }],
      null: [{ "average.duration": null }],
    };
    const { connect } = await withVendors([mocks.newRelic(queries)]);
    return connect(
      "new-relic",
      { account: "42", threshold: "1", nrql, ...metadata },
      { parameters: { queryKey: "user-key" } },
    );
  }

  test("one number is the value, and several are a lower bound", async () => {
    expect([await outcomeOf(await trigger("one")), await outcomeOf(await trigger("percentile"))]).toEqual([
      12, 0.5,
    ]);
    expect(await sampleOf(await trigger("series"))).toMatchObject(lowerBound(9, "2 values"));
    expect(await outcomeOf(await trigger("broken"))).toMatch(/^rejected/);
    expect((await trigger("one", { region: "eu" })).origin).toBe("https://api.eu.newrelic.com");
  });

  test("no data lowers no count, unless the manifest says that it is 0", async () => {
    expect(await sampleOf(await trigger("null"))).toMatchObject(lowerBound(0, "noDataError"));
    expect(await sampleOf(await trigger("null", { noDataError: "false" }))).toEqual({
      values: [0],
      caveat: "empty",
    });
    expect(await outcomeOf(await trigger("null", { noDataError: "true" }))).toMatch(/^empty/);
  });
});

describe("elasticsearch", () => {
  const hits = (value: number, relation = "eq") => ({ hits: { total: { value, relation } } });
  async function start() {
    const { connect, url, requests } = await withVendors([
      mocks.elasticsearch({
        "a,b": { ...hits(5), aggregations: { text: { value: "1.5" }, none: { value: null } } },
        late: { ...hits(2), timed_out: true },
        red: { ...hits(2), _shards: { total: 2, failed: 1 } },
        unassigned: { ...hits(2), _shards: { total: 2, successful: 1, failed: 0 } },
        many: hits(10_000, "gte"),
        "none-*": { ...hits(0), _shards: { total: 0, failed: 0 } },
      }),
    ]);
    const usual = {
      addresses: url,
      index: "a; b",
      query: "{}",
      valueLocation: "hits.total.value",
      targetValue: "1",
    };
    const trigger = (metadata = {}, parameters: object = { username: "elastic", password: "secret" }) =>
      connect("elasticsearch", { ...usual, ...metadata }, { parameters: { ...parameters } });
    return { trigger, url, requests };
  }

  test.each([
    [{}, 5],
    [{ valueLocation: "aggregations.text.value" }, 1.5],
    [{ valueLocation: "aggregations.none.value" }, expect.stringMatching(/^empty/)],
    [{ valueLocation: "aggregations.none.value", ignoreNullValues: "true" }, 0],
    [{ index: "gone", ignoreNullValues: "true" }, expect.stringMatching(/^rejected: .*no such index/)],
  ])("%j gives %s", async (metadata, outcome) => {
    expect(await outcomeOf((await start()).trigger(metadata))).toEqual(outcome);
  });

  test.each([
    ["late", 2, "cut short"],
    ["red", 2, "shards"],
    ["unassigned", 2, "shards"],
    ["many", 10_000, "track_total_hits"],
    ["none-*", 0, "no index matches"],
  ])("a search of %s is a lower bound", async (index, value, why) => {
    expect(await sampleOf((await start()).trigger({ index }))).toMatchObject(lowerBound(value, why));
  });

  test("a template gets its parameters, past a node that is down", async () => {
    const { trigger, url, requests } = await start();
    const addresses = `http://127.0.0.1:${await freePort()},${url}`;
    expect(
      await outcomeOf(
        trigger({ addresses, query: "", searchTemplateName: "jobs", parameters: "after:10:30; kind:mail" }),
      ),
    ).toBe(5);
    expect([requests[0]!.url.pathname, JSON.parse(requests[0]!.body)]).toEqual([
      "/a,b/_search/template",
      { id: "jobs", params: { after: "10:30", kind: "mail" } },
    ]);
  });

  test("a cloudID gives the address", async () => {
    const source = (await start()).trigger(
      { addresses: "" },
      { cloudID: `shop:${btoa("es.test$abc$kibana")}`, apiKey: "encoded" },
    );
    expect([source.origin, await outcomeOf(source)]).toEqual(["https://abc.es.test", 5]);
  });
});

describe("solace-event-queue", () => {
  async function trigger(metadata: object, state = "up") {
    const standby = await withVendors([mocks.solace("standby")]);
    const { connect, url } = await withVendors([
      mocks.solace(state, { count: 30, msgSpoolUsage: 2 ** 21, averageRxMsgRate: 4 }),
    ]);
    const usual = {
      solaceSempBaseURL: `${standby.url}, ${url}`,
      messageVpn: "shop",
      queueName: "orders/new",
    };
    return connect(
      "solace-event-queue",
      { ...usual, ...metadata },
      { parameters: { username: "admin", password: "secret" } },
    );
  }

  test("each target is a metric, read from the broker that is up", async () => {
    const source = await trigger({ messageCountTarget: "10", messageSpoolUsageTarget: "1" });
    expect(await source.describe!(AbortSignal.timeout(1000))).toEqual([
      { name: "solace-orders-new-msgcount", target: 10 },
      { name: "solace-orders-new-msgspoolusage", target: 2 ** 20 },
    ]);
    expect(await sampleOf(source)).toEqual({ values: [30, 2 ** 21], active: true });
  });

  test("it is idle only if all three measures are", async () => {
    const high = {
      messageReceiveRateTarget: "1",
      activationMessageReceiveRateTarget: "4",
      activationMessageCountTarget: "30",
    };
    expect(await sampleOf(await trigger(high))).toEqual({ values: [4], active: true });
    expect(await sampleOf(await trigger({ ...high, activationMessageSpoolUsageTarget: "2" }))).toEqual({
      values: [4],
      active: false,
    });
  });

  test("a standby's zeros, and a missing queue, are errors", async () => {
    expect(await outcomeOf(await trigger({ messageCountTarget: "1" }, "standby"))).toMatch(
      /^serverError: .*not up/,
    );
    expect(await outcomeOf(await trigger({ messageCountTarget: "1", queueName: "other" }))).toMatch(
      /^rejected: .*queueName/,
    );
  });
});
