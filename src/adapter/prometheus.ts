import { selectorText, type Selector } from "../lang/promql/index.ts";
import type { Sighting } from "../model/scrape.ts";
import type { Clock } from "../model/time.ts";
import { failureKind, SourceError } from "../net/errors.ts";
import { excerpt } from "../net/excerpt.ts";
import type { Network, Route } from "../net/network.ts";
import type { TlsSettings } from "../net/trust.ts";
import { MAX_GET_LENGTH } from "../scalers/prometheus.ts";
import { probeScrapes } from "../scalers/prometheus-probe.ts";
import { prometheusErrorText } from "../scalers/prometheus-reply.ts";
import { namesIn, vectorIn, type Vector } from "./reply.ts";

export const RULE_QUERY_TIMEOUT_MS = 30_000;
/** Tokens and certificates are rotated in their files. */
const SIGN_IN_KEPT_MS = 30_000;
/** A shorter header value, such as a tenant's name, is taken for no secret. */
const SECRET_LENGTH = 8;

export interface SignIn {
  /** Names are lower-case. */
  headers: Readonly<Record<string, string>>;
  tls: TlsSettings;
}

export interface PrometheusOptions {
  url: URL;
  verb: "GET" | "POST";
  /** Rejects with a `SourceError`. */
  signIn(): Promise<SignIn>;
  network: Pick<Network, "route" | "request">;
  clock: Clock;
}

export type Series = Pick<Selector, "name" | "matchers">;

/** The server that the rules ask. Each call rejects with a `SourceError`. */
export class Prometheus {
  readonly origin: string;
  readonly #options: PrometheusOptions;
  #access: { at: number; granted: Promise<{ route: Route; headers: SignIn["headers"] }> } | undefined;

  constructor(options: PrometheusOptions) {
    this.origin = options.url.origin;
    this.#options = options;
  }

  async query(query: string, signal: AbortSignal): Promise<Vector> {
    return vectorIn(await this.#call("query", { query }, signal));
  }

  /** When the series of a query were last scraped. */
  probe(query: string, signal: AbortSignal): Promise<Sighting | undefined> {
    return probeScrapes(query, (promql) => this.#call("query", { query: promql }, signal), signal);
  }

  /** The metric names of the series that had samples within this time. No series is listed for it. */
  async names(series: Series, withinMs: number, signal: AbortSignal): Promise<string[]> {
    return namesIn(await this.#call("label/__name__/values", this.#matching(series, withinMs), signal));
  }

  /** The same of their labels. There are none without a series. */
  async labels(series: Series, withinMs: number, signal: AbortSignal): Promise<string[]> {
    return namesIn(await this.#call("labels", this.#matching(series, withinMs), signal));
  }

  #matching(series: Series, withinMs: number): Record<string, string> {
    const { wallMs } = this.#options.clock();
    // Some servers take a start without an end for a range of years, and refuse it.
    const [start, end] = [Math.floor((wallMs - withinMs) / 1000), Math.ceil(wallMs / 1000) + 60];
    return { "match[]": selectorText(series), start: `${start}`, end: `${end}` };
  }

  async #call(endpoint: string, parameters: Record<string, string>, signal: AbortSignal): Promise<string> {
    const { url, verb, network } = this.#options;
    const { route, headers } = await this.#signedIn();
    const form = new URLSearchParams(parameters).toString().replaceAll("+", "%20");
    const path = `${url.pathname.replace(/\/$/, "")}/api/v1/${endpoint}${url.search}`;
    // Prometheus gives a label's values only to a GET.
    const posts = !endpoint.startsWith("label/") && (verb === "POST" || form.length > MAX_GET_LENGTH);
    const { status, body } = await network
      .request(
        route,
        posts
          ? {
              method: "POST",
              path,
              body: form,
              headers: { ...headers, "content-type": "application/x-www-form-urlencoded" },
            }
          : { method: "GET", path: `${path}${url.search ? "&" : "?"}${form}`, headers },
        signal,
      )
      .catch((error: SourceError) => {
        if (error.errorCode !== "untrusted") throw error;
        throw new SourceError(
          "connection",
          `the certificate of ${this.origin} is not trusted; give its CA with --prometheus-ca-file`,
        );
      });
    if (status < 300) return body;
    if (status === 401) this.#access = undefined;
    const said = prometheusErrorText(body);
    const secrets = [
      ...Object.values(headers).flatMap((value) => value.split(" ")),
      ...url.searchParams.values(),
    ].filter(({ length }) => length >= SECRET_LENGTH);
    const detail = said ? `: ${excerpt(said, secrets)}` : "";
    const message = `${this.origin} answered ${status} to /api/v1/${endpoint}${detail}`;
    throw new SourceError(failureKind(status), message, status);
  }

  #signedIn(): Promise<{ route: Route; headers: SignIn["headers"] }> {
    const { url, network, clock } = this.#options;
    if (this.#access && clock.now() - this.#access.at < SIGN_IN_KEPT_MS) return this.#access.granted;
    // An administrator named this server, so it needs no --allow-source.
    const granted = this.#options
      .signIn()
      .then(({ headers, tls }) => ({ headers, route: network.route(url, { tls, builtIn: true }) }));
    granted.catch(() => (this.#access = undefined));
    this.#access = { at: clock.now(), granted };
    return granted;
  }
}
