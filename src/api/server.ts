import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createServer, type Server } from "node:https";
import type { SecureContextOptions } from "node:tls";
import { fastify, type FastifyInstance, type FastifyReply } from "fastify";
import { untilAborted } from "../kube/backoff.ts";
import type { KubeApi } from "../kube/types.ts";
import type { WaitingReader } from "../model/metric-read.ts";
import type { RuleReader } from "../model/plain-hpa.ts";
import { TRIGGER_HEADER } from "../model/own-call.ts";
import { sleep, systemClock } from "../telemetry/clock.ts";
import { messageOf, type Logger } from "../telemetry/logger.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Family } from "../telemetry/series.ts";
import { Authenticator } from "./authentication.ts";
import { Authorizer } from "./authorization.ts";
import { addDocumentRoutes } from "./document-routes.ts";
import { addReadRoutes } from "./read-routes.ts";
import { createReviews } from "./reviews.ts";
import { addExplainRoutes, addScrapeRoute, type Explainer } from "./routes.ts";
import { statusBody } from "./status.ts";
import { watchTrust, type TrustWatch } from "./trust.ts";
import { addWebhookRoutes, type Webhooks } from "./webhook-routes.ts";

// A user's groups travel as headers, and some users are in a thousand.
export const MAX_HEADER_BYTES = 128 << 10;
export const MAX_PATH_SEGMENT_LENGTH = 1024;
export const MAX_REQUEST_MS = 15_000;

// kube-apiserver drops an idle connection after 90 s. It must be the one to do so, or a request could cross our close.
const KEEP_ALIVE_MS = 120_000;
const CLOSE_GRACE_MS = 2000;

export interface ServingCertificate {
  ready: Promise<void>;
  current(): { cert: string; key: string };
  onChange(listener: () => void): void;
}

export interface ApiServerOptions {
  kube: KubeApi;
  log: Logger;
  metrics: Metrics;
  reader: WaitingReader;
  /** With rules, custom metrics are served too. */
  rules?: Pick<RuleReader, "readCustom" | "list"> | undefined;
  explainer: Explainer;
  webhooks: Webhooks;
  certificate: ServingCertificate;
  /** Takes over, and must authenticate, a connection that asks for another protocol. */
  upgrade?: (request: IncomingMessage) => void;
  /** Without one, every address: IPv6 and IPv4, or IPv4 alone on a node that has no IPv6. */
  address: string | undefined;
  port: number;
}

export interface ApiServer {
  /** Rejects if the port cannot be opened. `scrape` gives the series of `/metrics` that no registry holds. */
  run(signal: AbortSignal, scrape: () => Iterable<Family>): Promise<void>;
  /** The port opens once there is a certificate and it is known whom to trust. */
  listening: Promise<void>;
  /** Keeps answering, but ends each connection with its next reply, so that clients move to another replica. */
  drain(): void;
}

/**
 * HTTP/1.1 alone. Go repeats a read whose kept-alive connection turns out to be dead, which it does not do
 * for the streams of a broken HTTP/2 connection, and one shared connection would tie every read to one replica.
 */
export function createApiServer(options: ApiServerOptions): ApiServer {
  const { kube, log, certificate, address, port } = options;
  let draining = false;
  let markListening!: () => void;
  const listening = new Promise<void>((resolve) => (markListening = resolve));

  // Client certificates are judged per request, so the handshake needs no CA, not even Node's own.
  const secureContext = (): SecureContextOptions => ({
    ...certificate.current(),
    ca: [],
    minVersion: "TLSv1.2",
  });

  async function serve(
    trust: TrustWatch,
    signal: AbortSignal,
    scrape: () => Iterable<Family>,
  ): Promise<void> {
    await Promise.race([Promise.all([certificate.ready, trust.synced]), untilAborted(signal)]);
    if (signal.aborted) return;
    const server = createServer({
      ...secureContext(),
      requestCert: true,
      rejectUnauthorized: false,
      handshakeTimeout: MAX_REQUEST_MS,
      requestTimeout: MAX_REQUEST_MS,
      connectionsCheckingInterval: MAX_REQUEST_MS / 3,
      keepAliveTimeout: KEEP_ALIVE_MS,
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    server.maxHeadersCount = 0;
    if (options.upgrade) server.on("upgrade", options.upgrade);
    certificate.onChange(() => server.setSecureContext(secureContext()));
    await createApp(server, trust, options, scrape, () => draining).ready();
    await once(server.listen(port, address), "listening");
    server.on("error", (error) => log.warn({ cause: messageOf(error) }, "could not accept a connection"));
    log.info({ address, port }, "serving the API");
    markListening();

    await untilAborted(signal);
    draining = true;
    const closed = new AbortController();
    server.close(() => closed.abort());
    await sleep(systemClock, CLOSE_GRACE_MS, closed.signal);
    server.closeAllConnections();
  }

  return {
    listening,
    drain: () => void (draining = true),
    async run(signal, scrape) {
      const trust = watchTrust(kube, log);
      const ended = new AbortController();
      await Promise.all([trust.run(ended.signal), serve(trust, signal, scrape).finally(() => ended.abort())]);
    },
  };
}

function createApp(
  server: Server,
  trust: TrustWatch,
  { kube, log, metrics, reader, rules, explainer, webhooks }: ApiServerOptions,
  scrape: () => Iterable<Family>,
  isDraining: () => boolean,
): FastifyInstance {
  function refuse(reply: FastifyReply, code: number, message: string): void {
    void reply.code(code).type("application/json").send(statusBody(code, message));
  }

  function fail(error: Error & { statusCode?: number }, request: { url: string }, reply: FastifyReply): void {
    if (error.statusCode) return refuse(reply, error.statusCode, error.message);
    log.error({ path: request.url.split("?")[0], stack: error.stack }, "could not answer a request");
    refuse(reply, 500, "upbeat could not answer; its log gives the cause");
  }

  // No route has a schema, and naming compilers keeps fastify from loading its own.
  const noCompiler = (): never => {
    throw new Error("routes take no schemas");
  };
  const app = fastify({
    serverFactory: (handle) =>
      server.on("request", (request, response) => {
        if (isDraining()) response.shouldKeepAlive = false;
        if (request.headers[TRIGGER_HEADER]) response.writeHead(403, { [TRIGGER_HEADER]: "refused" }).end();
        else handle(request, response);
      }),
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    routerOptions: { maxParamLength: MAX_PATH_SEGMENT_LENGTH, ignoreTrailingSlash: true },
    exposeHeadRoutes: false,
    bodyLimit: 1024,
    // A review is data from any user's manifest: an odd key in it is no reason to refuse.
    onProtoPoisoning: "remove",
    onConstructorPoisoning: "remove",
    frameworkErrors: fail,
  });
  app.setErrorHandler(fail);
  app.setNotFoundHandler((request, reply) =>
    request.method === "GET"
      ? refuse(reply, 404, "upbeat serves nothing at this path")
      : refuse(reply, 405, "upbeat's APIs are read-only"),
  );

  const reviews = createReviews(kube, log, metrics);
  const gate = {
    authenticator: new Authenticator(trust.current, reviews),
    authorizer: new Authorizer(reviews),
  };
  addReadRoutes(app, { gate, metrics, reader, rules });
  addDocumentRoutes(app, gate, rules);
  addExplainRoutes(app, gate, explainer);
  addScrapeRoute(app, gate, metrics, scrape);
  addWebhookRoutes(app, webhooks);
  return app;
}
