import { adviceByStatus, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import { requireParameter } from "../../identity/parameters.ts";
import type { Problem } from "../../model/problem.ts";
import { unusable } from "../../net/errors.ts";
import type { Network } from "../../net/network.ts";
import { defineTrigger, type Table, type Written } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { activation, flag, problemAt, type ConfigOf } from "../fields.ts";
import { HTTP_FIELDS } from "../http-fields.ts";
import type { Credentials, Source } from "../types.ts";

const from = ["parameters"] as const;

const SETTINGS = {
  query: {
    kind: "string",
    description: "A metrics query with its scope, such as sum:jobs.waiting{app:shop}.",
  },
  queryValue: {
    kind: "target",
    required: true,
    aliases: ["targetValue"],
    description: "The value per replica.",
  },
  activationQueryValue: activation("With a query: the trigger is active above this."),
  type: {
    kind: "string",
    description: "The old spelling of the trigger's metricType: global for Value, or average.",
  },
  queryAggregator: {
    kind: "string",
    oneOf: ["average", "max"],
    description: "How several series are combined.",
  },
  age: { kind: "integer", default: "90", description: "How many seconds to look back." },
  timeWindowOffset: {
    kind: "integer",
    default: "0",
    description: "How many of the last seconds to leave out.",
  },
  lastAvailablePointOffset: {
    kind: "integer",
    default: "0",
    description: "How many of the last points to leave out.",
  },
  metricUnavailableValue: {
    kind: "number",
    description: "The value when there is no point; an error if absent.",
  },
  useClusterAgentProxy: flag("Read a DatadogMetric from the Cluster Agent, in place of a query."),
  datadogMetricName: { kind: "string", description: "That DatadogMetric." },
  datadogMetricNamespace: { kind: "string", description: "Its namespace." },
  activationTargetValue: activation("With the Cluster Agent: the trigger is active above this."),
  timeout: HTTP_FIELDS.timeout,
  datadogSite: { kind: "string", from, default: "datadoghq.com", description: "The account's site." },
  datadogMetricsServicePort: {
    kind: "integer",
    from,
    default: "8443",
    description: "The Cluster Agent's port.",
  },
  unsafeSsl: { ...HTTP_FIELDS.unsafeSsl, from },
  authMode: { kind: "string", from, oneOf: ["bearer"], description: "Send the parameter token." },
} as const satisfies Table;

type Config = ConfigOf<typeof SETTINGS>;

const ADVICE = adviceByStatus({
  400: "check the query",
  403: "check the keys and datadogSite; an application key needs the scope timeseries_query",
});

function problems({ config, context }: Written<typeof SETTINGS>): Problem[] {
  const needed = config.useClusterAgentProxy
    ? (["datadogMetricName", "datadogMetricNamespace"] as const)
    : (["query"] as const);
  const absent = needed.filter((key) => !config[key]);
  if (absent.length > 0)
    return absent.map((key) => problemAt("error", key, "is required; add it to the metadata"));
  if (!context.hasAuthentication)
    return [problemAt("error", needed[0], "can be read only with credentials; add an authenticationRef")];
  if (config.query && !/^[^{]*\{[^]*\}/.test(config.query))
    return [problemAt("error", "query", "has no scope; add one, such as {*}")];
  if (config.type && context.metricType)
    return [problemAt("error", "type", "excludes the trigger's metricType; remove one of them")];
  if (config.type && !/^(global|average)$/i.test(config.type))
    return [problemAt("error", "type", "must be global or average")];
  return (["age", "timeWindowOffset", "lastAvailablePointOffset"] as const)
    .filter((key) => (config[key] ?? 0) < 0)
    .map((key) => problemAt("error", key, "must be 0 or more"));
}

function urlOf(host: string, names: string): URL {
  if (/^[\w.-]+(:\d+)?$/.test(host) && URL.canParse(`https://${host}`)) return new URL(`https://${host}`);
  unusable(`${names} must give a host's name, with no https:// before it`);
}

function agentSource(config: Config, credentials: Credentials, network: Network): Source {
  const need = (name: string): string => requireParameter(credentials, "the Cluster Agent", name);
  const { datadogMetricNamespace: namespace = "", datadogMetricName: name = "", unsafeSsl } = config;
  const host = `${need("datadogMetricsService")}.${need("datadogNamespace")}:${config.datadogMetricsServicePort}`;
  const options = {
    tls: { ca: credentials.parameters.ca, unsafeSsl },
    allowedSources: credentials.allowedSources,
  };
  const route = network.route(urlOf(host, "datadogMetricsService and datadogNamespace"), options);
  const login = headerAuthorizer(config.authMode ? { authorization: `Bearer ${need("token")}` } : {});
  const api = new HttpService(network, route, login);
  const [home, metric] = [encodeURIComponent(namespace), encodeURIComponent(name)];
  const question = {
    path: `/apis/external.metrics.k8s.io/v1beta1/namespaces/${home}/datadogmetric@${home}:${metric}`,
    standIn: config.metricUnavailableValue,
  };
  return lazySource("datadog", api, question, () => import("./read.ts"), config.timeout);
}

export const datadog = defineTrigger({
  type: "datadog",
  kedaName: "datadogScaler",
  settings: SETTINGS,
  parameters: ["apiKey", "appKey", "token", "ca", "datadogMetricsService", "datadogNamespace"],
  problems,
  metrics: ({ useClusterAgentProxy, datadogMetricNamespace, datadogMetricName, query = "", queryValue }) => [
    [
      useClusterAgentProxy
        ? `datadogmetric@${datadogMetricNamespace}:${datadogMetricName}`
        : `datadog-${query.split("{")[0]}`,
      queryValue,
    ],
  ],
  activation: (config) =>
    config.useClusterAgentProxy ? config.activationTargetValue : config.activationQueryValue,
  metricType: ({ type }) => (type?.toLowerCase() === "global" ? "Value" : undefined),

  connect(config, credentials, { network }) {
    if (config.useClusterAgentProxy) return agentSource(config, credentials, network);
    const need = (name: string): string => requireParameter(credentials, "the trigger", name);
    const keys = headerAuthorizer({ "dd-api-key": need("apiKey"), "dd-application-key": need("appKey") });
    const route = network.route(urlOf(`api.${config.datadogSite}`, "datadogSite"), {
      allowedSources: credentials.allowedSources,
    });
    const { query = "", age, timeWindowOffset, lastAvailablePointOffset, queryAggregator } = config;
    const question = {
      query,
      age,
      timeWindowOffset,
      lastAvailablePointOffset,
      queryAggregator,
      standIn: config.metricUnavailableValue,
    };
    const api = new HttpService(network, route, keys, ADVICE);
    return lazySource("datadog", api, question, () => import("./read.ts"), config.timeout);
  },
});
