import { azureCloud, scopeOf } from "../../identity/azure-clouds.ts";
import { azureBearer, azureClientBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { adviceByStatus, basePath, HttpService } from "../../identity/http-service.ts";
import { MissingSetting } from "../../net/errors.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { activation, errorIf, problemAt } from "../fields.ts";
import { HTTP_FIELDS } from "../http-fields.ts";
import { usesIdentity } from "./access.ts";

const from = ["parameters", "metadata", "environment"] as const;

const SETTINGS = {
  // It names the metric, so what the manifest says must hold.
  workspaceId: {
    kind: "string",
    from: ["metadata", "parameters", "environment"],
    required: true,
    description: "The workspace's ID.",
  },
  query: {
    kind: "string",
    required: true,
    description: "KQL that gives one row, with the value in its first column.",
  },
  threshold: { kind: "target", required: true, description: "The value per replica." },
  activationThreshold: activation(),
  tenantId: { kind: "string", from, description: "Without an identity: the service principal's tenant." },
  clientId: { kind: "string", from, description: "Its ID." },
  clientSecret: { kind: "string", from, description: "Its secret; better kept in a Secret." },
  cloud: {
    kind: "string",
    default: "AzurePublicCloud",
    description: "AzurePublicCloud, AzureUSGovernmentCloud, AzureChinaCloud or Private.",
  },
  logAnalyticsResourceURL: { kind: "url", description: "The API's address in a Private cloud." },
  unsafeSsl: HTTP_FIELDS.unsafeSsl,
  timeout: HTTP_FIELDS.timeout,
} as const satisfies Table;

const SERVICE = { name: "Log Analytics", hosts: /^api\.loganalytics\.(io|us|azure\.cn)$/ };
const ADVICE = adviceByStatus({
  400: "check the query",
  403: "the identity needs the role Log Analytics Reader",
  404: "there is no such workspace",
});

function addressOf(cloud: string | undefined, ofPrivateCloud: string | undefined): string | undefined {
  const host = azureCloud(cloud)?.logs;
  return cloud?.toLowerCase() === "private" ? ofPrivateCloud : host && `https://${host}`;
}

export const azureLogAnalytics = defineTrigger({
  type: "azure-log-analytics",
  kedaName: "azureLogAnalyticsScaler",
  settings: SETTINGS,
  problems: ({ config, later }) => [
    ...errorIf(
      !addressOf(config.cloud, config.logAnalyticsResourceURL),
      "cloud",
      "must be AzurePublicCloud, AzureUSGovernmentCloud, AzureChinaCloud, or Private with logAnalyticsResourceURL",
    ),
    ...(["tenantId", "clientId", "clientSecret"] as const)
      .filter((key) => !config[key] && !later(key))
      .map((key) => problemAt("error", key, "is required without an authenticationRef; add one of them")),
  ],
  namedLater: ({ later }) => later("workspaceId"),
  metrics: ({ workspaceId, threshold }) => [[`azure-log-analytics-${workspaceId}`, threshold]],
  activation: (config) => config.activationThreshold,

  connect(config, credentials, { network }) {
    const { tenantId, clientId, clientSecret, cloud, unsafeSsl } = config;
    const address = addressOf(cloud, config.logAnalyticsResourceURL) as string;
    const [url, scope, { allowedSources }] = [new URL(address), scopeOf(address), credentials];
    const route = network.route(url, { tls: { unsafeSsl }, allowedSources });
    const client = tenantId &&
      clientId &&
      clientSecret && { tenantId, clientId, clientSecret, login: azureCloud(cloud)?.login };
    const isOwn = usesIdentity(credentials);
    if (isOwn) checkRecipient("Azure", route, SERVICE);
    const authorizer = isOwn
      ? azureBearer(credentials, scope, route)
      : client && azureClientBearer(client, scope, network, allowedSources);
    if (!authorizer)
      throw new MissingSetting(
        "the trigger needs tenantId, clientId and clientSecret, or the podIdentity azure-workload",
      );
    const question = {
      path: `${basePath(url)}/v1/workspaces/${encodeURIComponent(config.workspaceId)}/query`,
      query: config.query,
    };
    const api = new HttpService(network, route, authorizer, ADVICE);
    return lazySource(
      "azure-log-analytics",
      api,
      question,
      () => import("./log-analytics-read.ts"),
      config.timeout,
    );
  },
});
