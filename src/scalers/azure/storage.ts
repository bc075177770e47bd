// Signing in to Azure Storage, for its queues and its blobs.
import { createHmac } from "node:crypto";
import type { Authorizer } from "../../identity/authorizer.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { basePath, HttpService, localAuthorizer, type Complaint } from "../../identity/http-service.ts";
import { digest } from "../../net/digest.ts";
import type { Reply } from "../../net/exchange.ts";
import type { Network } from "../../net/network.ts";
import type { Credentials } from "../types.ts";
import { connectionSettings, endpointUrl } from "./access.ts";
import { unusable } from "../../net/errors.ts";

const API_VERSION = "2020-10-02";
const NAMES = { queue: "Queue Storage", blob: "Blob Storage" };

type Service = keyof typeof NAMES;

export interface Storage {
  /** A digest of the account's address and the credentials. */
  key: string;
  origin: string;
  /** `path` lies within the account, and `query` has no leading mark. */
  get: (path: string, query: string, signal: AbortSignal) => Promise<Reply>;
}

/** Storage's Shared Key, for a GET whose only signed headers are the date and the version. */
function sharedKey(account: string, key: string): Authorizer {
  return localAuthorizer([account, key], ({ path }) => {
    const [resource, query] = path.split("?");
    const date = new Date().toUTCString();
    const parameters = [...new URLSearchParams(query)].map(([name, value]) => `\n${name}:${value}`).sort();
    const text = `GET${"\n".repeat(12)}x-ms-date:${date}\nx-ms-version:${API_VERSION}\n/${account}${resource}`;
    const hmac = createHmac("sha256", Buffer.from(key, "base64")).update(text + parameters.join(""));
    return { "x-ms-date": date, authorization: `SharedKey ${account}:${hmac.digest("base64")}` };
  });
}

/** A shared access signature is in the URL's query. */
function fromConnection(service: Service, text: string): { url: URL; authorizer: Authorizer } {
  const settings = connectionSettings(text);
  const [account, key, signature] = ["accountname", "accountkey", "sharedaccesssignature"].map((name) =>
    settings.get(name),
  );
  const protocol = settings.get("defaultendpointsprotocol") ?? "https";
  const usual =
    account && `${protocol}://${account}.${service}.${settings.get("endpointsuffix") ?? "core.windows.net"}`;
  const url = endpointUrl(
    settings.get(`${service}endpoint`) ??
      usual ??
      unusable(
        `the connection string needs AccountName or ${service === "queue" ? "Queue" : "Blob"}Endpoint`,
      ),
  );
  if (account && key) return { url: Object.assign(url, { search: "" }), authorizer: sharedKey(account, key) };
  url.search = signature ?? unusable("the connection string needs AccountKey or SharedAccessSignature");
  return { url, authorizer: localAuthorizer([], () => ({})) };
}

function complaintIn({ headers }: Reply): Complaint {
  const code = /^\w{1,80}$/.exec(String(headers["x-ms-error-code"] ?? ""))?.[0];
  if (code !== "AuthenticationFailed" && code !== "AuthorizationFailure") return { detail: code };
  return { kind: "unauthorized", detail: `${code}; check the credentials, and the account's firewall` };
}

/** By a connection string or, at an account's address, by upbeat's identity. */
export function storageOf(
  service: Service,
  access: string | URL,
  credentials: Credentials,
  network: Network,
): Storage {
  const { url, authorizer } =
    typeof access === "string"
      ? fromConnection(service, access)
      : { url: access, authorizer: azureBearer(credentials, "https://storage.azure.com/.default") };
  const route = network.route(url, { allowedSources: credentials.allowedSources });
  const hosts = new RegExp(
    String.raw`^[a-z\d-]+\.${service}\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)$`,
  );
  if (typeof access !== "string") checkRecipient("Azure", route, { name: NAMES[service], hosts });
  const api = new HttpService(network, route, authorizer, complaintIn);
  return {
    key: digest(api.key, url.href),
    origin: api.origin,
    get(path, query, signal) {
      const search = [query, url.search.slice(1)].filter(Boolean).join("&");
      const target = `${basePath(url)}/${path}${search && `?${search}`}`;
      return api.send({ method: "GET", path: target, headers: { "x-ms-version": API_VERSION } }, signal);
    },
  };
}
