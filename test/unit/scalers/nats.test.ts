import { expect, test } from "vitest";
import { findScaler } from "../../../src/scalers/index.ts";
import { hostsOf } from "../../../src/scalers/nats/replies.ts";
import { comesTo, oneProcess, outcomeOf } from "../../support/stores.ts";
import { parseTrigger, problemsOf, serve } from "../../support/triggers.ts";

const nats = findScaler("nats-jetstream")!;
const NAMES = { account: "$G", stream: "orders", consumer: "workers" };
const at = (endpoint: string) => ({
  ...NAMES,
  natsServerMonitoringEndpoint: endpoint.replace("http://", ""),
});

function jsz(consumer: object, more: object = {}) {
  const streams = [{ name: "orders", consumer_detail: [{ name: "workers", ...consumer }] }];
  return JSON.stringify({ account_details: [{ id: "A1", name: "$G", stream_detail: streams }], ...more });
}

test("names its metric as KEDA does", () => {
  const { config } = parseTrigger(nats, { ...at("nats:8222"), stream: "a.b" });
  expect(nats.describe(config)).toMatchObject({ metric: { name: "nats-jetstream-a-b", target: 10 } });
});

test.each([
  [{ natsServerMonitoringEndpoint: "" }, "natsServerMonitoringEndpoint is required"],
  [{ natsServerMonitoringEndpoint: "https://nats:8222" }, "with no scheme"],
  [{ natsServerMonitoringEndpoint: "u:p@nats:8222" }, "with no scheme"],
  [{ account: "" }, "account is required"],
])("refuses %o", (change, message) => {
  expect(problemsOf(nats, { ...at("nats:8222"), ...change }, { hasAuthentication: false })).toContain(
    message,
  );
});

test("takes the endpoint and the account's ID from parameters first", async () => {
  const origin = await serve(({ url }, response) =>
    response.end(url!.includes("acc=A1&") ? jsz({ num_pending: 3, num_ack_pending: 2 }) : "{}"),
  );
  const parameters = { ...at(origin), accountID: "A1", account: "other" };
  expect(await outcomeOf(oneProcess()("nats-jetstream", at("127.0.0.1:1"), { parameters }))).toBe(5);
});

test("finds an account by its name on a server that lists none for an acc that is no ID", async () => {
  const origin = await serve(({ url }, response) =>
    response.end(/acc=A1|accounts=true/.test(url!) ? jsz({ num_pending: 3, num_ack_pending: 2 }) : "{}"),
  );
  expect(await outcomeOf(oneProcess()("nats-jetstream", at(origin)))).toBe(5);
});

test.each([
  [503, jsz({ num_pending: 0, num_ack_pending: 0 }), "answered 503"],
  [200, jsz({}), "no counts"],
  [200, "<html>", "not JSON"],
  [200, "{}", "no such account"],
])("a reply with status %i that gives no true count fails the read (%#)", async (status, body, message) => {
  const origin = await serve((_, response) => response.writeHead(status).end(body));
  expect(await outcomeOf(oneProcess()("nats-jetstream", at(origin)))).toContain(message);
});

test("finds a cluster's servers by what they advertise, or else by their names", () => {
  const cluster = { urls: ["nats-0.nats.svc:6222", "nats-1.nats.svc:6222"] };
  expect(hostsOf({ connect_urls: ["10.0.0.1:4222", "[fd00::1]:4222"], cluster }, "nats", "nats-1")).toEqual([
    "10.0.0.1",
    "fd00::1",
  ]);
  expect(hostsOf({ cluster }, "nats", "nats-2")).toEqual(["nats-2.nats", "nats-0.nats", "nats-1.nats"]);
});

test("behind a load balancer, a follower's counts are not taken for the leader's", async () => {
  const origin = await serve(({ url, headers }, response) => {
    const direct = headers.host!.startsWith("nats-1.");
    const consumer = { num_pending: direct ? 7 : 0, num_ack_pending: 0, cluster: { leader: "nats-1" } };
    const server = { server_id: direct ? "one" : "zero", meta_cluster: { cluster_size: 3 } };
    response.end(url === "/varz" ? '{"server_id":"one","server_name":"nats-1"}' : jsz(consumer, server));
  });
  const connect = oneProcess({ lookup: async () => ["127.0.0.1"] });
  expect(await outcomeOf(connect("nats-jetstream", at(origin.replace("127.0.0.1", "nats.test"))))).toBe(7);
});

test("triggers of one account share a request, and a later read makes its own", async () => {
  let requests = 0;
  const origin = await serve((_, response) =>
    response.end(jsz({ num_pending: ++requests, num_ack_pending: 0 })),
  );
  const connect = oneProcess();
  const sources = ["workers", "others", "workers"].map((consumer) =>
    connect("nats-jetstream", { ...at(origin), consumer }),
  );
  const outcomes = await Promise.all(sources.map((source) => outcomeOf(source)));
  expect(outcomes).toEqual([1, expect.stringContaining("no such consumer"), 1]);
  await comesTo(sources[0]!, 2);
});
