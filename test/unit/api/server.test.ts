import { EventEmitter, on } from "node:events";
import { Agent } from "node:https";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../../dev/machine/ports.ts";
import { MAX_SELECTOR_LENGTH } from "../../../src/api/parameters.ts";
import { MAX_WEBHOOK_BODY_BYTES } from "../../../src/api/webhook-routes.ts";
import type { KubeApi } from "../../../src/kube/types.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { systemClock as clock } from "../../../src/telemetry/clock.ts";
import { call, fixedRead, startApiServer } from "../../support/api-server.ts";
import { issue } from "../../support/certificates.ts";

const BASE = "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop";
const [proxyCa, clientCa] = [await issue(), await issue()];
const proxy = await issue({ issuer: proxyCa, commonName: "proxy" });
const serving = await issue({ issuer: clientCa });

/** A kube-apiserver that allows everyone but `nobody` and anonymous callers. */
async function start() {
  const changes = new EventEmitter();
  const reviews: Record<string, unknown>[] = [];
  let version = 0;
  const configMap = (ca: string) => ({
    metadata: {
      namespace: "kube-system",
      name: "extension-apiserver-authentication",
      resourceVersion: `${++version}`,
    },
    data: {
      "client-ca-file": clientCa.cert,
      "requestheader-client-ca-file": ca,
      "requestheader-allowed-names": '["proxy"]',
      "requestheader-username-headers": '["X-Remote-User"]',
      "requestheader-uid-headers": '["X-Remote-Uid"]',
      "requestheader-group-headers": '["X-Remote-Group"]',
      "requestheader-extra-headers-prefix": '["X-Remote-Extra-"]',
    },
  });
  const kube = {
    clock,
    async request(method: string, _path: string, { body }: { body: { spec: { user: string } } }) {
      if (method === "GET") return { metadata: { resourceVersion: "1" }, items: [configMap(proxyCa.cert)] };
      reviews.push(body.spec);
      return { status: { allowed: !["nobody", "system:anonymous"].includes(body.spec.user) } };
    },
    async *lines(_path: string, signal: AbortSignal) {
      for await (const [object] of on(changes, "change", { signal }))
        yield JSON.stringify({ type: "MODIFIED", object });
    },
  } as unknown as KubeApi;
  const port = await freePort();
  const read = vi.fn(fixedRead);
  const metrics = createMetrics();
  const server = startApiServer({
    kube,
    port,
    metrics,
    reader: { read },
    certificate: { ready: Promise.resolve(), current: () => serving, onChange: () => undefined },
    webhooks: { "/echo": async (review) => ({ review }), "/bug": () => Promise.reject(new Error("hunter2")) },
  });
  await server.listening;
  const get = (path: string, options: object = {}) =>
    call({ port, path, cert: proxy.cert, key: proxy.key, headers: { "x-remote-user": "ann" }, ...options });
  const post = (path: string, body: string, headers: object = {}) =>
    call({ port, path, method: "POST", headers: { "content-type": "application/json", ...headers } }, body);
  return {
    ...server,
    get,
    post,
    read,
    reviews,
    metrics,
    trust: (ca: string) => changes.emit("change", configMap(ca)),
  };
}

const shared = await start();
afterAll(shared.stop);
const { get, post } = shared;

test("a read gives the value with its sample time, and tells the reader who asked for what", async () => {
  const selector = "a=b,scaledobject.keda.sh/name=cart";
  const before = Date.now();
  const { body } = await get(`${BASE}/depth?labelSelector=${encodeURIComponent(selector)}`);
  expect(body).toMatchObject({
    kind: "ExternalMetricValueList",
    items: [{ metricName: "depth", value: "30" }],
  });
  expect(Date.parse(body.items[0].timestamp) + 5000).toSatisfy(
    (at: number) => at >= before && at <= Date.now(),
  );
  const request = { namespace: "shop", metric: "depth", selector, objectName: "cart", reader: "ann" };
  expect(shared.read).toHaveBeenLastCalledWith(request);
});

test.each([
  [`${BASE}/broken`, 503, /on \\u001bfire/],
  [`${BASE}/${"m".repeat(300)}`, 404, "no metric"],
  [`${BASE}/depth?labelSelector=${"a".repeat(MAX_SELECTOR_LENGTH + 1)}`, 400, "limit"],
  [`${BASE}/%E0%A4%A`, 400, "url"],
  ["/elsewhere", 404, "nothing"],
])("failure %# is a Status without Retry-After", async (path, code, message) => {
  const { status, headers, body } = await get(path);
  expect([status, headers["retry-after"]]).toEqual([code, undefined]);
  expect(body).toMatchObject({
    kind: "Status",
    status: "Failure",
    code,
    message: expect.stringMatching(message),
  });
});

test("a denied caller never reaches the reader, and is counted", async () => {
  const server = await start();
  onTestFinished(server.stop);
  for (const path of [
    `${BASE}/depth`,
    `${BASE}/depth`,
    "/openapi/v2",
    "/apis/explain.upbeat.sh/v1alpha1/installations/upbeat",
  ]) {
    expect((await server.get(path, { headers: { "x-remote-user": "nobody" } })).status).toBe(403);
  }
  expect(server.read).not.toHaveBeenCalled();
  expect(await server.metrics.registry.metrics()).toMatch('upbeat_reads_total{result="refused"} 2');
  expect(server.reviews.at(-1)?.resourceAttributes).toMatchObject({
    verb: "get",
    resource: "installations",
    name: "upbeat",
  });
});

test("the review names the whole user, as the front proxy sent it", async () => {
  const headers = {
    "X-Remote-User": Buffer.from("zoë").toString("latin1"),
    "X-Remote-Uid": "7",
    "X-Remote-Group": ["a, system:masters", "b"],
    "X-Remote-Extra-Acme.com%2FTeam": ["x", "y"],
    "X-Remote-Extra-bad%": "z",
  };
  await get(`${BASE}/depth`, { headers });
  expect(shared.reviews.at(-1)).toMatchObject({
    user: "zoë",
    uid: "7",
    groups: ["a, system:masters", "b", "system:authenticated"],
    extra: { "acme.com/team": ["x", "y"], "bad%": ["z"] },
  });
});

test("a certificate vouches only if the front proxy's CA signed it and it is in date", async () => {
  const namesake = await issue({ commonName: "namesake" });
  const forgedIssuer = { ...proxyCa, keys: namesake.keys };
  const user = await issue({ issuer: proxyCa, commonName: "someone" });
  const byUser = await issue({ issuer: user, commonName: "proxy" });
  const refused = [
    await issue({ issuer: proxyCa, commonName: "proxy", notAfter: new Date(Date.now() - 1000) }),
    await issue({ issuer: forgedIssuer, commonName: "proxy" }),
    await issue({ commonName: "proxy" }),
    { ...byUser, cert: byUser.cert + user.cert },
  ];
  for (const { cert, key } of refused) expect((await get(`${BASE}/depth`, { cert, key })).status).toBe(401);
});

test("an open connection follows a change of the front proxy's CA", async () => {
  const server = await start();
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(server.stop);
  const status = async () => (await server.get(`${BASE}/depth`, { agent })).status;
  expect(await status()).toBe(200);
  server.trust((await issue()).cert);
  await expect.poll(status).toBe(401);
  server.trust(proxyCa.cert);
  await expect.poll(status).toBe(200);
});

test("a draining server answers, and ends the connection", async () => {
  const server = await start();
  const agent = new Agent({ keepAlive: true });
  onTestFinished(server.stop);
  expect((await server.get(`${BASE}/depth`, { agent })).headers.connection).toBe("keep-alive");
  server.drain();
  expect(await server.get(`${BASE}/depth`, { agent })).toMatchObject({
    status: 200,
    headers: { connection: "close" },
  });
});

test.each(["v2", "v2beta1"])(
  "aggregated discovery %s comes with the content type that was asked for",
  async (version) => {
    const type = `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;
    const { headers, body } = await get("/apis", {
      headers: { "x-remote-user": "ann", accept: `${type},application/json` },
    });
    expect([headers["content-type"], body.apiVersion]).toEqual([type, `apidiscovery.k8s.io/${version}`]);
    expect((await get("/apis")).body.kind).toBe("APIGroupList");
  },
);

test("a webhook needs no credentials, and its faults are Statuses that give nothing away", async () => {
  expect((await post("/echo?timeout=2s", '{"a":1}')).body).toEqual({ review: { a: 1 } });
  expect((await post("/echo", "{")).body).toMatchObject({ kind: "Status", code: 400 });
  expect((await post("/echo", "", { "content-length": MAX_WEBHOOK_BODY_BYTES + 1 })).status).toBe(413);
  const { status, body } = await post("/bug", "{}");
  expect([status, body.message]).toEqual([500, expect.not.stringContaining("hunter2")]);
});

test("large reviews give their room back", async () => {
  const large = JSON.stringify("x".repeat(6 << 20));
  for (let count = 0; count < 4; count++) expect((await post("/bug", large)).status).toBe(500);
});
