import type { Problem } from "../model/problem.ts";
import type { Sample } from "../model/result.ts";
import type { Sighting } from "../model/scrape.ts";
import { quoted } from "../model/text.ts";
import { unusable } from "../net/errors.ts";
import { apiPathProblems } from "./api-path.ts";
import { described } from "./base/metric.ts";
import {
  CLOUD_FIELDS,
  CLOUD_PARAMETERS,
  cloudAuthorizer,
  cloudProblems,
  cloudVariables,
} from "./cloud/index.ts";
import { emptyRule, IGNORE_NULL_VALUES, type Verdict } from "./empty.ts";
import { activation, parserOf, problemAt, type ConfigOf, type Fields } from "./fields.ts";
import { HTTP_PARAMETERS, modesOf } from "./http-auth.ts";
import { authProblems, HTTP_FIELDS, isValidHeader } from "./http-fields.ts";
import { HttpEndpoint, type HttpCall } from "./http.ts";
import { prometheusErrorText } from "./prometheus-reply.ts";
import { InstantQuery } from "./prometheus-source.ts";
import type { Credentials, Scaler, Surroundings } from "./types.ts";

/** A longer request goes by POST. Common proxies stop at 8 KiB, and some allow only GET, so it is set high. */
export const MAX_GET_LENGTH = 7000;

const METRIC_OR_LABEL = /(?<![\w:])[\w:]+(?=\s*(?:\{|[=!][=~]?\s*["'`]))/g;

const FIELDS = {
  serverAddress: { kind: "url", required: true, description: "The server, with any path prefix." },
  query: { kind: "string", required: true, description: "PromQL that gives one series or a scalar." },
  threshold: { kind: "target", required: true, description: "The HPA's target for the value." },
  activationThreshold: activation("The trigger is active above this value."),
  namespace: { kind: "string", description: "Sent as the namespace parameter, for tenancy proxies." },
  queryParameters: { kind: "map", description: "More parameters for the request." },
  customHeaders: { kind: "map", description: "More headers for the request." },
  ignoreNullValues: IGNORE_NULL_VALUES,
  ...HTTP_FIELDS,
  ...CLOUD_FIELDS,
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

function requestProblems({ customHeaders = {}, queryParameters = {} }: Config): Problem[] {
  const problems: Problem[] = [];
  const [invalid] = Object.entries(customHeaders).find(([name, value]) => !isValidHeader(name, value)) ?? [];
  if (invalid !== undefined) {
    const message = `has a character that HTTP forbids in ${quoted(invalid)} or its value; remove it`;
    problems.push(problemAt("error", "customHeaders", message));
  }
  if ("time" in queryParameters) {
    problems.push(
      problemAt(
        "ignored-setting",
        "queryParameters",
        "has time, which is not sent; to look back, use offset in the query",
      ),
    );
  }
  return problems;
}

// A plus sign for a space is read differently by those who check a request's signature.
function encode(parameters: URLSearchParams): string {
  return parameters.toString().replaceAll("+", "%20");
}

export type PrometheusQuery = Pick<Config, "serverAddress" | "query"> &
  Partial<Pick<Config, "namespace" | "queryParameters" | "customHeaders" | "unsafeSsl">>;

export function queryCall(
  { serverAddress, query, namespace, queryParameters = {} }: PrometheusQuery,
  endpoint: "query" | "query_range" = "query",
): Pick<HttpCall, "url" | "form"> {
  const url = new URL(serverAddress);
  url.pathname = `${url.pathname.replace(/(?<!\/)\/+$/, "")}/api/v1/${endpoint}`;
  const others = new URLSearchParams(url.search);
  if (namespace) others.append("namespace", namespace);
  for (const [name, value] of Object.entries(queryParameters)) others.append(name, value);
  // KEDA's own time outranks this one, which would freeze the value.
  others.delete("time");
  others.sort();
  const form = encode(new URLSearchParams({ query }));
  url.search = [form, encode(others)].filter(Boolean).join("&");
  if (url.href.length <= MAX_GET_LENGTH) return { url };
  // Only the query moves to the body: proxies that route by the others look for them in the address.
  url.search = encode(others);
  return { url, form };
}

function endpointOf(config: Config, credentials: Credentials, { network }: Surroundings): HttpEndpoint {
  const call: HttpCall = {
    ...queryCall(config),
    headers: config.customHeaders,
    otherwise: (route) => cloudAuthorizer(config, credentials, route, network),
    errorText: prometheusErrorText,
  };
  return new HttpEndpoint(call, config, credentials, network);
}

/**
 * An edit that names no new metric or label should leave a query its data. So `queue="mail"` turned into
 * `queue="mial"` is a slip, while an added `code="500"` may match nothing for days.
 */
function selectsAlike(before: Config, after: Config): boolean {
  const known = new Set(before.query.match(METRIC_OR_LABEL));
  return (after.query.match(METRIC_OR_LABEL) ?? []).every((name) => known.has(name));
}

/**
 * Witnesses and probes go to the same server as the query, with its headers, parameters and credentials.
 * They load PromQL's grammar on first use, which a follower never needs.
 */
class PrometheusSource extends InstantQuery {
  readonly #config: Config;
  readonly #credentials: Credentials;
  readonly #surroundings: Surroundings;

  constructor(config: Config, credentials: Credentials, surroundings: Surroundings) {
    super(endpointOf(config, credentials, surroundings), emptyRule(config.ignoreNullValues, surroundings));
    this.#config = config;
    this.#credentials = credentials;
    this.#surroundings = surroundings;
  }

  async probe(signal: AbortSignal): Promise<Sighting | undefined> {
    const { probeScrapes } = await import("./prometheus-probe.ts");
    return probeScrapes(this.#config.query, this.#ask.bind(this), signal);
  }

  protected async judgeEmpty(signal: AbortSignal, previous: Sample | undefined): Promise<Verdict> {
    const { judgeEmptyResult } = await import("./prometheus-witnesses.ts");
    const hadSeries = !previous?.absence || previous.absence.hasSeries === true;
    return judgeEmptyResult(this.#config.query, this.#ask.bind(this), signal, hadSeries);
  }

  async #ask(query: string, signal: AbortSignal): Promise<string> {
    return (await endpointOf({ ...this.#config, query }, this.#credentials, this.#surroundings).send(signal))
      .body;
  }
}

export const prometheus: Scaler<Config> = {
  type: "prometheus",
  kedaName: "prometheusScaler",
  fields: FIELDS,
  parameters: [...HTTP_PARAMETERS, ...CLOUD_PARAMETERS],

  parse: parserOf(FIELDS, (config, context) => [
    ...authProblems(config, context),
    ...requestProblems(config),
    ...apiPathProblems(config.serverAddress, (serverAddress) => queryCall({ serverAddress, query: "" }).url),
    ...cloudProblems(config),
  ]),

  describe: ({ threshold, activationThreshold }) => described("prometheus", threshold, activationThreshold),

  variables: (config) => (config.authModes?.length ? [] : cloudVariables(config)),

  selectsAlike,

  connect(config, credentials, surroundings) {
    if (credentials.podIdentity && modesOf(config, credentials).length > 0) {
      unusable("authModes cannot be combined with a podIdentity; remove one of them");
    }
    return new PrometheusSource(config, credentials, surroundings);
  },
};
