import { request, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { createApiServer, type ApiServerOptions } from "../../src/api/server.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { loadClusterAccess } from "../../src/kube/kubeconfig.ts";
import type { MetricRead, Served } from "../../src/model/metric-read.ts";
import { KEDA_METRICS } from "../../src/telemetry/catalogue.ts";
import { createLogger } from "../../src/telemetry/logger.ts";
import { createMetrics } from "../../src/telemetry/metrics.ts";
import { Certificates, type CertificateOptions } from "../../src/tls/certificates.ts";
import { issue } from "../../src/tls/issue.ts";

export const log = createLogger("silent");

/** `depth` is 30 and five seconds old, `broken` has no value, and nothing else exists. */
export function fixedRead({ metric }: MetricRead): Served {
  if (metric === "broken") return { kind: "unavailable", message: "the source is on \u001bfire" };
  if (metric !== "depth") return { kind: "unknown", message: `no metric ${metric}` };
  return { kind: "values", items: [{ metricName: metric, metricLabels: null, value: "30", ageMs: 5000 }] };
}

/** The API server alone, in this process, on fixed answers. */
export function startApiServer(
  options: Pick<ApiServerOptions, "kube" | "certificate" | "port"> & Partial<ApiServerOptions>,
) {
  const server = createApiServer({
    log,
    metrics: createMetrics(),
    reader: { read: fixedRead },
    explainer: {
      explanation: async (_namespace, name) => (name === "shop" ? { name, value: 30 } : undefined),
      installation: async () => ({ objects: 1 }),
      async *overview(envelope, namespace, selector) {
        yield JSON.stringify({ ...envelope, namespace, selector });
      },
    },
    webhooks: {},
    address: "127.0.0.1",
    ...options,
  });
  const abort = new AbortController();
  const running = server.run(abort.signal, () => [[KEDA_METRICS.paused, [[["shop", "web"], 1]]]]);
  return { ...server, running, stop: () => (abort.abort(), running) };
}

/** The API server with its certificates, as the user of a kubeconfig. */
export async function startSecuredServer(
  kubeconfig: string,
  port: number,
  options: Partial<CertificateOptions> = {},
) {
  const kube = new KubeClient(loadClusterAccess(kubeconfig));
  const place = { namespace: "upbeat", serviceName: "upbeat" };
  const certificate = new Certificates({
    kube,
    log,
    metrics: createMetrics(),
    issue,
    ...place,
    ...options,
  });
  const abort = new AbortController();
  const keeping = certificate.run(abort.signal);
  const server = startApiServer({ kube, certificate, port });
  await Promise.race([server.listening, server.running, keeping]);
  const stop = async () => {
    abort.abort();
    await Promise.all([keeping, server.stop()]);
    await kube.close();
  };
  return { port, certificate, drain: server.drain, stop };
}

/** A request straight to a loopback port, on a connection of its own unless `agent` is given. */
export function call(options: RequestOptions, body?: string) {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests look into replies of many shapes.
  return new Promise<{ status: number; headers: Record<string, unknown>; body: any }>((resolve, reject) => {
    request({ host: "127.0.0.1", rejectUnauthorized: false, agent: false, ...options }, (reply) => {
      text(reply)
        .then((content) =>
          resolve({
            status: reply.statusCode!,
            headers: reply.headers,
            body: reply.headers["content-type"]?.includes("json") ? JSON.parse(content) : content,
          }),
        )
        .catch(reject);
    })
      .on("error", reject)
      .end(body);
  });
}
