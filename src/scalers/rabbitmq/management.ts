import { unescape } from "node:querystring";
import { digest } from "../../net/digest.ts";
import { badReply, unusable } from "../../net/errors.ts";
import { parseJson } from "../../net/json.ts";
import type { Network, Route } from "../../net/network.ts";
import { azureBearer } from "../../identity/azure.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { splitList } from "../fields.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { requireParameter } from "../../identity/parameters.ts";
import { basicHeader } from "../http-auth.ts";
import { oauthAuthorizer } from "../../identity/oauth.ts";
import { adviceByStatus, HttpService, localAuthorizer } from "../../identity/http-service.ts";
import type { Credentials } from "../types.ts";
import type { Broker } from "./broker.ts";
import type { Config } from "./fields.ts";
import type { QueueState } from "./modes.ts";
import { matchingQueues, oneQueue } from "./queues.ts";

export const TOKEN_PARAMETERS = ["oauthTokenURI", "clientID", "clientSecret", "workloadIdentityResource"];

const ADVICE = adviceByStatus({
  400: "check queueName, and with useRegex that it is a valid pattern",
  401: "check the credentials, the user's management tag and its permissions on the virtual host",
  404: "there is no such queue or virtual host; the last part of the URL's path is the virtual host",
});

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

function pathOf({ url, vhost }: Broker): string {
  const at = url.pathname.lastIndexOf("/");
  const space = vhost ?? (unescape(url.pathname.slice(at + 1)) || "/");
  return `${url.pathname.slice(0, at).replace(/\/$/, "")}/api/queues/${encodeURIComponent(space)}`;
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

  const api = new HttpService(network, route, authorizerOf(broker, credentials, route, network), ADVICE);
  const path = pathOf(broker);
  const { queueName, excludeUnacknowledged, useRegex, operation } = config;
  return {
    key: digest(api.key, path, queueName, excludeUnacknowledged, useRegex && operation),
    origin: api.origin,
    read: (signal) =>
      (useRegex ? matchingQueues : oneQueue)(async (rest) => {
        const { body } = await api.send({ method: "GET", path: path + rest, headers: {} }, signal);
        const reply = parseJson(body);
        if (reply === undefined) badReply("the reply is not JSON; check host");
        return reply;
      }, config),
  };
}
