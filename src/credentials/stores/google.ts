import { googleKeyIdentity, ownGoogleIdentity } from "../../identity/google.ts";
import { adviceByStatus, HttpService } from "../../identity/http-service.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { digest } from "../../net/digest.ts";
import { fieldsOf } from "../../net/json.ts";
import { STORE_INTERVAL_MS } from "./cache.ts";
import { usesOwnIdentity, WHOLE, type StoreAccess, type StoredRow } from "./store.ts";

type Spec = NonNullable<TriggerAuthenticationSpec["gcpSecretManager"]>;

const ADVICE = adviceByStatus({
  400: "the version may be disabled",
  403: "the identity needs the role secretmanager.secretAccessor",
  404: "there is no such secret or version in the identity's project",
});

export async function rowsOf(spec: Spec, access: StoreAccess): Promise<StoredRow[]> {
  const { network } = access;
  const route = network.route(new URL("https://secretmanager.googleapis.com"), { builtIn: true });
  const key = usesOwnIdentity(spec) ? undefined : spec.credentials?.clientSecret;
  if (!key) access.checkOwnIdentity(route);
  const identity = key
    ? googleKeyIdentity(await access.secret(key), "secrets", network)
    : ownGoogleIdentity("secrets");
  const api = new HttpService(network, route, identity, ADVICE);
  return spec.secrets.map(({ parameter, id, version }) => ({
    parameter,
    title: id,
    key: digest(api.key, id, version),
    async fetch(signal) {
      const path = [
        "v1",
        "projects",
        await identity.project(),
        "secrets",
        id,
        "versions",
        version || "latest",
      ];
      const { data } = fieldsOf(
        fieldsOf(await api.get(`/${path.map(encodeURIComponent).join("/")}:access`, signal)).payload,
      );
      const text = typeof data === "string" ? Buffer.from(data, "base64").toString() : undefined;
      return { value: { [WHOLE]: text }, lifetimeMs: STORE_INTERVAL_MS };
    },
    field: WHOLE,
  }));
}
