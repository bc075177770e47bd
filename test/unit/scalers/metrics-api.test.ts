import type { IncomingMessage } from "node:http";
import { describe, expect, test } from "vitest";
import { metricsApi } from "../../../src/scalers/metrics-api/index.ts";
import { issue } from "../../support/certificates.ts";
import {
  connectTrigger,
  parseTrigger,
  problemsOf,
  readOnce,
  serve,
  type Setting,
} from "../../support/triggers.ts";

const METADATA = { url: "http://stats.shop/", valueLocation: "n", targetValue: "10" };
const connect = (metadata: Record<string, string>, setting?: Setting) =>
  connectTrigger(metricsApi, { ...METADATA, ...metadata }, setting);

test("the metric is named as KEDA names it", () => {
  const metadata = { ...METADATA, valueLocation: 'a.#(b=="c:d/e%").F', activationTargetValue: "2" };
  expect(metricsApi.describe(parseTrigger(metricsApi, metadata).config!)).toEqual({
    kind: "external",
    metric: { name: 'metric-api-a-#-b=="c-d-e-"--F', target: 10 },
    activationThreshold: 2,
  });
});

test.each([
  [{ format: "xml" }, /^error: format .*"xml"/],
  [{ targetValue: "0" }, /^error: targetValue is required/],
  [{ valueLocation: "a.@pretty" }, /^error: valueLocation uses the modifier @pretty/],
  [{ valueLocation: "$.a[0]" }, /^warning: valueLocation looks like JSONPath/],
  [{ url: "http://stats:80", aggregateFromKubeServiceEndpoints: "true" }, /^error: url .*SERVICE.NAMESPACE/],
])("%j draws a problem", (metadata, message) => {
  expect(problemsOf(metricsApi, { ...METADATA, ...metadata })).toMatch(message);
});

test("a formula needs no targetValue", () => {
  expect(problemsOf(metricsApi, { ...METADATA, targetValue: "" }, { underFormula: true })).toBe("");
});

test("triggers share a query only if they read the same value", () => {
  const key = connect({}).key;
  expect(connect({ targetValue: "99" }).key).toBe(key);
  const others = [{ valueLocation: "m" }, { format: "yaml" }, { aggregateFromKubeServiceEndpoints: "true" }];
  for (const other of others) expect(connect(other).key).not.toBe(key);
});

test.each([
  [{ authMode: "bearer" }, { token: "t" }, { headers: { authorization: "Bearer t" } }],
  [{ authMode: "basic" }, { username: "u", password: "p" }, { headers: { authorization: "Basic dTpw" } }],
  [{ authMode: "apiKey" }, { apiKey: "k" }, { headers: { "x-api-key": "k" } }],
  [{ authMode: "apiKey", keyParamName: "Key" }, { apiKey: "k" }, { headers: { key: "k" } }],
  [{ authMode: "apiKey", method: "query" }, { apiKey: "k&" }, { url: "/s?a=1&api_key=k%26" }],
  [{ authMode: "custom" }, { customAuthHeader: "X-A", customAuthValue: "v" }, { headers: { "x-a": "v" } }],
])("%j is sent", async (metadata, parameters, expected) => {
  let seen: IncomingMessage | undefined;
  const origin = await serve((request, response) => {
    seen = request;
    response.end('{"n": 3}');
  });
  expect(await readOnce(connect({ url: `${origin}/s?a=1`, ...metadata }, { parameters }))).toEqual({
    values: [3],
  });
  expect({ url: seen!.url, headers: seen!.headers }).toMatchObject(expected);
});

test("the tls mode presents its certificate", async () => {
  const ca = await issue();
  const { cert, key } = await issue({ issuer: ca });
  const url = await serve((_, response) => response.end('{"n": 3}'), {
    cert,
    key,
    ca: ca.cert,
    requestCert: true,
  });
  const parameters = { ca: ca.cert, cert, key };
  expect(await readOnce(connect({ url, authMode: "tls" }, { parameters }))).toEqual({ values: [3] });
  await expect(readOnce(connect({ url }, { parameters }))).rejects.toMatchObject({ kind: "connection" });
});

test.each([
  [202, '{"n": 3}', "rejected"],
  [503, '{"n": 3}', "serverError"],
  [200, `{"n": 3}${" ".repeat(5e6)}`, "badReply"],
])("only a 200 of a fit size counts (%i)", async (status, body, kind) => {
  const url = await serve((_, response) => response.writeHead(status).end(body));
  await expect(readOnce(connect({ url }))).rejects.toMatchObject({ kind });
});

// kube-apiserver refuses loopback addresses in an EndpointSlice, so these are scripted.
describe("endpoint aggregation", () => {
  async function slice(answer: number | "fails" | "hangs", endpoint = {}) {
    const origin = await serve(({ url }, response) => {
      if (answer === "hangs") return;
      response.writeHead(answer === "fails" || url !== "/stats?q=1" ? 500 : 200).end(`{"n": ${answer}}`);
    });
    return {
      addressType: "IPv4",
      ports: [{ port: Number(new URL(origin).port) }],
      endpoints: [{ addresses: ["127.0.0.1"], targetRef: { uid: origin }, ...endpoint }],
    };
  }

  function read(items: object[], metadata = {}, { surroundings, ...setting }: Setting = {}) {
    const request = async <T>(_: string, path: string) => {
      expect(path).toMatch(
        "/namespaces/jobs/endpointslices?labelSelector=kubernetes.io%2Fservice-name%3Dstats&",
      );
      // One slice a page.
      const page = Number(/continue=(\d+)/.exec(path)?.[1] ?? 0);
      return {
        items: items.slice(page, page + 1),
        metadata: { continue: items[page + 1] && `${page + 1}` },
      } as T;
    };
    const all = {
      url: "http://stats.jobs:80/stats?q=1",
      aggregateFromKubeServiceEndpoints: "true",
      ...metadata,
    };
    return readOnce(connect(all, { ...setting, surroundings: { kube: { request }, ...surroundings } }));
  }

  test.each(Object.entries({ average: 4, sum: 8, max: 6, min: 2 }))("%s", async (aggregationType, value) => {
    const slices = [
      await slice(2),
      await slice(6),
      await slice(99, { conditions: { ready: false, terminating: true } }),
    ];
    expect(await read(slices, { aggregationType })).toEqual({ values: [value] });
  });

  test("a pod in two slices counts once", async () => {
    const pod = { targetRef: { uid: "pod" } };
    expect(await read([await slice(2, pod), await slice(2, pod)], { aggregationType: "sum" })).toEqual({
      values: [2],
    });
  });

  test("endpoints that fail or hang are left out, and the result says so", async () => {
    const slices = [await slice("hangs"), await slice("fails"), await slice(6)];
    expect(await read(slices, { timeout: "3s" })).toEqual({
      values: [6],
      caveat: "partial",
      lowerBound: expect.stringContaining("2 of 3 endpoints failed"),
    });
  });

  test("a pod that is not ready makes a lower bound of a sum, but not of an average", async () => {
    const slices = [await slice(6), await slice(99, { conditions: { ready: false } })];
    expect(await read(slices, { aggregationType: "sum" })).toEqual({
      values: [6],
      lowerBound: expect.stringContaining("1 of 2 pods"),
    });
    expect(await read(slices)).toEqual({ values: [6] });
  });

  test("no value at all is an error", async () => {
    await expect(read([await slice("fails")])).rejects.toThrow("1 of 1 endpoints failed");
    await expect(read([])).rejects.toThrow("jobs/stats has no ready endpoint");
  });

  test("each endpoint passes the address guard", async () => {
    const reading = read([await slice(6)], {}, { network: { allowedSources: ["stats.jobs"] } });
    await expect(reading).rejects.toMatchObject({ kind: "forbidden" });
  });
});
