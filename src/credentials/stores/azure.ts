import { azureCloud, cloudOfVault, scopeOf } from "../../identity/azure-clouds.ts";
import { azureBearer, azureClientBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { adviceByStatus, HttpService } from "../../identity/http-service.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { digest } from "../../net/digest.ts";
import { fieldsOf } from "../../net/json.ts";
import { STORE_INTERVAL_MS } from "./cache.ts";
import { usesOwnIdentity, WHOLE, type StoreAccess, type StoredRow } from "./store.ts";

type Spec = NonNullable<TriggerAuthenticationSpec["azureKeyVault"]>;

const SERVICE = { name: "Key Vault", hosts: /^[a-z\d-]+\.vault\.(azure\.net|usgovcloudapi\.net|azure\.cn)$/ };
const ADVICE = adviceByStatus({
  403: "the identity needs the role Key Vault Secrets User, and the secret must be enabled",
  404: "there is no such secret or version",
});

export async function rowsOf(spec: Spec, access: StoreAccess): Promise<StoredRow[]> {
  const { network } = access;
  const route = network.route(new URL(spec.vaultUri));
  const cloud = cloudOfVault(route.destination.host) ?? azureCloud(spec.cloud?.type) ?? azureCloud();
  const scope = scopeOf(spec.cloud?.keyVaultResourceURL || `https://${cloud?.vault}`);
  const client = usesOwnIdentity(spec) ? undefined : spec.credentials;
  if (!client) {
    access.checkOwnIdentity(route);
    checkRecipient("Azure", route, SERVICE);
  }
  const login = spec.cloud?.activeDirectoryEndpoint || cloud?.login;
  const authorizer = client
    ? azureClientBearer(
        { ...client, clientSecret: await access.secret(client.clientSecret), login },
        scope,
        network,
      )
    : azureBearer(spec, scope, route);
  const api = new HttpService(network, route, authorizer, ADVICE);
  return spec.secrets.map(({ parameter, name, version = "" }) => {
    const path = `/secrets/${encodeURIComponent(name)}/${encodeURIComponent(version)}?api-version=7.4`;
    return {
      parameter,
      title: name,
      key: digest(api.key, path),
      fetch: async (signal) => ({
        value: { [WHOLE]: fieldsOf(await api.get(path, signal)).value },
        lifetimeMs: STORE_INTERVAL_MS,
      }),
      field: WHOLE,
    };
  });
}
