import { mkdtemp, rm, writeFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { MAX_BODY_BYTES } from "../../../src/net/exchange.ts";
import type { Network, RouteOptions } from "../../../src/net/network.ts";
import { issue } from "../../support/certificates.ts";
import { failureOf, listen, testNetwork } from "../../support/http-source.ts";

vi.setConfig({ testTimeout: 30_000 });

function get(network: Network, address: string, options: RouteOptions = {}, deadlineMs = 20_000) {
  const url = new URL(address);
  const request = { method: "GET", path: url.pathname, headers: {} } as const;
  return network.request(network.route(url, options), request, AbortSignal.timeout(deadlineMs));
}

/** A proxy whose every tunnel ends at a loopback port. */
async function tunnelTo(port: number) {
  const proxy = await listen(({ url }) => ({ asked: url.href }));
  proxy.server.on("connect", (_request, socket) => {
    socket.on("error", () => undefined).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => undefined)).pipe(socket);
  });
  return proxy;
}

test("polls reuse connections, and close ends them", async () => {
  const { port, sockets } = await listen();
  const network = testNetwork();
  for (let i = 0; i < 20; i++) expect((await get(network, `http://source.test:${port}`)).status).toBe(200);
  expect(sockets.opened).toBeLessThanOrEqual(2);
  await network.close();
  await expect.poll(() => sockets.open).toBe(0);
});

const gzip = { "content-encoding": "gzip" };
const flood = (response: ServerResponse) => {
  while (response.write(Buffer.alloc(65_536)));
  response.once("drain", () => flood(response));
};
const drip = (response: ServerResponse) => {
  const timer = setInterval(() => response.write(" "), 10);
  response.on("close", () => clearInterval(timer));
};

test.each<[string, (response: ServerResponse) => unknown, string, RegExp]>([
  ["a hang", () => undefined, "timeout", /in time/],
  ["a slow drip", drip, "timeout", /in time/],
  ["a reset", (response) => response.destroy(), "connection", /failed/],
  ["an endless body", flood, "badReply", /over 4 MiB/],
  [
    "a body that inflates",
    (r) => r.writeHead(200, gzip).end(gzipSync(Buffer.alloc(MAX_BODY_BYTES + 1))),
    "badReply",
    /over 4 MiB/,
  ],
  ["broken gzip", (response) => response.writeHead(200, gzip).end("plain"), "badReply", /gzip/],
  [
    "a redirect loop",
    (response) => response.writeHead(302, { location: "/" }).end(),
    "rejected",
    /more than 5/,
  ],
])("%s fails only its own request", async (_name, fault, kind, message) => {
  const { url } = await listen((seen, response) => (seen.url.pathname === "/ok" ? {} : void fault(response)));
  const network = testNetwork();
  const error = await failureOf(() => get(network, url, {}, kind === "timeout" ? 200 : 20_000));
  expect([error.kind, error.message]).toEqual([kind, expect.stringMatching(message)]);
  expect((await get(network, `${url}/ok`)).body).toBe("{}");
});

test("requests given up on leave no socket behind", async () => {
  const { url, sockets, requests } = await listen(() => undefined);
  const network = testNetwork();
  const stop = new AbortController();
  const route = network.route(new URL(url));
  const hung = Array.from({ length: 8 }, () =>
    failureOf(() => network.request(route, { method: "GET", path: "/", headers: {} }, stop.signal)),
  );
  await expect.poll(() => requests.length).toBe(8);
  stop.abort();
  await Promise.all(hung);
  await new Promise((resolve) => setTimeout(resolve, 300));
  await expect.poll(() => sockets.open).toBe(0);
});

test("the deadline covers a look-up that hangs", async () => {
  const network = testNetwork({ lookup: () => new Promise(() => undefined) });
  expect((await failureOf(() => get(network, "http://source.test", {}, 50))).kind).toBe("timeout");
});

test("redirects stay on their origin", async () => {
  const other = await listen();
  const { url } = await listen(({ url }, response) => {
    if (url.pathname === "/final") return response.writeHead(200, gzip).end(gzipSync("arrived"));
    return response.writeHead(307, { location: url.pathname === "/away" ? other.url : "/final" }).end();
  });
  expect((await get(testNetwork(), url)).body).toBe("arrived");
  await expect(get(testNetwork(), `${url}/away`)).rejects.toThrow("another origin");
  expect(other.requests).toEqual([]);
});

test("an open connection does not carry credentials past their own rules", async () => {
  const { url, requests } = await listen();
  const network = testNetwork();
  await get(network, url);
  expect((await failureOf(() => get(network, url, { allowedSources: ["10.0.0.0/8"] }))).kind).toBe(
    "forbidden",
  );
  expect(requests).toHaveLength(1);
});

test("a private CA is trusted only where it is given", async () => {
  const [ca, other] = [await issue(), await issue()];
  const { url, port } = await listen(undefined, await issue({ issuer: ca }));
  const expired = await listen(
    undefined,
    await issue({ issuer: ca, notAfter: new Date(Date.now() - 60_000) }),
  );
  const directory = await mkdtemp(join(tmpdir(), "upbeat-ca-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  await writeFile(join(directory, "ca.crt"), ca.cert);
  const network = testNetwork();
  const tls = { ca: other.cert + ca.cert };

  expect((await get(network, url, { tls })).status).toBe(200);
  await expect(get(network, url)).rejects.toThrow("not trusted");
  await expect(get(network, `https://wrong.test:${port}`, { tls })).rejects.toThrow("another name");
  await expect(get(network, expired.url, { tls })).rejects.toThrow("has expired");
  expect((await get(network, url, { tls: { ca: other.cert, unsafeSsl: true } })).status).toBe(200);
  const mounted = testNetwork({ caDirectories: [join(directory, "absent"), directory] });
  expect((await get(mounted, url, { tls: { ca: other.cert } })).status).toBe(200);
});

test("a trigger's own CA leaves the roots of NODE_EXTRA_CA_CERTS trusted", async () => {
  const [extra, other] = [await issue(), await issue()];
  const { url } = await listen(undefined, await issue({ issuer: extra }));
  const directory = await mkdtemp(join(tmpdir(), "upbeat-ca-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  await writeFile(join(directory, "extra.crt"), extra.cert);
  vi.stubEnv("NODE_EXTRA_CA_CERTS", join(directory, "extra.crt"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const network = testNetwork();
  expect((await get(network, url, { tls: { ca: other.cert } })).status).toBe(200);
  const only = { tls: { ca: other.cert, onlyCa: true } };
  await expect(get(testNetwork(), url, only)).rejects.toThrow("not trusted");
});

test("an intermediate CA, or the server's own certificate, vouches without its root", async () => {
  const root = await issue();
  const issuer = await issue({ issuer: root, isAuthority: true });
  const sibling = await issue({ issuer: root, isAuthority: true });
  const { cert, key } = await issue({ issuer });
  const { url } = await listen(undefined, { cert: cert + issuer.cert, key });
  const network = testNetwork();
  for (const ca of [root.cert, issuer.cert, cert])
    expect((await get(network, url, { tls: { ca } })).status).toBe(200);
  await expect(get(network, url, { tls: { ca: sibling.cert } })).rejects.toThrow("not trusted");
  await expect(get(network, url)).rejects.toThrow("not trusted");
});

test.each(["directly", "through a proxy"])(
  "a name's final dot stays out of a handshake made %s",
  async (way) => {
    const ca = await issue();
    const source = await listen(undefined, await issue({ issuer: ca, hosts: ["source.test"] }));
    const names: unknown[] = [];
    source.server.on("secureConnection", (socket: TLSSocket) => names.push(socket.servername));
    const proxy = await tunnelTo(source.port);
    const network = testNetwork({ proxyVariables: way === "directly" ? {} : { HTTPS_PROXY: proxy.url } });
    await get(network, `https://source.test.:${source.port}`, { tls: { ca: ca.cert } });
    expect(names).toEqual(["source.test"]);
  },
);

test("a proxy carries http and tunnels https, under the same rules", async () => {
  const ca = await issue();
  const source = await listen(undefined, await issue({ issuer: ca, hosts: ["source.test"] }));
  const proxy = await tunnelTo(source.port);
  const network = testNetwork({
    proxyVariables: { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url },
    allowedSources: ["source.test", "10.0.0.0/8"],
    lookup: () => Promise.reject(new Error("only the proxy knows the name")),
  });
  expect((await get(network, "http://source.test/a")).body).toContain("http://source.test/a");
  expect((await get(network, "https://source.test", { tls: { ca: ca.cert } })).body).toContain("vector");
  await expect(get(network, "https://source.test")).rejects.toThrow("not trusted");
  await expect(get(network, "http://other.test")).rejects.toThrow("--allow-source");
});

test.each([
  ["http", 407],
  ["https", 403],
])("a proxy that refuses %s with %i is named as the cause", async (scheme, status) => {
  const proxy = await listen((_, response) => response.writeHead(status).end());
  proxy.server.on("connect", (_request, socket) => {
    socket.on("error", () => undefined).end(`HTTP/1.1 ${status} No\r\n\r\n`);
  });
  const network = testNetwork({ proxyVariables: { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url } });
  await expect(get(network, `${scheme}://source.test`)).rejects.toThrow(`the proxy answered ${status}`);
});
