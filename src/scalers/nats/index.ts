import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { described, targetProblems } from "../base/metric.ts";
import { activation, flag, parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { Settings } from "../settings.ts";
import type { ParseContext, Scaler } from "../types.ts";
import { Monitor } from "./monitor.ts";

const ENDPOINT = "natsServerMonitoringEndpoint";
const BAD_ENDPOINT = "must be a host and its monitoring port, such as nats.nats:8222, with no scheme";

const FIELDS = {
  [ENDPOINT]: {
    kind: "string",
    description: "`host:port` of the monitoring port; needed here or as a parameter.",
  },
  account: { kind: "string", description: "The account's name, `$G` if NATS has none. May be a parameter." },
  accountID: {
    kind: "string",
    description: "The account's ID, where it is not the name. May be a parameter.",
  },
  stream: { kind: "string", required: true, description: "The stream." },
  consumer: { kind: "string", required: true, description: "The consumer." },
  lagThreshold: { kind: "target", default: "10", description: "The unfinished messages per replica." },
  activationLagThreshold: activation(),
  useHttps: flag("The monitoring port speaks HTTPS."),
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

function endpointUrl(text: string, useHttps: boolean): URL | undefined {
  const url = `${useHttps ? "https" : "http"}://${text}`;
  return /^[\w.:[\]-]+$/.test(text) && URL.canParse(url) ? new URL(url) : undefined;
}

function serverProblems(config: Config, { hasAuthentication }: ParseContext): Problem[] {
  const endpoint = config[ENDPOINT];
  if (endpoint && !endpointUrl(endpoint, config.useHttps))
    return [problemAt("error", ENDPOINT, BAD_ENDPOINT)];
  const needed = Object.entries({ [ENDPOINT]: endpoint, account: config.account ?? config.accountID });
  return needed
    .filter(([, value]) => !value && !hasAuthentication)
    .map(([key]) => problemAt("error", key, "is required; add it to the metadata"));
}

export const natsJetStream: Scaler<Config> = {
  type: "nats-jetstream",
  kedaName: "natsJetStreamScaler",
  fields: FIELDS,
  parameters: [ENDPOINT, "account", "accountID", "ca"],

  parse: parserOf(FIELDS, (config, context) => [
    ...targetProblems("lagThreshold", config.lagThreshold, context),
    ...serverProblems(config, context),
  ]),

  describe: ({ stream, lagThreshold, activationLagThreshold }) =>
    described(`nats-jetstream-${stream}`, lagThreshold, activationLagThreshold),

  connect(config, credentials, { network }) {
    const settings = new Settings(config, credentials);
    const [endpoint, account, id] = [ENDPOINT, "account", "accountID"].map((key) =>
      settings.get(["parameters", "metadata"], key),
    );
    const accountID = id ?? account;
    if (!endpoint) throw settings.lacking(ENDPOINT, ENDPOINT);
    if (!accountID) throw settings.lacking("an account", "account", "accountID");
    const url = endpointUrl(endpoint, config.useHttps);
    if (!url) unusable(`${ENDPOINT} ${BAD_ENDPOINT}`);
    const name = { account, accountID, stream: config.stream, consumer: config.consumer };
    const options = { tls: { ca: credentials.parameters.ca }, allowedSources: credentials.allowedSources };
    const monitor = new Monitor(network, url, options, name);
    return {
      key: digest("nats-jetstream", network.route(url, options).key, name),
      origin: url.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      read: async (signal) => ({ values: [await monitor.lag(signal)] }),
    };
  },
};
