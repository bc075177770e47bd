import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { request } from "undici";
import { listen, LOOPBACK } from "../machine/ports.ts";
import { sleep } from "../machine/wait.ts";

export interface Asked {
  path: string;
  /** The address and the body, decoded. */
  text: string;
  start: number;
  bytes: number;
}

export interface PrometheusFault {
  delayMs?: number;
  /** In the place of the reply. */
  status?: number;
  /** Added to the reply, as by a server that could not reach one of its stores. */
  warning?: string;
}

export interface PrometheusLink {
  url: string;
  requests: Asked[];
  /** Each applies to the requests whose text holds its key. */
  faults: Map<string, PrometheusFault>;
  close: () => void;
}

/** Stands before a real Prometheus, to count what is asked and to make it slow or faulty. */
export async function startPrometheusLink(upstream: string): Promise<PrometheusLink> {
  const [requests, faults] = [[] as Asked[], new Map<string, PrometheusFault>()];
  async function pass(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method = "GET" } = incoming;
    const form = await text(incoming);
    const decoded = decodeURIComponent(`${url}&${form}`.replaceAll("+", " "));
    const asked = { path: url.split("?")[0] ?? "", text: decoded, start: Date.now(), bytes: 0 };
    requests.push(asked);
    const { delayMs = 0, status, warning } = [...faults].find(([key]) => decoded.includes(key))?.[1] ?? {};
    if (status) return void response.writeHead(status).end();
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const reply = await request(upstream + url, { method, headers, body: form || null });
    const whole = await reply.body.text();
    const body = warning ? JSON.stringify({ ...(JSON.parse(whole) as object), warnings: [warning] }) : whole;
    asked.bytes = Buffer.byteLength(body);
    await sleep(delayMs);
    response.writeHead(reply.statusCode, { "content-type": "application/json" }).end(body);
  }
  const server = createServer(
    (incoming, response) => void pass(incoming, response).catch(() => response.destroy()),
  );
  server.keepAliveTimeout = 300_000;
  const url = `http://${LOOPBACK}:${await listen(server)}`;
  return { url, requests, faults, close: () => server.close().closeAllConnections() };
}
