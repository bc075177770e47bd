import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { pipeline } from "node:stream/promises";
import { collectDefaultMetrics } from "prom-client";
import { TRIGGER_HEADER } from "../model/own-call.ts";
import { exposition, type Detail } from "./exposition.ts";
import type { Metrics } from "./metrics.ts";
import type { Family } from "./series.ts";
import { VERSION } from "./version.ts";

const DELAY_RESOLUTION_MS = 50;

export interface HealthServerOptions {
  address: string | undefined;
  port: number;
  metrics: Metrics;
  /** What the replica is waiting for, or undefined once it is ready. */
  unreadiness(): string | undefined;
  scrape: () => Iterable<Family>;
  detail: Detail;
}

/** Serves `/metrics`, `/livez` and `/readyz` in plain HTTP. */
export async function startHealthServer(options: HealthServerOptions): Promise<Server> {
  const { metrics } = options;
  // The library's own delay monitor would wake the process 100 times a second.
  collectDefaultMetrics({ register: metrics.registry, eventLoopMonitoringPrecision: 1000 });
  metrics.buildInfo.set({ version: VERSION }, 1);
  const delay = monitorEventLoopDelay({ resolution: DELAY_RESOLUTION_MS });
  delay.enable();

  Object.assign(metrics.eventLoopDelay, {
    collect(): void {
      metrics.eventLoopDelay.set(Math.max(0, delay.max / 1e6 - DELAY_RESOLUTION_MS) / 1000);
      delay.reset();
    },
  });

  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0];
    if (request.headers[TRIGGER_HEADER]) {
      response.writeHead(403, { [TRIGGER_HEADER]: "refused" }).end();
    } else if (path === "/metrics") {
      response.writeHead(200, { "content-type": metrics.registry.contentType });
      pipeline(exposition(metrics, options.scrape, options.detail), response).catch(() => response.destroy());
    } else if (path === "/livez" || path === "/readyz") {
      const waitingFor = path === "/readyz" ? options.unreadiness() : undefined;
      response
        .writeHead(waitingFor ? 503 : 200, { "content-type": "text/plain" })
        .end(`${waitingFor ?? "ok"}\n`);
    } else {
      response.writeHead(404).end();
    }
  });
  server.on("close", () => delay.disable());
  await once(server.listen(options.port, options.address), "listening");
  return server;
}
