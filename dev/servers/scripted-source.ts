import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { listen, LOOPBACK } from "../machine/ports.ts";
import { sleep } from "../machine/wait.ts";

export interface SeenRequest {
  query: string;
  method: string;
  path: string;
  /** From the URL and, for a POST, the form. */
  params: URLSearchParams;
  headers: http.IncomingHttpHeaders;
  /** The client's port, which tells connections apart. */
  clientPort: number;
  /** `Date.now()` on arrival, and once the whole answer was sent. */
  start: number;
  end?: number;
  answer?: Answer;
}

export interface Answer {
  /** A vector of one series; a string such as "NaN" is sent as it is. Without one, the vector is empty. */
  value?: number | string;
  /** The envelope's `data`, in place of a vector. */
  data?: object;
  warnings?: string[];
  /** Any other than 200 comes with Prometheus's error envelope. */
  status?: number;
  headers?: Record<string, string>;
  /** The whole body, in place of an envelope. */
  body?: string | Buffer;
  delayMs?: number;
  /** Never answer; break the connection; send a byte a second for ever; send at full speed for ever. */
  fault?: "hang" | "reset" | "drip" | "endless";
}

export type Script = number | Answer | ((request: SeenRequest) => number | Answer);

/** A stand-in for Prometheus's query API that answers each query as scripted, and records what it is asked. */
export class ScriptedSource {
  url = "";
  port = 0;
  /** For queries with no script of their own. */
  otherwise: Script = 0;
  readonly requests: SeenRequest[] = [];
  inFlight = 0;
  peakInFlight = 0;
  readonly #scripts = new Map<string, Script>();
  readonly #byQuery = new Map<string, SeenRequest[]>();
  readonly #server: http.Server;

  private constructor(tls?: https.ServerOptions) {
    const handle: http.RequestListener = (request, response) =>
      void this.#handle(request, response).catch(() => response.destroy());
    this.#server = tls ? https.createServer(tls, handle) : http.createServer(handle);
    this.#server.keepAliveTimeout = 300_000;
  }

  static async start(tls?: https.ServerOptions): Promise<ScriptedSource> {
    const source = new ScriptedSource(tls);
    source.port = await listen(source.#server);
    source.url = `${tls ? "https" : "http"}://${LOOPBACK}:${source.port}`;
    return source;
  }

  answer(query: string, script: Script): void {
    this.#scripts.set(query, script);
  }

  /** In order of arrival. */
  requestsFor(query: string): readonly SeenRequest[] {
    return this.#byQuery.get(query) ?? [];
  }

  forgetRequests(): void {
    this.requests.length = 0;
    this.#byQuery.clear();
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #handle(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);
    response.on("close", () => this.inFlight--);
    const seen = await this.#record(request);
    const script = this.#scripts.get(seen.query) ?? this.otherwise;
    const chosen = typeof script === "function" ? script(seen) : script;
    const answer = (seen.answer = typeof chosen === "number" ? { value: chosen } : chosen);
    if (answer.delayMs) await sleep(answer.delayMs);
    if (answer.fault === "hang") return;
    if (answer.fault === "reset") return void response.destroy();
    response.writeHead(answer.status ?? 200, { "content-type": "application/json", ...answer.headers });
    if (answer.fault) return pipeline(Readable.from(spaces(answer.fault)), response);
    seen.end = Date.now();
    response.end(answer.body ?? JSON.stringify(envelope(answer)));
  }

  async #record(request: http.IncomingMessage): Promise<SeenRequest> {
    const { method = "GET", headers, socket } = request;
    const start = Date.now();
    const { pathname: path, search } = new URL(this.url + request.url);
    const params = new URLSearchParams(method === "POST" ? `${search}&${await text(request)}` : search);
    const query = params.get("query") ?? "";
    const seen = { query, method, path, params, headers, clientPort: socket.remotePort ?? 0, start };
    this.requests.push(seen);
    if (!this.#byQuery.get(query)?.push(seen)) this.#byQuery.set(query, [seen]);
    return seen;
  }
}

function envelope({ status = 200, value, data, warnings }: Answer): object {
  if (status !== 200) return { status: "error", errorType: "unavailable", error: `scripted ${status}` };
  const result = value === undefined ? [] : [{ metric: {}, value: [Date.now() / 1000, String(value)] }];
  return { status: "success", data: data ?? { resultType: "vector", result }, warnings };
}

async function* spaces(pace: "drip" | "endless"): AsyncIterable<string> {
  for (;;) {
    yield " ".repeat(pace === "drip" ? 1 : 65_536);
    await sleep(pace === "drip" ? 1000 : 0);
  }
}
