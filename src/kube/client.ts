import { createInterface } from "node:readline";
import { Pool, ProxyAgent, type Dispatcher } from "undici";
import { systemClock } from "../telemetry/clock.ts";
import { ApiError, unless } from "./errors.ts";
import type { ClusterAccess, ClusterCredentials } from "./kubeconfig.ts";
import type { KubeApi, Method, RequestOptions } from "./types.ts";

/** Tenants choose the size of their objects, and a page is parsed in one go. */
export const MAX_PAGE_BYTES = 8 * 1024 * 1024;
const PAGE_LIMIT = /(?<=[?&]limit=)\d+/;
const DEFAULT_TIMEOUT_MS = 10_000;
const CREDENTIALS_KEPT_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;

type Call = Dispatcher.RequestOptions & { headers: Record<string, string> };
type Body = Dispatcher.ResponseData["body"];

/** Pooled connections to kube-apiserver. They are replaced when the TLS settings change, or after a silence. */
export class KubeClient implements KubeApi {
  readonly clock = systemClock;
  readonly #access: ClusterAccess;
  readonly #origin: string;
  readonly #prefix: string;
  /** Each open stream, with when it last gave a sign of life. */
  readonly #streams = new Map<Body, number>();
  #pool: { dispatcher: Dispatcher; openedAt: number } | undefined;
  #tls = "";
  #credentials: Promise<ClusterCredentials> | undefined;
  #renewAt = 0;
  #closed = false;

  constructor(access: ClusterAccess) {
    const { origin, pathname } = new URL(access.server);
    this.#access = access;
    this.#origin = origin;
    this.#prefix = pathname.replace(/\/$/, "");
  }

  request<T>(method: Method, path: string, options: RequestOptions = {}): Promise<T> {
    const { body, timeoutMs = DEFAULT_TIMEOUT_MS, accept = "application/json" } = options;
    const contentType =
      options.contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
    const call: Call = {
      method,
      path,
      headers: body === undefined ? { accept } : { accept, "content-type": contentType },
      body: body === undefined ? null : JSON.stringify(body),
      bodyTimeout: 0,
    };
    return this.#within(timeoutMs, options.signal, async (signal) => (await this.#json(call, signal)) as T);
  }

  find<T>(path: string): Promise<T | undefined> {
    return unless(404, this.request<T>("GET", path));
  }

  async *lines(
    path: string,
    signal: AbortSignal,
    silenceMs: number,
    accept = "application/json",
  ): AsyncIterable<string> {
    const call: Call = {
      method: "GET",
      path,
      headers: { accept },
      bodyTimeout: silenceMs,
    };
    const body = await this.#within(DEFAULT_TIMEOUT_MS, signal, (opening) => this.#send(call, opening));
    const stop = (): void => void body.destroy(signal.reason as Error);
    signal.addEventListener("abort", stop);
    this.#streams.set(body, performance.now());
    const reader = createInterface({ input: body });
    try {
      signal.throwIfAborted();
      for await (const line of reader) {
        this.#streams.set(body, performance.now());
        yield line;
      }
    } finally {
      signal.removeEventListener("abort", stop);
      this.#streams.delete(body);
      // Leaving the loop does not close the reader, which would raise the body's error with nobody listening.
      reader.close();
      body.on("error", () => undefined).destroy();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const body of this.#streams.keys()) body.destroy(new Error("the client is closed"));
    await this.#pool?.dispatcher.destroy();
  }

  /**
   * One deadline for credentials, connecting, headers and body. undici's own timers start afresh at each
   * of these and at each byte, and it heeds no signal while it connects.
   */
  #within<T>(
    ms: number,
    outer: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const startedAt = performance.now();
    const controller = new AbortController();
    let giveUp!: (reason: Error) => void;
    const outcome = new Promise<T>((resolve, reject) => {
      giveUp = (reason): void => {
        reject(reason);
        controller.abort(reason);
      };
      work(controller.signal).then(resolve, reject);
    });
    const cancel = (): void => giveUp(outer?.reason as Error);
    if (outer?.aborted) cancel();
    outer?.addEventListener("abort", cancel);
    const timer = setTimeout(() => {
      giveUp(new Error(`kube-apiserver gave no complete answer in ${ms / 1000} s`));
      this.#abandonSilent(startedAt);
    }, ms);
    return outcome.finally(() => {
      clearTimeout(timer);
      outer?.removeEventListener("abort", cancel);
    });
  }

  // Connections die together, as when a NAT or a load balancer forgets them, and HTTP/1.1 has no ping.
  // Finding each out by its own timeout would cost the Lease, and leave the watches deaf for most of a minute.
  #abandonSilent(since: number): void {
    if (this.#pool && this.#pool.openedAt < since) this.#retirePool();
    for (const [body, heardAt] of this.#streams) {
      if (heardAt < since) body.destroy(new Error("a request timed out, and this stream was silent too"));
    }
  }

  /** Requests under way finish where they are. */
  #retirePool(): void {
    this.#pool?.dispatcher.close().catch(() => undefined);
    this.#pool = undefined;
  }

  /** A page of a list that proves too large is asked for again, with fewer items. */
  async #json(call: Call, signal: AbortSignal): Promise<unknown> {
    const body = await this.#send(call, signal);
    const limit = Number(PAGE_LIMIT.exec(call.path)?.[0] ?? 0);
    if (limit <= 1) return body.json();
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_PAGE_BYTES) break;
      chunks.push(chunk);
    }
    if (size <= MAX_PAGE_BYTES) return JSON.parse(Buffer.concat(chunks).toString());
    chunks.length = 0;
    return this.#json({ ...call, path: call.path.replace(PAGE_LIMIT, `${Math.ceil(limit / 4)}`) }, signal);
  }

  async #send(call: Call, signal: AbortSignal): Promise<Body> {
    const credentials = await this.#currentCredentials();
    signal.throwIfAborted();
    const reply = await this.#dispatcher(credentials).request({
      ...call,
      origin: this.#origin,
      path: this.#prefix + call.path,
      headers: { "user-agent": "upbeat", ...credentials.headers, ...call.headers },
      headersTimeout: 0,
      signal,
    });
    if (reply.statusCode < 300) return reply.body;
    if (reply.statusCode === 401) this.#renewAt = 0;
    const retryAfterMs = Number(reply.headers["retry-after"]) * 1000 || undefined;
    const message = statusMessage(await reply.body.text()) || `kube-apiserver answered ${reply.statusCode}`;
    throw new ApiError(reply.statusCode, message, retryAfterMs);
  }

  #currentCredentials(): Promise<ClusterCredentials> {
    if (!this.#credentials || performance.now() >= this.#renewAt) {
      this.#renewAt = performance.now() + CREDENTIALS_KEPT_MS;
      this.#credentials = this.#access.credentials().then((credentials) => {
        const tls = JSON.stringify(credentials.tls);
        if (tls !== this.#tls) this.#retirePool();
        this.#tls = tls;
        return credentials;
      });
      this.#credentials.catch(() => (this.#renewAt = 0));
    }
    return this.#credentials;
  }

  #dispatcher({ tls }: ClusterCredentials): Dispatcher {
    if (this.#closed) throw new Error("the client is closed");
    const { proxy } = this.#access;
    this.#pool ??= {
      openedAt: performance.now(),
      dispatcher: proxy
        ? new ProxyAgent({ uri: proxy, requestTls: tls, keepAliveTimeout: KEEP_ALIVE_MS })
        : new Pool(this.#origin, { connect: tls, keepAliveTimeout: KEEP_ALIVE_MS }),
    };
    return this.#pool.dispatcher;
  }
}

function statusMessage(text: string): string {
  try {
    return (JSON.parse(text) as { message?: string }).message ?? text;
  } catch {
    // A load balancer, or kube-apiserver for a path that it does not serve, answers in plain text.
    return text.trim().slice(0, 200);
  }
}
