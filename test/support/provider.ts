import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../../dev/machine/ports.ts";

export interface ProviderAnswer {
  status?: number;
  headers?: Record<string, string>;
  body: unknown;
  delayMs?: number;
}

export const valueList = (...items: object[]) => ({ kind: "ExternalMetricValueList", items });

/** Another external metrics provider, on loopback. */
export async function startProvider(
  { cert, key }: { cert: string; key: string },
  answer: (url: URL) => ProviderAnswer | Promise<ProviderAnswer>,
) {
  const requests: IncomingMessage[] = [];
  const server = createServer({ cert, key }, async (request, response) => {
    requests.push(request);
    const {
      status = 200,
      headers,
      body,
      delayMs = 0,
    } = await answer(new URL(request.url!, "https://provider"));
    await sleep(delayMs);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  const url = `https://127.0.0.1:${await listen(server)}`;
  return { url, requests, close: () => void server.close().closeAllConnections() };
}
