import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { FaultProxy } from "../../../dev/faults/fault-proxy.ts";
import { ANONYMOUS } from "../../../src/api/caller.ts";
import { createReviews } from "../../../src/api/reviews.ts";
import { KubeClient, MAX_PAGE_BYTES } from "../../../src/kube/client.ts";
import { loadClusterAccess } from "../../../src/kube/kubeconfig.ts";
import { createLogger } from "../../../src/telemetry/logger.ts";
import { createMetrics } from "../../../src/telemetry/metrics.ts";
import { issue } from "../../support/certificates.ts";
import { listen } from "../../support/http-source.ts";

function clientOf(server: string) {
  const kube = new KubeClient({
    server,
    namespace: undefined,
    credentials: async () => ({ headers: {}, tls: {} }),
  });
  onTestFinished(() => kube.close());
  return kube;
}

async function proxyTo(port: number) {
  const proxy = await FaultProxy.start(port);
  onTestFinished(() => proxy.close());
  return proxy;
}

function folderWith(files: Record<string, string | object>) {
  const folder = mkdtempSync(join(tmpdir(), "kubeconfig-"));
  onTestFinished(() => {
    rmSync(folder, { recursive: true });
    vi.unstubAllEnvs();
  });
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return (name: string) => join(folder, name);
}

const kubeconfig = (cluster: object, user: object, context = "main") => ({
  clusters: [{ name: "cluster", cluster }],
  users: [{ name: "user", user }],
  contexts: [{ name: context, context: { cluster: "cluster", user: "user", namespace: context } }],
  "current-context": context,
});

test("the deadline covers a body that drips", async () => {
  const { url } = await listen((_, response) => {
    const drip = setInterval(() => response.write(" "), 20);
    response.on("close", () => clearInterval(drip));
  });
  await expect(clientOf(url).request("GET", "/", { timeoutMs: 300 })).rejects.toThrow(
    "no complete answer in 0.3 s",
  );
});

test("the deadline and the signal cover a handshake that never ends", async () => {
  const proxy = await proxyTo((await listen()).port);
  proxy.set("silent");
  const kube = clientOf(`https://127.0.0.1:${proxy.port}`);
  await expect(kube.request("GET", "/", { timeoutMs: 200 })).rejects.toThrow("no complete answer");
  await expect(kube.request("GET", "/", { signal: AbortSignal.timeout(50) })).rejects.toThrow("aborted");
});

test("one timeout condemns every pooled connection, and the streams that were silent too", async () => {
  const { port } = await listen(({ url }, response) =>
    url.pathname === "/watch" ? void response.write("a\n") : {},
  );
  const proxy = await proxyTo(port);
  const kube = clientOf(proxy.url);
  const stream = kube.lines("/watch", new AbortController().signal, 600_000)[Symbol.asyncIterator]();
  expect((await stream.next()).value).toBe("a");
  const burst = () => Promise.all(Array.from({ length: 8 }, () => kube.request("GET", "/")));
  await burst();

  proxy.silenceOpen();
  await Promise.all([
    expect(kube.request("GET", "/", { timeoutMs: 200 })).rejects.toThrow("no complete answer"),
    expect(stream.next()).rejects.toThrow("silent too"),
  ]);
  expect(await burst()).toHaveLength(8);
});

test("a stream that stays lively outlives another request's timeout, and ends at its signal", async () => {
  const { url } = await listen(({ url }, response) => {
    const beat = setInterval(() => url.pathname === "/watch" && response.write("a\n"), 20);
    response.on("close", () => clearInterval(beat));
  });
  const kube = clientOf(url);
  const ended = new AbortController();
  const reading = (async () => {
    for await (const line of kube.lines("/watch", ended.signal, 600_000)) expect(line).toBe("a");
  })();
  await expect(kube.request("GET", "/", { timeoutMs: 1000 })).rejects.toThrow("no complete answer");
  ended.abort(new Error("enough"));
  await expect(reading).rejects.toThrow("enough");
});

test("a stream that is left halfway, as at a 410, closes its connection and raises nothing", async () => {
  const { url, sockets } = await listen((_, response) => void response.write("a\nb\n"));
  for await (const line of clientOf(url).lines("/watch", new AbortController().signal, 600_000)) {
    if (line === "a") break;
  }
  await vi.waitFor(() => expect(sockets.open).toBe(0), 10_000);
});

test.for([
  ["a reset", 0, 2],
  ["429", 429, 2],
  ["503", 503, 2],
  ["403", 403, 1],
] as const)("a review that meets %s is asked again only if that may help", async ([, status, attempts]) => {
  const { url, requests } = await listen((_, response) => {
    if (requests.length > 1) return { status: { allowed: true } };
    return status ? response.writeHead(status).end() : response.destroy();
  });
  const reviews = createReviews(clientOf(url), createLogger("silent"), createMetrics());
  const allowed = await reviews.access(ANONYMOUS, { verb: "get", path: "/apis" }).catch(() => false);
  expect([allowed, requests.length]).toEqual([attempts === 2, attempts]);
});

test("KUBECONFIG merges as in kubectl: the first file wins, and a missing one is skipped", async () => {
  const path = folderWith({
    first: kubeconfig({ server: "https://first.test" }, { token: "first" }, "a"),
    second: kubeconfig({ server: "https://second.test" }, { token: "second" }, "b"),
  });
  vi.stubEnv("KUBECONFIG", ["missing", "first", "second"].map(path).join(delimiter));
  const access = loadClusterAccess();
  expect(access).toMatchObject({ server: "https://first.test", namespace: "a" });
  expect((await access.credentials()).headers).toEqual({ Authorization: "Bearer first" });
  expect(loadClusterAccess(undefined, "b").namespace).toBe("b");
});

test("with no kubeconfig and no pod, the error names the flag", () => {
  vi.stubEnv("KUBECONFIG", folderWith({})("missing"));
  vi.stubEnv("KUBERNETES_SERVICE_HOST", "");
  expect(() => loadClusterAccess()).toThrow("--kubeconfig");
});

test("a tokenFile is read beside the kubeconfig, and again when it has changed", async () => {
  const path = folderWith({
    config: kubeconfig({ server: "https://a.test" }, { tokenFile: "token" }),
    token: "old\n",
  });
  const access = loadClusterAccess(path("config"));
  expect((await access.credentials()).headers.Authorization).toBe("Bearer old");
  writeFileSync(path("token"), "new");
  expect((await access.credentials()).headers.Authorization).toBe("Bearer new");
});

test("proxy-url is followed, and a plain HTTP server is accepted", async () => {
  const server = await listen(() => ({ reached: true }));
  const proxy = await listen();
  const tunnels: unknown[] = [];
  proxy.server.on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.server.emit("connection", socket);
  });
  const path = folderWith({
    config: kubeconfig({ server: server.url, "proxy-url": proxy.url }, { token: "t" }),
  });
  const kube = new KubeClient(loadClusterAccess(path("config")));
  onTestFinished(() => kube.close());
  expect(await kube.request("GET", "/version")).toEqual({ reached: true });
  expect(tunnels).toEqual([`127.0.0.1:${server.port}`]);
});

test("the cluster's CA may be an intermediate one", async () => {
  const root = await issue();
  const issuer = await issue({ issuer: root, isAuthority: true });
  const sibling = await issue({ issuer: root, isAuthority: true });
  const { url: server } = await listen(() => ({ reached: true }), await issue({ issuer }));
  const askTrusting = ({ cert }: { cert: string }) => {
    const config = kubeconfig({ server, "certificate-authority-data": btoa(cert) }, { token: "t" });
    const kube = new KubeClient(loadClusterAccess(folderWith({ config })("config")));
    onTestFinished(() => kube.close());
    return kube.request("GET", "/version");
  };
  expect(await askTrusting(issuer)).toEqual({ reached: true });
  await expect(askTrusting(sibling)).rejects.toThrow("certificate");
});

test.each([
  [{ server: "https://a.test.:6443" }, "a.test"],
  [{ server: "https://a.test.", "tls-server-name": "b.test" }, "b.test"],
  [{ server: "https://127.0.0.1" }, undefined],
])("the handshake with %j is told to name %s", async (cluster, name) => {
  const path = folderWith({ config: kubeconfig(cluster, { token: "t" }) });
  expect((await loadClusterAccess(path("config")).credentials()).tls.servername).toBe(name);
});

test("a page of large objects is asked for again with fewer", async () => {
  const item = "x".repeat(MAX_PAGE_BYTES / 100);
  const { url, requests } = await listen(({ url }) => ({
    items: Array(Number(url.searchParams.get("limit"))).fill(item),
  }));
  const { items } = await clientOf(url).request<{ items: string[] }>("GET", "/pods?limit=200&continue=a");
  expect(items).toHaveLength(50);
  expect(requests.map(({ url }) => url.search)).toEqual(["?limit=200&continue=a", "?limit=50&continue=a"]);
});
