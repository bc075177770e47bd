import { readFile, stat } from "node:fs/promises";
import type { GoogleAuth, JWTOptions } from "google-auth-library";
import type { Credentials } from "../model/credentials.ts";
import { digest } from "../net/digest.ts";
import { unusable } from "../net/errors.ts";
import { fieldsOf, parseJson } from "../net/json.ts";
import type { Network, Route } from "../net/network.ts";
import { Tokens, type Issued } from "../net/tokens.ts";
import type { Authorizer } from "./authorizer.ts";
import { checkRecipient, fromLibrary, requireVariable } from "./clouds.ts";
import type { CloudConfig } from "./config.ts";
import { bearerAuthorizer, FORM, readToken, tokenEndpoint } from "./oauth.ts";

export const MAX_KEY_FILE_BYTES = 65_536;
const TOKEN_URL = "https://oauth2.googleapis.com/token";
const METADATA_HOSTS = ["169.254.169.254", "metadata.google.internal."];
const UNDATED_TOKEN_KEPT_MS = 300_000;

// Secret Manager has no narrower scope.
const SCOPES = {
  monitoring: "https://www.googleapis.com/auth/monitoring.read",
  secrets: "https://www.googleapis.com/auth/cloud-platform",
};

type Purpose = keyof typeof SCOPES;

export interface GoogleIdentity extends Authorizer {
  /** The project that the identity belongs to. */
  project: () => Promise<string>;
}

interface ServiceAccount {
  email: string;
  key: string;
  tokenUrl: URL;
  project: unknown;
}

const projects = new Tokens<string>();

// Other types of Google credential name files to read, programs to run and addresses to call.
// So the library never sees a user's JSON, only these fields of it.
function serviceAccountIn(json: string): ServiceAccount {
  const {
    type,
    client_email: email,
    private_key: key,
    token_uri: uri,
    project_id: project,
  } = fieldsOf(parseJson(json));
  if (type !== "service_account" || typeof email !== "string" || typeof key !== "string") {
    unusable(
      "the Google credentials are not a service account's JSON key; supply one, or use the podIdentity provider gcp",
    );
  }
  const tokenUrl = tokenEndpoint(typeof uri === "string" ? uri : TOKEN_URL, "the Google key's token_uri");
  return { email, key, tokenUrl, project };
}

/** The library signs the request for a token, and the guarded network carries it. */
async function tokenFor(
  { email, key, tokenUrl }: ServiceAccount,
  scopes: string,
  network: Network,
  signal: AbortSignal,
): Promise<Issued<string>> {
  const { JWT } = await import("google-auth-library");
  const route = network.route(tokenUrl, { builtIn: tokenUrl.href === TOKEN_URL });
  let lifetimeMs = 0;
  async function request({ data }: { data: URLSearchParams }): Promise<unknown> {
    const headers = { "content-type": FORM };
    const path = tokenUrl.pathname + tokenUrl.search;
    const reply = await network.request(
      route,
      { method: "POST", path, headers, body: data.toString() },
      signal,
    );
    const token = readToken(reply, tokenUrl.origin);
    lifetimeMs = token.lifetimeMs;
    return { data: { access_token: token.value } };
  }
  const transporter = { request } as JWTOptions["transporter"];
  const client = new JWT({ email, key, scopes, transporter, useAuthRequestParameters: false });
  const { access_token: value } = await client.authorize();
  return { value: value ?? "", lifetimeMs };
}

/** The library would send metadata calls to the proxy. It takes exceptions only from NO_PROXY, and knows no CIDRs. */
function keepMetadataOffTheProxy(): void {
  const { NO_PROXY, no_proxy, GCE_METADATA_IP, GCE_METADATA_HOST } = process.env;
  const own = (GCE_METADATA_IP || GCE_METADATA_HOST)?.replace(/^(?!https?:)/, "http://");
  const hosts = [...(NO_PROXY || no_proxy || "").split(","), ...METADATA_HOSTS, own];
  process.env.NO_PROXY = [...new Set(hosts.filter(Boolean))].join();
}

async function ownAuth(scopes: string): Promise<GoogleAuth> {
  keepMetadataOffTheProxy();
  const library = await import("google-auth-library");
  return new library.GoogleAuth({ scopes });
}

/** upbeat's own identity. The caller has checked its recipient. */
export function ownGoogleIdentity(purpose: Purpose): GoogleIdentity {
  async function token(): Promise<Issued<string>> {
    const client = await (await ownAuth(SCOPES[purpose])).getClient();
    const { token: value } = await client.getAccessToken();
    const expiry = client.credentials.expiry_date;
    return { value: value ?? "", lifetimeMs: expiry ? expiry - Date.now() : UNDATED_TOKEN_KEPT_MS };
  }
  async function project(): Promise<Issued<string>> {
    const value =
      process.env.CLOUDSDK_CORE_PROJECT || (await (await ownAuth(SCOPES[purpose])).getProjectId());
    return { value, lifetimeMs: Infinity };
  }
  return {
    ...bearerAuthorizer(digest("google", "own", purpose), "Google", () => fromLibrary("Google", token)),
    project: () => projects.get("own", "Google", () => fromLibrary("Google", project)),
  };
}

function accountIdentity(
  name: string[],
  account: () => Promise<ServiceAccount>,
  purpose: Purpose,
  network: Network,
): GoogleIdentity {
  return {
    ...bearerAuthorizer(digest("google", name, purpose), "Google", (signal) =>
      fromLibrary("Google", async () => tokenFor(await account(), SCOPES[purpose], network, signal)),
    ),
    async project() {
      const { project } = await account();
      if (typeof project === "string") return project;
      unusable("the Google key has no project_id; download it again");
    },
  };
}

/** That of a service account's JSON key. */
export function googleKeyIdentity(json: string, purpose: Purpose, network: Network): GoogleIdentity {
  const account = serviceAccountIn(json);
  return accountIdentity(["key", json], () => Promise.resolve(account), purpose, network);
}

// Every fault reads the same, so that a trigger learns nothing about the files in our pod.
async function serviceAccountAt(path: string): Promise<ServiceAccount> {
  try {
    const file = await stat(path);
    if (file.isFile() && file.size > 0 && file.size <= MAX_KEY_FILE_BYTES) {
      return serviceAccountIn(await readFile(path, "utf8"));
    }
  } catch {
    // Reported below.
  }
  unusable(
    "credentialsFromEnvFile leads to no service account's JSON key in upbeat's pod; mount one there, or use the parameter GoogleApplicationCredentials",
  );
}

/** A trigger's identity at Cloud Monitoring, if it selects one. */
export function googleAuthorizer(
  config: Pick<CloudConfig, "credentialsFromEnv" | "credentialsFromEnvFile">,
  credentials: Credentials,
  route: Route,
  network: Network,
): GoogleIdentity | undefined {
  if (credentials.podIdentity?.provider === "gcp") {
    checkRecipient("Google", route);
    return ownGoogleIdentity("monitoring");
  }
  const json =
    credentials.parameters.GoogleApplicationCredentials ??
    (config.credentialsFromEnv &&
      requireVariable(credentials, "credentialsFromEnv", config.credentialsFromEnv));
  if (json) return googleKeyIdentity(json, "monitoring", network);
  if (!config.credentialsFromEnvFile) return undefined;
  // A key in our pod is our own identity, whoever names it.
  checkRecipient("Google", route);
  const path = requireVariable(credentials, "credentialsFromEnvFile", config.credentialsFromEnvFile);
  return accountIdentity(["file", path], () => serviceAccountAt(path), "monitoring", network);
}
