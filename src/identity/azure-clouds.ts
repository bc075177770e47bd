/** Azure's clouds, with the domain or the audience of each service that upbeat calls. */
const CLOUDS = {
  public: {
    login: "login.microsoftonline.com",
    bus: "servicebus.windows.net",
    storage: "core.windows.net",
    prometheus: "prometheus.monitor.azure.com",
    database: "ossrdbms-aad.database.windows.net",
    vault: "vault.azure.net",
    logs: "api.loganalytics.io",
  },
  government: {
    login: "login.microsoftonline.us",
    bus: "servicebus.usgovcloudapi.net",
    storage: "core.usgovcloudapi.net",
    prometheus: "prometheus.monitor.azure.us",
    database: "ossrdbms-aad.database.usgovcloudapi.net",
    vault: "vault.usgovcloudapi.net",
    logs: "api.loganalytics.us",
  },
  china: {
    login: "login.chinacloudapi.cn",
    bus: "servicebus.chinacloudapi.cn",
    storage: "core.chinacloudapi.cn",
    prometheus: "prometheus.monitor.azure.cn",
    database: "ossrdbms-aad.database.chinacloudapi.cn",
    vault: "vault.azure.cn",
    logs: "api.loganalytics.azure.cn",
  },
  german: {
    login: "login.microsoftonline.de",
    bus: "servicebus.cloudapi.de",
    storage: "core.cloudapi.de",
    vault: "vault.microsoftazure.de",
  },
};

export type AzureCloud = Partial<typeof CLOUDS.public>;

const NAMES = new Map<string, AzureCloud>([
  ["azurecloud", CLOUDS.public],
  ["azurepubliccloud", CLOUDS.public],
  ["azureusgovernment", CLOUDS.government],
  ["azureusgovernmentcloud", CLOUDS.government],
  ["azurechinacloud", CLOUDS.china],
  ["azuregermancloud", CLOUDS.german],
]);

/** By any of KEDA's names. Undefined for Private, as for a name that is none. */
export function azureCloud(name = "AzurePublicCloud"): AzureCloud | undefined {
  return NAMES.get(name.toLowerCase());
}

export function cloudOfVault(host: string): AzureCloud | undefined {
  return Object.values(CLOUDS).find(({ vault }) => host.endsWith(`.${vault}`));
}

/** The scope of all the roles that an identity has on a resource. */
export function scopeOf(resource: string): string {
  return `${resource.replace(/\/*(\.default)?$/, "")}/.default`;
}

// Azure DevOps goes by this ID in every tenant.
export const DEVOPS_RESOURCE = "499b84ac-1321-427f-aa17-267ca6975798";

/** Those of the services that upbeat has a trigger or a secret store for. */
export const KNOWN_SCOPES: ReadonlySet<string> = new Set(
  [
    ...[...NAMES.values()].flatMap(({ prometheus, database, vault, logs }) => [
      prometheus,
      database,
      vault,
      logs,
    ]),
    "storage.azure.com",
    "servicebus.azure.net",
    "eventhubs.azure.net",
  ]
    .flatMap((host) => (host ? `https://${host}` : []))
    .concat(DEVOPS_RESOURCE)
    .map(scopeOf),
);
