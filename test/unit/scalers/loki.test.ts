import { expect, test } from "vitest";
import { loki } from "../../../src/scalers/loki.ts";
import { failureOf, listen, vector } from "../../support/http-source.ts";
import { connectTrigger, problemsOf, readOnce, serve } from "../../support/triggers.ts";

const METADATA = { query: 'sum(rate({app="a&b"} |= "x+y" [1m]))', threshold: "5" };

async function mockLoki(data: object) {
  const seen: { url: URL; headers: object }[] = [];
  const origin = await serve(({ url, headers }, response) => {
    seen.push({ url: new URL(url!, origin), headers });
    response.end(JSON.stringify({ status: "success", data: { ...data, stats: {} } }));
  });
  return { origin, seen };
}

test.each([
  ["", "/loki/api/v1/query"],
  ["/loki/", "/loki/api/v1/query"],
  ["/loki/api/v1", "/loki/api/v1/query"],
  ["/logs", "/logs/loki/api/v1/query"],
  ["/logs/loki/api/v1/query/", "/logs/loki/api/v1/query"],
])("an address that ends in %j is asked at %s", async (suffix, path) => {
  const { origin, seen } = await mockLoki({
    resultType: "vector",
    result: [{ metric: {}, value: [1, "12.5"] }],
  });
  const metadata = { ...METADATA, serverAddress: origin + suffix, tenantName: "shop", authModes: "bearer" };
  const source = connectTrigger(loki, metadata, { parameters: { bearerToken: "t" } });
  expect(await readOnce(source)).toEqual({ values: [12.5] });
  expect(seen[0]!.url.pathname).toBe(path);
  expect([...seen[0]!.url.searchParams]).toEqual([["query", METADATA.query]]);
  expect(seen[0]!.headers).toMatchObject({ "x-scope-orgid": "shop", authorization: "Bearer t" });
});

test("an empty result follows ignoreNullValues", async () => {
  const metadata = {
    ...METADATA,
    serverAddress: (await mockLoki({ resultType: "vector", result: [] })).origin,
  };
  expect(await readOnce(connectTrigger(loki, metadata))).toEqual({ values: [0], caveat: "empty" });
  const strict = connectTrigger(loki, { ...metadata, ignoreNullValues: "false" });
  await expect(readOnce(strict)).rejects.toMatchObject({ kind: "empty" });
});

test.each([
  ["has logs with the query's labels", ["app", "pod"], undefined],
  ["has no logs", undefined, /has had no logs/],
  ["has none with the query's label", ["pod"], /the label "app"/],
])("an empty result of a Loki that %s", async (_, labels, cause) => {
  const { url: serverAddress, requests } = await listen(({ url }) =>
    url.pathname === "/loki/api/v1/labels" ? { status: "success", data: labels } : vector(),
  );
  const query = 'sum(rate({app="shop", tier!="db"} |= "{level=\\"x\\"}" | json | code="500" [1m]))';
  const metadata = { ...METADATA, query, serverAddress, tenantName: "shop" };
  const { values, lowerBound } = await readOnce(
    connectTrigger(loki, metadata, { surroundings: { emptyResult: "hold" } }),
  );
  expect([values, lowerBound]).toEqual([[0], cause && expect.stringMatching(cause)]);
  expect(requests.map(({ headers }) => headers["x-scope-orgid"])).toEqual(["shop", "shop"]);
});

test("a query that gives log lines is an error, not 0", async () => {
  const { origin } = await mockLoki({
    resultType: "streams",
    result: [{ stream: {}, values: [["1", "line"]] }],
  });
  const source = connectTrigger(loki, { ...METADATA, serverAddress: origin });
  await expect(readOnce(source)).rejects.toMatchObject({ kind: "badReply" });
});

test("tenants share no query", () => {
  const keyOf = (tenantName: string) =>
    connectTrigger(loki, { ...METADATA, serverAddress: "http://loki", tenantName }).key;
  expect(keyOf("a")).toBe(keyOf("a"));
  expect(keyOf("a")).not.toBe(keyOf("b"));
});

test("a threshold of 0 needs a formula", () => {
  const metadata = { ...METADATA, serverAddress: "http://loki", threshold: "0" };
  expect(problemsOf(loki, metadata)).toMatch(/^error: threshold/);
  expect(problemsOf(loki, metadata, { underFormula: true })).toBe("");
});

test.each([
  [
    400,
    "text/plain; charset=utf-8",
    "parse error at line 1:\nsyntax error",
    ": parse error at line 1: syntax error",
  ],
  [401, "text/plain; charset=utf-8", "no org id\n", ": no org id"],
  [401, "text/plain; charset=utf-8", "who else is here", ""],
  [404, "text/plain", "what else is here", ""],
  [400, "text/html", "<p>another server</p>", ""],
])("of a %i in %s, %j is repeated as %j", async (status, type, body, shown) => {
  const { url } = await listen((_, response) =>
    response.writeHead(status, { "content-type": type }).end(body),
  );
  const { message } = await failureOf(() =>
    readOnce(connectTrigger(loki, { ...METADATA, serverAddress: url })),
  );
  expect(message).toBe(`${url} answered ${status}${shown}`);
});
