import { createHmac } from "node:crypto";
import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import type { Network } from "../../net/network.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { countIn, described, metricOf, zeroTargetProblems } from "../messaging/metric.ts";
import { HttpService, localAuthorizer, type Complaint } from "../messaging/service.ts";
import { required, unusable } from "../messaging/settings.ts";
import { Settings, variablesOf } from "../settings.ts";
import type { Credentials, ParseContext, Scaler } from "../types.ts";
import { AZURE_FIELDS, connectionSettings, endpointUrl, hostUrl, usesIdentity } from "./access.ts";

const FIELDS = {
  queueName: { kind: "string", required: true, description: "The queue's name." },
  queueLength: { kind: "target", default: "5", description: "Messages per replica." },
  activationQueueLength: { kind: "number", default: "0", description: "The trigger is active above this." },
  queueLengthStrategy: {
    kind: "string",
    oneOf: ["all", "visibleonly"],
    default: "all",
    description: "visibleonly leaves out messages that are being worked on, while under 32 wait.",
  },
  connection: {
    kind: "string",
    description: "A connection string; better kept in a Secret, as a parameter.",
  },
  accountName: { kind: "string", description: "With an identity: the storage account." },
  ...AZURE_FIELDS,
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

const API_VERSION = "2020-10-02";
const MOST_PEEKED = 32;
const COUNT_HEADER = "x-ms-approximate-messages-count";
const SERVICE = {
  name: "Queue Storage",
  hosts: /^[a-z\d-]+\.queue\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)$/,
};

function accessProblems(config: Config, context: ParseContext): Problem[] {
  const problems = zeroTargetProblems("queueLength", config.queueLength);
  if (!context.hasAuthentication && !config.connection && !config.connectionFromEnv) {
    problems.push(
      problemAt("error", "connection", "is required; add an authenticationRef or connectionFromEnv"),
    );
  }
  if (config.queueLengthStrategy === "visibleonly" && context.reachesZero) {
    const message = "visibleonly hides work in progress, so busy workers can be scaled to zero; use all";
    problems.push(problemAt("hidden-work", "queueLengthStrategy", message));
  }
  return problems;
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
function fromConnection(text: string): { url: URL; authorizer: Authorizer } {
  const settings = connectionSettings(text);
  const [account, key, signature] = ["accountname", "accountkey", "sharedaccesssignature"].map((name) =>
    settings.get(name),
  );
  const protocol = settings.get("defaultendpointsprotocol") ?? "https";
  const usual =
    account && `${protocol}://${account}.queue.${settings.get("endpointsuffix") ?? "core.windows.net"}`;
  const url = endpointUrl(
    settings.get("queueendpoint") ??
      usual ??
      unusable("the connection string needs AccountName or QueueEndpoint"),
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

function access(config: Config, credentials: Credentials, network: Network): { api: HttpService; url: URL } {
  const options = { allowedSources: credentials.allowedSources };
  if (usesIdentity(credentials)) {
    const url = hostUrl(
      "queue",
      config.accountName ?? unusable("a podIdentity needs accountName; add it"),
      config,
    );
    const route = network.route(url, options);
    checkRecipient("Azure", route, SERVICE);
    const authorizer = azureBearer(credentials, "https://storage.azure.com/.default");
    return { url, api: new HttpService(network, route, authorizer, complaintIn) };
  }
  const { url, authorizer } = fromConnection(
    required(new Settings(config, credentials), ["parameters", "metadata", "environment"], "connection"),
  );
  return { url, api: new HttpService(network, network.route(url, options), authorizer, complaintIn) };
}

// Counted without parsing, since 32 messages can take 2 MiB. Their own text is escaped, so it holds no tag.
function peeked({ body }: Reply): number {
  if (body.includes("<QueueMessagesList")) return body.split("<QueueMessage>", MOST_PEEKED + 1).length - 1;
  throw new SourceError("badReply", "the reply is not a list of messages; check the address");
}

export const azureQueue: Scaler<Config> = {
  type: "azure-queue",
  kedaName: "azureQueueScaler",
  fields: FIELDS,
  parameters: ["connection"],

  parse: parserOf(FIELDS, accessProblems),

  describe: ({ queueName, queueLength, activationQueueLength }) =>
    described(metricOf(`azure-queue-${queueName}`, queueLength), activationQueueLength),

  variables: variablesOf,

  connect(config, credentials, { network }) {
    const { api, url } = access(config, credentials, network);
    const queue = `${url.pathname.replace(/\/$/, "")}/${encodeURIComponent(config.queueName)}`;
    const signature = url.search.replace("?", "&");
    const get = (path: string, signal: AbortSignal): Promise<Reply> =>
      api.send(
        { method: "GET", path: queue + path + signature, headers: { "x-ms-version": API_VERSION } },
        signal,
      );
    return {
      key: digest("azure-queue", api.key, queue, signature, config.queueLengthStrategy),
      origin: api.origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        if (config.queueLengthStrategy === "visibleonly") {
          const seen = peeked(await get(`/messages?numofmessages=${MOST_PEEKED}&peekonly=true`, signal));
          if (seen < MOST_PEEKED) return { values: [seen], hidesHeldWork: true };
        }
        const { headers } = await get("?comp=metadata", signal);
        return { values: [countIn(headers[COUNT_HEADER], COUNT_HEADER)] };
      },
    };
  },
};
