import { readFile, stat } from "node:fs/promises";
import type { Authorizer } from "../../identity/authorizer.ts";
import {
  adviceByStatus,
  basePath,
  headerAuthorizer,
  HttpService,
  type Complaint,
} from "../../identity/http-service.ts";
import type { TriggerAuthenticationSpec } from "../../model/schemas/trigger-authentication.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import { fieldsOf, isObject } from "../../net/json.ts";
import type { Route } from "../../net/network.ts";
import { Tokens } from "../../net/tokens.ts";
import { STORE_INTERVAL_MS, type Fetched } from "./cache.ts";
import type { StoreAccess, StoredRow } from "./store.ts";

type Spec = NonNullable<TriggerAuthenticationSpec["hashiCorpVault"]>;

const OWN_TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const MAX_TOKEN_FILE_BYTES = 32_768;
const LOGIN_ADVICE = "check mount and role, and that the role is bound to the ServiceAccount";
const PKI_NAMES = {
  commonName: "common_name",
  altNames: "alt_names",
  ipSans: "ip_sans",
  uriSans: "uri_sans",
  otherSans: "other_sans",
  ttl: "ttl",
  format: "format",
};

interface Login {
  token: string;
  /** By `Date.now()`. What the token has leased ends with it. */
  endsAt: number;
}

const logins = new Tokens<Login>();

function complaintIn({ status }: Reply): Complaint {
  if (status === 403)
    return { kind: "unauthorized", detail: "the token has expired, or its policies do not cover the path" };
  return {
    detail: {
      404: "there is no secret at the path, which in KV version 2 has data/ after the mount",
      503: "it may be sealed",
    }[status],
  };
}

function segments(path: string): string {
  return path.split("/").filter(Boolean).map(encodeURIComponent).join("/");
}

// Every fault reads the same, and only a token is sent, so that an object learns nothing of the files in our pod.
async function tokenAt(path: string): Promise<string> {
  const file = await stat(path).catch(() => undefined);
  const text =
    file?.isFile() && file.size <= MAX_TOKEN_FILE_BYTES ? await readFile(path, "utf8").catch(() => "") : "";
  if (/^[\w-]+\.[\w-]+\.[\w-]+$/.test(text.trim())) return text.trim();
  unusable(
    "credential.serviceAccount leads to no ServiceAccount's token in upbeat's pod; mount one there, or use serviceAccountName",
  );
}

interface Vault {
  api: HttpService;
  /** The path of the API, with its final slash. */
  base: string;
  login(): Promise<Login>;
}

async function vaultOf(spec: Spec, route: Route, base: string, access: StoreAccess): Promise<Vault> {
  const { authentication, namespace, mount = "", role, credential = {} } = spec;
  const always: Record<string, string> = namespace ? { "x-vault-namespace": namespace } : {};
  const isOwn = authentication === "token" ? !credential.token : !credential.serviceAccountName;
  if (isOwn) access.checkOwnIdentity(route);
  const account =
    authentication === "kubernetes" && credential.serviceAccountName
      ? await access.account(credential.serviceAccountName)
      : undefined;
  const file = credential.serviceAccount || OWN_TOKEN_FILE;
  const given = credential.token || process.env.VAULT_TOKEN;
  const key = digest(
    route.key,
    base,
    namespace,
    authentication === "token" ? given : [mount, role, account ? { account: account.title } : { file }],
  );
  const post = async (
    path: string,
    body: object,
    headers: object,
    signal: AbortSignal,
  ): Promise<Readonly<Record<string, unknown>>> => {
    const advice = adviceByStatus({ 400: LOGIN_ADVICE, 403: LOGIN_ADVICE });
    const api = new HttpService(access.network, route, headerAuthorizer({ ...always, ...headers }), advice);
    return fieldsOf(fieldsOf(await api.post(base + path, body, signal)).auth);
  };
  const login = (): Promise<Login> =>
    logins.get(key, "Vault", async (signal) => {
      if (authentication === "token") {
        if (!given) unusable("there is no token; set credential.token, or VAULT_TOKEN in upbeat's pod");
        // A periodic token ends unless it is renewed. Any other refuses this, and serves all the same.
        await post("auth/token/renew-self", {}, { "x-vault-token": given }, signal).catch(() => undefined);
        return { value: { token: given, endsAt: Infinity }, lifetimeMs: STORE_INTERVAL_MS };
      }
      const auth = await post(
        `auth/${segments(mount)}/login`,
        { role, jwt: account?.token ?? (await tokenAt(file)) },
        {},
        signal,
      );
      if (typeof auth.client_token !== "string") unusable(`Vault gave no token; ${LOGIN_ADVICE}`);
      const lifetimeMs = Number(auth.lease_duration) * 1000 || Infinity;
      return { value: { token: auth.client_token, endsAt: Date.now() + lifetimeMs }, lifetimeMs };
    });
  const authorizer: Authorizer = {
    key,
    headers: async () => ({ ...always, "x-vault-token": (await login()).token }),
    refused: () => logins.refused(key),
  };
  return { api: new HttpService(access.network, route, authorizer, complaintIn), base, login };
}

async function fetchSecret(
  vault: Vault,
  { path, type, pkiData = {} }: Spec["secrets"][number],
  signal: AbortSignal,
): Promise<Fetched> {
  const { api, base } = vault;
  const request = Object.entries(PKI_NAMES).map(
    ([ours, theirs]) => [theirs, pkiData[ours as keyof typeof pkiData] || undefined] as const,
  );
  const ask = (): Promise<unknown> =>
    type === "pki"
      ? api.post(base + segments(path), Object.fromEntries(request), signal)
      : api.get(base + segments(path), signal);
  // After a 403 the login is made anew, in case it was only our token that had ended.
  const reply = fieldsOf(
    await ask().catch((error: { status?: number }) =>
      error.status === 403 ? ask() : Promise.reject(error as Error),
    ),
  );
  const data = fieldsOf(reply.data);
  const value = type === "secretV2" || (!type && isObject(data.data)) ? fieldsOf(data.data) : data;
  const leaseMs =
    type === "pki"
      ? Number(data.expiration) * 1000 - Date.now()
      : reply.lease_id
        ? Number(reply.lease_duration) * 1000
        : 0;
  if (!(leaseMs > 0)) return { value, lifetimeMs: STORE_INTERVAL_MS };
  // Each read of such a path makes a new user or certificate, so one is used for half its life.
  const chain = Array.isArray(value.ca_chain) && { ca_chain: value.ca_chain.join("\n") };
  return {
    value: { ...value, ...chain },
    lifetimeMs: Math.min(leaseMs, (await vault.login()).endsAt - Date.now()) / 2,
  };
}

export async function rowsOf(spec: Spec, access: StoreAccess): Promise<StoredRow[]> {
  const url = new URL(spec.address);
  const vault = await vaultOf(spec, access.network.route(url), `${basePath(url)}/v1/`, access);
  return spec.secrets.map((secret) => ({
    parameter: secret.parameter,
    title: secret.path,
    key: digest(vault.api.key, secret.path, secret.type || undefined, secret.pkiData),
    fetch: (signal) => fetchSecret(vault, secret, signal),
    field: secret.key,
  }));
}
