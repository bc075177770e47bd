import { unescape } from "node:querystring";
import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import { fieldsOf, parseJson } from "../../net/json.ts";
import type { Network, Route } from "../../net/network.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { splitList } from "../fields.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { requireParameter } from "../../identity/parameters.ts";
import { basicHeader } from "../http-auth.ts";
import { oauthAuthorizer } from "../../identity/oauth.ts";
import { combine } from "../messaging/metric.ts";
import { HttpService, localAuthorizer, type Complaint } from "../messaging/service.ts";
import { unusable } from "../messaging/settings.ts";
import type { Credentials } from "../types.ts";
import type { Broker } from "./broker.ts";
import type { Config } from "./fields.ts";
import type { QueueState } from "./modes.ts";

export const TOKEN_PARAMETERS = ["oauthTokenURI", "clientID", "clientSecret", "workloadIdentityResource"];

const ADVICE: Partial<Record<number, string>> = {
  401: "check the credentials, the user's management tag and its permissions on the virtual host",
  404: "there is no such queue or virtual host; the last part of the URL's path is the virtual host",
};

function authorizerOf(broker: Broker, credentials: Credentials, route: Route, network: Network): Authorizer {
  const { oauthTokenURI, clientID, clientSecret, scopes = "", endpointParams } = credentials.parameters;
  const resource = credentials.parameters.workloadIdentityResource;
  if (oauthTokenURI ?? clientID ?? clientSecret) {
    if (broker.hasOwnLogin || resource)
      unusable("OAuth excludes username and workloadIdentityResource; keep one");
    const need = (name: string): string => requireParameter(credentials, "OAuth", name);
    const client = { tokenUrl: need("oauthTokenURI"), id: need("clientID"), secret: need("clientSecret") };
    return oauthAuthorizer(
      { ...client, scopes: splitList(scopes), extra: endpointParams },
      broker.tls,
      network,
    );
  }
  if (resource) {
    if (credentials.podIdentity?.provider !== "azure-workload") {
      unusable("workloadIdentityResource needs the podIdentity provider azure-workload; add it");
    }
    checkRecipient("Azure", route, { name: "RabbitMQ" });
    return azureBearer(credentials, `${resource.replace(/\/(\.default)?$/, "")}/.default`, route);
  }
  const { login } = broker;
  return localAuthorizer([login], (): Record<string, string> =>
    login ? { authorization: basicHeader(login.username, login.password) } : {},
  );
}

function pathOf({ url, vhost }: Broker, { queueName, useRegex, pageSize }: Config): string {
  const at = url.pathname.lastIndexOf("/");
  const space = vhost ?? (unescape(url.pathname.slice(at + 1)) || "/");
  const queues = `${url.pathname.slice(0, at).replace(/\/$/, "")}/api/queues/${encodeURIComponent(space)}`;
  const name = encodeURIComponent(queueName);
  if (!useRegex) return `${queues}/${name}`;
  return `${queues}?page=1&use_regex=true&pagination=false&name=${name}&page_size=${pageSize}`;
}

function stateOf(queue: unknown, { excludeUnacknowledged }: Config): QueueState {
  const fields = fieldsOf(queue);
  const messages = excludeUnacknowledged ? fields.messages_ready : fields.messages;
  if (!Number.isSafeInteger(messages) || (messages as number) < 0) {
    const cause = "it is new, its node is down, or the broker collects no statistics";
    throw new SourceError("badReply", `RabbitMQ has no count for the queue yet: ${cause}`);
  }
  // A queue through which nothing has passed has no rates, which is a true zero.
  const rateOf = (name: string): number => {
    const { rate = 0 } = fieldsOf(fieldsOf(fields.message_stats)[name]);
    if (Number.isFinite(rate)) return Math.max(rate as number, 0);
    throw new SourceError("badReply", `the rate in ${name} is not a number`);
  };
  return {
    messages: messages as number,
    published: rateOf("publish_details"),
    delivered: rateOf("deliver_get_details"),
  };
}

function combinedState(page: unknown, config: Config): QueueState | undefined {
  const { items, page_count: pages } = fieldsOf(page);
  if (!Array.isArray(items))
    throw new SourceError("badReply", "the reply is not a list of queues; check host");
  if (Number(pages) > 1) {
    throw new SourceError("badReply", `the pattern matches over ${config.pageSize} queues; raise pageSize`);
  }
  const states = items.map((queue) => stateOf(queue, config));
  if (states.length === 0) return undefined;
  const all = (key: keyof QueueState): number =>
    combine(
      config.operation,
      states.map((state) => state[key]),
    );
  return { messages: all("messages"), published: all("published"), delivered: all("delivered") };
}

export interface QueueReader {
  key: string;
  origin: string;
  /** Undefined if a pattern matches no queue. */
  read(signal: AbortSignal): Promise<QueueState | undefined>;
  retain?: (signal: AbortSignal) => void;
}

export function overHttp(
  broker: Broker,
  config: Config,
  credentials: Credentials,
  network: Network,
): QueueReader {
  const route = network.route(broker.url, { tls: broker.tls, allowedSources: credentials.allowedSources });
  const complaintIn = ({ status }: Reply): Complaint => ({ detail: ADVICE[status] });
  const api = new HttpService(network, route, authorizerOf(broker, credentials, route, network), complaintIn);
  const path = pathOf(broker, config);
  return {
    key: digest(api.key, path, config.excludeUnacknowledged, config.useRegex && config.operation),
    origin: api.origin,
    async read(signal) {
      const reply = parseJson((await api.send({ method: "GET", path, headers: {} }, signal)).body);
      if (reply === undefined) throw new SourceError("badReply", "the reply is not JSON; check host");
      return config.useRegex ? combinedState(reply, config) : stateOf(reply, config);
    },
  };
}
