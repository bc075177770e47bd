// Mocks of vendors' HTTP APIs, each written from its vendor's reference. They share one server.
import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { LOOPBACK } from "../../machine/ports.ts";

export interface VendorRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
}

/** Undefined for a request that is not its own. */
export type Mock = (request: VendorRequest) => Answer | undefined;

export interface Vendors {
  url: string;
  requests: VendorRequest[];
  close(): void;
}

export function basic(username: string, password: string): string {
  return `Basic ${btoa(`${username}:${password}`)}`;
}

/** The first mock that knows a request answers it. */
export async function startVendors(
  mocks: readonly Mock[],
  server: Server = createServer(),
  port = 0,
  host = LOOPBACK,
): Promise<Vendors> {
  const requests: VendorRequest[] = [];
  async function handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url = "", headers } = incoming;
    const request = {
      method,
      url: new URL(url, `http://${headers.host}`),
      headers,
      body: await text(incoming),
    };
    requests.push(request);
    const answer = mocks.reduce<Answer | undefined>((found, mock) => found ?? mock(request), undefined) ?? {
      status: 404,
    };
    response.writeHead(answer.status ?? 200, { "content-type": "application/json", ...answer.headers });
    response.end(JSON.stringify(answer.json));
  }
  server.on("request", (incoming: IncomingMessage, response) => void handle(incoming, response));
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
