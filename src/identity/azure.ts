import { digest } from "../net/digest.ts";
import { SourceError } from "../net/errors.ts";
import type { Route } from "../net/network.ts";
import { azureCloud, KNOWN_SCOPES, scopeOf } from "./azure-clouds.ts";
import type { Authorizer } from "./authorizer.ts";
import { bearerAuthorizer } from "./oauth.ts";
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
  throw new SourceError(
    "credentials",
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
