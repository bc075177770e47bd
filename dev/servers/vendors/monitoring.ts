import { basic, type Mock } from "./server.ts";

/** Datadog's query API. Each query has its series, and each series the values of its points, oldest first. */
export function datadog(queries: Readonly<Record<string, (number | null)[][]>>): Mock {
  return ({ url: { pathname, searchParams }, headers }) => {
    if (pathname !== "/api/v1/query") return undefined;
    if (headers["dd-api-key"] !== "api" || headers["dd-application-key"] !== "app")
      return { status: 403, json: { errors: ["Forbidden"] } };
    const series = queries[searchParams.get("query") ?? ""];
    if (!series) return { json: { status: "error", error: "Error parsing query", series: [] } };
    const from = Number(searchParams.get("from")) * 1000;
    return {
      json: {
        status: "ok",
        series: series.map((values) => ({
          pointlist: values.map((value, at) => [from + 20_000 * at, value]),
        })),
      },
    };
  };
}

/** Datadog's Cluster Agent, with the DatadogMetric `shop/waiting`. */
export function datadogAgent(quantity: string): Mock {
  return ({ url: { pathname }, headers }) => {
    const [, name] =
      /^\/apis\/external.metrics.k8s.io\/v1beta1\/namespaces\/shop\/datadogmetric@shop:(.*)$/.exec(
        pathname,
      ) ?? [];
    if (!name) return undefined;
    if (headers.authorization !== "Bearer agent") return { status: 401 };
    return name === "waiting"
      ? { json: { items: [{ value: quantity }] } }
      : { status: 422, json: { message: "DatadogMetric is invalid" } };
  };
}

/** New Relic's NerdGraph, for the account 42. Each query has its rows. */
export function newRelic(queries: Readonly<Record<string, object[]>>): Mock {
  return ({ url, headers, body }) => {
    if (url.pathname !== "/graphql" || !body.includes("nrql(")) return undefined;
    if (headers["api-key"] !== "user-key") return { status: 401 };
    const { variables } = JSON.parse(body) as { variables: { accountId: number; query: string } };
    const results = variables.accountId === 42 && queries[variables.query];
    const errors = results ? undefined : [{ message: "NRQL Syntax Error" }];
    return { json: { data: { actor: { account: { nrql: results ? { results } : null } } }, errors } };
  };
}

/** Elasticsearch. Each list of indices, joined by commas, has what its search adds to a plain reply. */
export function elasticsearch(searches: Readonly<Record<string, object>>): Mock {
  return ({ url: { pathname }, headers: { authorization }, method }) => {
    const [, indices] = /^\/([^/]+)\/_search(\/template)?$/.exec(pathname) ?? [];
    const headers = { "x-elastic-product": "Elasticsearch" };
    if (pathname === "/" && method === "GET") return { headers, json: { version: { number: "8.15.0" } } };
    if (!indices) return undefined;
    if (authorization !== basic("elastic", "secret") && authorization !== "ApiKey encoded")
      return { status: 401, headers };
    const found = searches[decodeURIComponent(indices)];
    if (!found) return { status: 404, headers, json: { error: { type: "index_not_found_exception" } } };
    return {
      headers,
      json: { timed_out: false, _shards: { total: 2, successful: 2, skipped: 0, failed: 0 }, ...found },
    };
  };
}

/** Solace's SEMP v2, with the queue `orders/new` in the message VPN `shop`. */
export function solace(state: string, { count = 0, msgSpoolUsage = 0, averageRxMsgRate = 0 } = {}): Mock {
  return ({ url: { pathname }, headers }) => {
    const [, rest] = /^\/SEMP\/v2\/monitor\/msgVpns\/(.*)$/.exec(pathname) ?? [];
    if (!rest) return undefined;
    if (headers.authorization !== basic("admin", "secret")) return { status: 401 };
    const meta = { responseCode: 200 };
    if (rest === "shop") return { json: { data: { state }, meta } };
    if (rest !== "shop/queues/orders%2Fnew")
      return { status: 400, json: { meta: { responseCode: 400, error: { status: "NOT_FOUND" } } } };
    return { json: { collections: { msgs: { count } }, data: { msgSpoolUsage, averageRxMsgRate }, meta } };
  };
}
