import { basePath } from "../identity/http-service.ts";
import { tokensOf } from "../lang/promql/lint/tokens.ts";
import { quoted } from "../model/text.ts";
import type { Reply } from "../net/exchange.ts";
import { fieldsOf, parseJson } from "../net/json.ts";
import { apiPathProblems } from "./api-path.ts";
import { emptyRule, IGNORE_NULL_VALUES, unknown, type EmptyRule, type Verdict } from "./empty.ts";
import { activation, errorIf, parserOf, type ConfigOf, type Fields } from "./fields.ts";
import { HTTP_PARAMETERS } from "./http-auth.ts";
import { authProblems, HTTP_FIELDS, isValidHeader } from "./http-fields.ts";
import { HttpEndpoint } from "./http.ts";
import { prometheusErrorText } from "./prometheus-reply.ts";
import { InstantQuery } from "./prometheus-source.ts";
import type { Scaler } from "./types.ts";
import { described, targetProblems } from "./base/metric.ts";

const QUERY_PATH = "/loki/api/v1/query";
/** How far back Loki must have had logs for an empty result to be a true zero. */
const QUIET_MINUTES = 5;
const TENANT_HEADER = "x-scope-orgid";
const BAD_TENANT = "holds a character that an HTTP header cannot; remove it";

// A bad query, a limit or a timeout. Other statuses can come from whatever else listens at the address.
const QUERY_FAULTS = new Set([400, 413, 429, 504]);

const FIELDS = {
  serverAddress: { kind: "url", required: true, description: "Loki's address." },
  query: { kind: "string", required: true, description: "A LogQL metric query that gives one number." },
  threshold: { kind: "target", description: "The HPA's target; optional under a formula." },
  activationThreshold: activation("The trigger is active above this value."),
  ignoreNullValues: IGNORE_NULL_VALUES,
  tenantName: { kind: "string", description: "Sent as the X-Scope-OrgID header." },
  ...HTTP_FIELDS,
} as const satisfies Fields;

/** An address may already hold the start of the query path, or end with all of it. */
function queryUrl(serverAddress: string, query: string): URL {
  const url = new URL(serverAddress);
  const given = basePath(url);
  if (given.endsWith(QUERY_PATH)) url.pathname = given;
  else url.pathname = QUERY_PATH.startsWith(`${given}/`) ? QUERY_PATH : given + QUERY_PATH;
  url.search = new URLSearchParams({ query }).toString();
  return url;
}

/** Loki's errors are plain text. */
function errorText(body: string, { status, headers }: Omit<Reply, "body">): string | undefined {
  const isOfTheQuery = QUERY_FAULTS.has(status) || (status === 401 && body.trim() === "no org id");
  const isText = String(headers["content-type"]).startsWith("text/plain");
  return prometheusErrorText(body) ?? (isOfTheQuery && isText && body ? body : undefined);
}

/** The labels that a stream must have to match one of the query's selectors. */
function requiredLabels(query: string): string[] {
  const tokens = tokensOf(query);
  let inBraces = false;
  return tokens.flatMap(({ kind, text }, at) => {
    if (text === "{" || text === "}") inBraces = text === "{";
    // A value of two characters is only its quotes.
    const isRequired =
      kind === "name" && tokens[at + 1]?.text === "=" && (tokens[at + 2]?.text.length ?? 0) > 2;
    return inBraces && isRequired ? text : [];
  });
}

/** An idle application writes no lines, so empty is how LogQL says 0. It is blind if Loki gets no such logs at all. */
class LokiSource extends InstantQuery {
  readonly #url: URL;
  readonly #endpointAt: (url: URL) => HttpEndpoint;

  constructor(url: URL, endpointAt: (url: URL) => HttpEndpoint, rule: EmptyRule) {
    super(endpointAt(url), rule);
    this.#url = url;
    this.#endpointAt = endpointAt;
  }

  protected async judgeEmpty(signal: AbortSignal): Promise<Verdict> {
    const url = new URL(this.#url);
    url.pathname = url.pathname.replace(/query$/, "labels");
    url.search = `since=${QUIET_MINUTES}m`;
    const { data } = fieldsOf(parseJson((await this.#endpointAt(url).send(signal)).body));
    const known: unknown[] = Array.isArray(data) ? data : [];
    const lately = `in the last ${QUIET_MINUTES} minutes`;
    if (known.length === 0)
      return unknown(`Loki has had no logs ${lately}`, "check tenantName and the log shipper");
    const required = requiredLabels(this.#url.searchParams.get("query") ?? "");
    const missing = required.find((label) => !known.includes(label));
    return missing === undefined
      ? { kind: "ended" }
      : unknown(
          `no logs have had the label ${quoted(missing)} ${lately}`,
          "check its spelling and the log shipper",
        );
  }
}

export const loki: Scaler<ConfigOf<typeof FIELDS>> = {
  type: "loki",
  kedaName: "lokiScaler",
  fields: FIELDS,
  parameters: HTTP_PARAMETERS,

  parse: parserOf(FIELDS, (config, context) => [
    ...errorIf(!isValidHeader(TENANT_HEADER, config.tenantName ?? ""), "tenantName", BAD_TENANT),
    ...apiPathProblems(config.serverAddress, (serverAddress) => queryUrl(serverAddress, "")),
    ...targetProblems("threshold", config.threshold, context),
    ...authProblems(config, context),
  ]),

  describe: ({ threshold, activationThreshold }) => described("loki", threshold, activationThreshold),

  connect(config, credentials, surroundings) {
    const headers = config.tenantName ? { [TENANT_HEADER]: config.tenantName } : undefined;
    return new LokiSource(
      queryUrl(config.serverAddress, config.query),
      (url) => new HttpEndpoint({ url, headers, errorText }, config, credentials, surroundings.network),
      emptyRule(config.ignoreNullValues, surroundings),
    );
  },
};
