import type { ServerResponse } from "node:http";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Parameters } from "../../../src/credentials/parameters.ts";
import { SourceError } from "../../../src/net/errors.ts";
import { parsePrometheusReply } from "../../../src/scalers/prometheus-reply.ts";
import { connectPrometheus, failureOf, listen, parsePrometheus, vector } from "../../support/http-source.ts";

const strict = { emptyResult: "error" } as const;
const result = (resultType: string, result: unknown) => ({ status: "success", data: { resultType, result } });
const HINT = "PromQL info: metric might not be a counter";
const empty = { values: [0], caveat: "empty" };

function outcome(reply: unknown) {
  try {
    const { value, partial } = parsePrometheusReply(JSON.stringify(reply));
    return partial ? ["partial", value] : value;
  } catch (error) {
    if (error instanceof SourceError) return error.kind;
    throw error;
  }
}

test.each([
  ["one series", vector("1.5e+06"), 1.5e6],
  ["a scalar", result("scalar", [1, "-2"]), -2],
  ["infos", { ...vector("1"), infos: ["hint"], warnings: [] }, 1],
  ["a hint among the warnings", { ...vector("1"), warnings: [HINT] }, 1],
  ["a hint and a warning", { ...vector("3"), warnings: [HINT, "down"] }, ["partial", 3]],
  ["no series", vector(), undefined],
  ["NaN", vector("NaN"), NaN],
  ["infinity", vector("+Inf"), Infinity],
  ["isPartial", { ...vector("3"), isPartial: true }, ["partial", 3]],
  ["two series", vector("1", "2"), "badReply"],
  ["a matrix", result("matrix", []), "badReply"],
  ["a histogram", result("vector", [{ histogram: [1, {}] }]), "badReply"],
  ["a blank sample", vector(""), "badReply"],
  ["a null sample", vector(null), "badReply"],
  ["no envelope", {}, "badReply"],
])("a reply with %s", (_name, reply, expected) => {
  expect(outcome(reply)).toEqual(expected);
});

test("a warning makes a lower bound, of an empty result too", async () => {
  for (const reply of [vector("3"), vector()]) {
    const { url: serverAddress } = await listen(() => ({ ...reply, warnings: ["a store is down"] }));
    expect(await connectPrometheus({ serverAddress }).read()).toMatchObject({
      caveat: "partial",
      lowerBound: expect.stringContaining("warning"),
    });
  }
});

test("+Inf wakes a workload and lowers no count, even where empty counts as 0", async () => {
  const { url: serverAddress } = await listen(() => vector("+Inf"));
  expect(await connectPrometheus({ serverAddress, ignoreNullValues: "true" }).read()).toMatchObject({
    active: true,
    lowerBound: expect.stringContaining("+Inf"),
  });
  await expect(connectPrometheus({ serverAddress, ignoreNullValues: "false" }).read()).rejects.toThrow(
    "infinite",
  );
});

test.each([
  ["are refused", "up", (response: ServerResponse) => response.writeHead(403).end(), /answered 403/],
  ["hang", "up", () => undefined, /check of its cause failed/],
  ["come with a warning", "up", () => ({ ...vector(), warnings: ["down"] }), /had warnings/],
  ["cannot be worked out", "up default 1", () => vector(), /cannot read the query/],
])("an empty result whose witnesses %s is a lower bound, and no failure", async (_, query, answer, cause) => {
  const { url: serverAddress } = await listen(({ url }, response) =>
    url.searchParams.get("query") === query ? vector() : answer(response),
  );
  const source = connectPrometheus({ serverAddress, query, timeout: "2s" }, {}, { emptyResult: "hold" });
  expect(await source.read()).toMatchObject({ ...empty, lowerBound: expect.stringMatching(cause) });
});

test("witnesses and probes carry the trigger's headers, parameters and credentials", async () => {
  const { url: serverAddress, requests } = await listen(() => vector());
  const metadata = {
    serverAddress,
    namespace: "shop",
    customHeaders: "X-Scope-OrgID=a",
    authModes: "bearer",
  };
  const source = connectPrometheus(metadata, { parameters: { bearerToken: "t" } }, { emptyResult: "hold" });
  await source.read();
  await source.probe();
  const sent = requests.map(({ url, headers }) => [
    url.searchParams.get("namespace"),
    headers["x-scope-orgid"],
    headers.authorization,
  ]);
  expect(sent).toEqual(Array(4).fill(["shop", "a", "Bearer t"]));
});

test.each(["up default 1", "up offset 1w", "vector(1)"])("the query %s draws no probe", async (query) => {
  const { url: serverAddress, requests } = await listen();
  expect([await connectPrometheus({ serverAddress, query }).probe(), requests]).toEqual([undefined, []]);
});

test("nonsense is never a value, and a number always is", () => {
  const nonsense = fc.oneof(
    fc.jsonValue(),
    fc.jsonValue().map((data) => ({ status: "success", data })),
  );
  fc.assert(
    fc.property(nonsense, (reply) => outcome(reply) === "badReply"),
    { seed: 1 },
  );
  const roundTrip = fc.property(fc.double({ min: 0, noNaN: true, noDefaultInfinity: true }), (value) => {
    expect(outcome(vector(`${value}`))).toEqual(value);
  });
  fc.assert(roundTrip, { seed: 1 });
});

test("the request carries the trigger's text as text, and no time", async () => {
  const { url, requests } = await listen();
  const query = 'sum(x{a="b&c=d #é"}) + 1';
  const metadata = { serverAddress: `${url}/prom/`, query, namespace: "a&b", queryParameters: "dedup=true" };
  const source = connectPrometheus({ ...metadata, customHeaders: "X-Scope-OrgID=blue,Host=other" });
  expect(await source.read()).toEqual({ values: [7] });
  const { method, url: asked, headers } = requests[0]!;
  expect([method, asked.pathname, headers["x-scope-orgid"], headers.host]).toEqual([
    "GET",
    "/prom/api/v1/query",
    "blue",
    new URL(url).host,
  ]);
  expect(Object.fromEntries(asked.searchParams)).toEqual({ query, namespace: "a&b", dedup: "true" });
});

test("a time among the parameters is not sent, and draws a warning", async () => {
  const { url, requests } = await listen();
  const metadata = { serverAddress: url, queryParameters: "time=5,timeout=2s" };
  await connectPrometheus(metadata).read();
  expect(requests[0]!.url.search).toBe("?query=up&timeout=2s");
  expect(parsePrometheus(metadata).problems).toMatchObject([
    { severity: "warning", path: ["metadata", "queryParameters"] },
  ]);
});

test("a long query goes by POST, with its namespace still in the address", async () => {
  const { url, requests } = await listen();
  const query = `${"up + ".repeat(5000)}1`;
  await connectPrometheus({ serverAddress: url, query, namespace: "shop" }).read();
  const { method, url: asked, form } = requests[0]!;
  expect([method, asked.search, form.get("query")]).toEqual(["POST", "?namespace=shop", query]);
});

test("an explicit ignoreNullValues outranks the process's default", async () => {
  const { url: serverAddress } = await listen(() => vector());
  await expect(connectPrometheus({ serverAddress }, {}, strict).read()).rejects.toThrow("empty");
  expect(await connectPrometheus({ serverAddress, ignoreNullValues: "true" }, {}, strict).read()).toEqual(
    empty,
  );
  await expect(connectPrometheus({ serverAddress, ignoreNullValues: "false" }).read()).rejects.toThrow(
    "empty",
  );
});

test("triggers share a key only when they would get the same sample", () => {
  const variants: Parameters<typeof connectPrometheus>[] = [
    [{}],
    [{ query: "down" }],
    [{ serverAddress: "http://prometheus.test/a" }],
    [{ namespace: "a" }],
    [{ queryParameters: "a=b" }],
    [{ customHeaders: "a=b" }],
    [{ timeout: "3s" }],
    [{ unsafeSsl: "true" }],
    [{ ignoreNullValues: "false" }],
    [{}, {}, { emptyResult: "hold" }],
    [{}, { parameters: { ca: "a" } }],
    [{}, { allowedSources: ["a"] }],
    [{ authModes: "bearer" }, { parameters: { token: "a" } }],
    [{ authModes: "bearer" }, { parameters: { token: "b" } }],
  ];
  expect(new Set(variants.map((variant) => connectPrometheus(...variant).key)).size).toBe(variants.length);
  expect(connectPrometheus({ threshold: "9", customHeaders: "a=1,b=2" }).key).toBe(
    connectPrometheus({ customHeaders: "B=2, a=1" }).key,
  );
});

test.each([
  [400, "rejected"],
  [401, "unauthorized"],
  [429, "throttled"],
  [503, "serverError"],
])("status %i is %s, and a foreign body is not repeated", async (status, kind) => {
  const { url } = await listen((_, response) => response.writeHead(status).end('{"error":"internal page"}'));
  expect(await failureOf(connectPrometheus({ serverAddress: url }).read)).toMatchObject({
    kind,
    status,
    message: `${url} answered ${status}`,
  });
});

test("Prometheus's error is repeated short, on one line and with no secret", async () => {
  const password = 'MARKED "pass"/word';
  const { url } = await listen(({ headers }, response) => {
    response.statusCode = 400;
    const echoes = [password, JSON.stringify(password), encodeURIComponent(password), headers.authorization];
    return { status: "error", error: `parse error\n\u001b[0m ${echoes.join(" ")} ${password.repeat(99)}` };
  });
  const source = connectPrometheus(
    { serverAddress: url, authModes: "basic" },
    { parameters: { username: "grafana", password } },
  );
  const { message } = await failureOf(source.read);
  expect(message).toBe(
    `${url} answered 400: parse error [0m [hidden] "[hidden]" [hidden] [hidden] [hidden]…`,
  );
  expect(source.key).not.toContain("MARKED");
});
