import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { SourceError } from "../../src/net/errors.ts";
import { Network, type NetworkOptions } from "../../src/net/network.ts";
import { prometheus } from "../../src/scalers/prometheus.ts";
import type { Credentials, Surroundings } from "../../src/scalers/types.ts";

export interface Seen {
  method: string;
  url: URL;
  headers: http.IncomingHttpHeaders;
  form: URLSearchParams;
}

export const vector = (...values: unknown[]) => ({
  status: "success",
  data: { resultType: "vector", result: values.map((value) => ({ metric: {}, value: [1, value] })) },
});

/** A loopback server for one test. What `answer` returns is sent as JSON; with nothing, it answers by itself. */
export async function listen(
  answer: (seen: Seen, response: http.ServerResponse) => unknown = () => vector("7"),
  tls?: https.ServerOptions,
) {
  const requests: Seen[] = [];
  const handle = async (request: http.IncomingMessage, response: http.ServerResponse) => {
    const form = new URLSearchParams(await text(request));
    const seen = {
      method: request.method!,
      url: new URL(request.url!, "http://source"),
      headers: request.headers,
      form,
    };
    requests.push(seen);
    const body = answer(seen, response);
    if (body && body !== response)
      response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  const sockets = { opened: 0, open: 0 };
  server.on("connection", (socket) => {
    sockets.opened++;
    sockets.open++;
    socket.on("close", () => sockets.open--);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${port}`, port, requests, sockets, server };
}

/** Every name resolves to loopback. */
export function testNetwork(options: Partial<NetworkOptions> = {}) {
  const defaults = {
    allowedSources: [],
    caDirectories: [],
    proxyVariables: {},
    lookup: async () => ["127.0.0.1"],
  };
  const network = new Network({ ...defaults, ...options });
  onTestFinished(() => network.close());
  return network;
}

export function parsePrometheus(metadata: Record<string, string>, context = {}) {
  return prometheus.parse(
    { serverAddress: "http://prometheus.test", query: "up", threshold: "1", ...metadata },
    {
      namespace: "shop",
      objectName: "web",
      metricType: undefined,
      underFormula: false,
      hasAuthentication: true,
      ...context,
    },
  );
}

export function connectPrometheus(
  metadata: Record<string, string>,
  credentials: Partial<Credentials> = {},
  surroundings: Partial<Surroundings> = {},
) {
  const source = prometheus.connect!(
    parsePrometheus(metadata).config!,
    { parameters: {}, environment: {}, ...credentials },
    {
      network: testNetwork(),
      kube: { request: () => Promise.reject(new Error("not expected")) },
      emptyResult: "zero",
      partialResult: "use",
      ...surroundings,
    },
  );
  const { key, origin, timeoutMs } = source;
  const read = () => source.read(AbortSignal.timeout(30_000), []);
  return { key, origin, timeoutMs, read, probe: () => source.probe!(AbortSignal.timeout(30_000)) };
}

/** The error of something that must fail. */
export async function failureOf(work: () => unknown): Promise<SourceError> {
  try {
    await work();
  } catch (error) {
    return error as SourceError;
  }
  throw new Error("it did not fail");
}
