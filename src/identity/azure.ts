import { digest } from "../net/digest.ts";
import { SourceError, unusable } from "../net/errors.ts";
import type { Network, Route } from "../net/network.ts";
import { azureCloud, KNOWN_SCOPES, scopeOf } from "./azure-clouds.ts";
import type { Authorizer } from "./authorizer.ts";
import { bearerAuthorizer, oauthAuthorizer } from "./oauth.ts";
import type { Credentials } from "../model/credentials.ts";
import type { CloudConfig } from "./config.ts";
import { checkRecipient, fromLibrary } from "./clouds.ts";

function prometheusScope({
  cloud = "AzurePublicCloud",
  azureManagedPrometheusResourceURL,
}: CloudConfig): string {
  const host = azureCloud(cloud)?.prometheus;
  if (host) return scopeOf(`https://${host}`);
  if (cloud.toLowerCase() === "private" && azureManagedPrometheusResourceURL)
    return azureManagedPrometheusResourceURL;
  unusable(
    "cloud must be AzurePublicCloud, AzureUSGovernmentCloud, AzureChinaCloud, or Private with azureManagedPrometheusResourceURL",
  );
}

export function azureAuthorizer(
  config: CloudConfig,
  credentials: Credentials,
  route: Route,
): Authorizer | undefined {
  if (credentials.podIdentity?.provider !== "azure-workload") return undefined;
  checkRecipient("Azure", route);
  return azureBearer(credentials, prometheusScope(config), route);
}

/** A token of upbeat's workload identity. The caller has checked its recipient. */
export function azureBearer(
  { podIdentity }: Pick<Credentials, "podIdentity">,
  scope: string,
  route?: Pick<Route, "identityScopes">,
): Authorizer {
  // Otherwise a trigger could have a token for Resource Manager sent to a broker that its team runs.
  if (!KNOWN_SCOPES.has(scopeOf(scope)) && !route?.identityScopes.map(scopeOf).includes(scopeOf(scope))) {
    throw new SourceError(
      "credentials",
      "upbeat's Azure identity gives no token for the resource that the trigger names; an administrator can add it to --allow-cloud-scope",
      undefined,
      "identity",
    );
  }
  // `identityAuthorityHost` is not passed on: it would send our federated token wherever a user chose.
  const identity = { clientId: podIdentity?.identityId, tenantId: podIdentity?.identityTenantId };
  return bearerAuthorizer(digest("azure", identity, scope), "Azure", (abortSignal) =>
    fromLibrary("Azure", async () => {
      const { WorkloadIdentityCredential } = await import("@azure/identity");
      // The sign-in host is the administrator's own setting, and a private cloud cannot reach the public list.
      const credential = new WorkloadIdentityCredential({ ...identity, disableInstanceDiscovery: true });
      const { token, expiresOnTimestamp } = await credential.getToken(scope, { abortSignal });
      return { value: token, lifetimeMs: expiresOnTimestamp - Date.now() };
    }),
  );
}

export interface AzureClient {
  tenantId: string;
  clientId: string;
  clientSecret: string;
  /** The host, or the address, at which it signs in. Default: the public cloud's. */
  login: string | undefined;
}

/** A token of a service principal that has a secret. */
export function azureClientBearer(
  client: AzureClient,
  scope: string,
  network: Network,
  allowedSources?: readonly string[],
): Authorizer {
  const usual = azureCloud()?.login as string;
  const { tenantId, clientId: id, clientSecret: secret, login = usual } = client;
  const tokenUrl = `${login.includes("://") ? "" : "https://"}${login.replace(/\/$/, "")}/${encodeURIComponent(tenantId)}/oauth2/v2.0/token`;
  // A trigger chooses the cloud, so an administrator's secret goes to another one only by their word.
  const way = login === usual ? { builtIn: true } : { allowedSources };
  return oauthAuthorizer({ tokenUrl, id, secret, scopes: [scope], extra: undefined }, {}, network, way);
}
