import { adviceByStatus, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { emptyRule } from "../empty.ts";
import { unusable } from "../../net/errors.ts";
import { activation, errorIf } from "../fields.ts";

const from = ["parameters", "metadata"] as const;

const SETTINGS = {
  account: { kind: "integer", from, required: true, description: "The account's ID." },
  region: { kind: "string", from, default: "US", description: "US, EU or JP." },
  queryKey: { kind: "string", from, required: true, description: "A user key; better kept in a Secret." },
  nrql: { kind: "string", required: true, description: "NRQL that gives one number." },
  threshold: { kind: "target", required: true, description: "The value per replica." },
  activationThreshold: activation(),
  noDataError: {
    kind: "boolean",
    description: "Whether a result with no number is an error, or 0. If absent, --empty-result decides.",
  },
} as const satisfies Table;

const HOSTS = new Map([
  ["us", "api.newrelic.com"],
  ["eu", "api.eu.newrelic.com"],
  ["jp", "api.jp.newrelic.com"],
]);
const REGION_ADVICE = "must be US, EU or JP";
const ADVICE = adviceByStatus({
  401: "check queryKey, which must be a user key",
  403: "check queryKey and region",
});

export const newRelic = defineTrigger({
  type: "new-relic",
  kedaName: "newrelicScaler",
  settings: SETTINGS,
  problems: ({ config: { region = "" } }) =>
    errorIf(!HOSTS.has(region.toLowerCase()), "region", REGION_ADVICE),
  metrics: ({ threshold }) => [["new-relic", threshold]],
  activation: (config) => config.activationThreshold,

  connect({ account, region, queryKey, nrql, noDataError }, { allowedSources }, surroundings) {
    const { network } = surroundings;
    const host = HOSTS.get(region.toLowerCase());
    if (!host) unusable(`the parameter region ${REGION_ADVICE}`);
    const route = network.route(new URL(`https://${host}`), { allowedSources });
    const api = new HttpService(network, route, headerAuthorizer({ "api-key": queryKey }), ADVICE);
    const whenEmpty = emptyRule(noDataError === undefined ? undefined : !noDataError, surroundings);
    return lazySource("new-relic", api, { account, nrql, whenEmpty }, () => import("./read.ts"));
  },
});
