import { adviceByStatus, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import { fieldsOf, isJsonObject, parseJson } from "../../net/json.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { activation, errorIf, flag, type ConfigOf } from "../fields.ts";
import { basicHeader, loginIn } from "../http-auth.ts";
import { HTTP_FIELDS } from "../http-fields.ts";

const from = ["parameters", "environment"] as const;

const SETTINGS = {
  url: {
    kind: "url",
    from: ["parameters", "metadata"],
    required: true,
    description: "The Grid's GraphQL endpoint.",
  },
  browserName: { kind: "string", description: "The browser, as requests name it." },
  sessionBrowserName: {
    kind: "string",
    description: "Its name in a running session, if that differs, as msedge does.",
  },
  browserVersion: {
    kind: "string",
    description: "The nodes' version. Without it, only requests that name none count.",
  },
  platformName: { kind: "string", description: "The nodes' platform." },
  capabilities: {
    kind: "string",
    description: "More capabilities that a request must have, as a JSON object.",
  },
  enableManagedDownloads: flag("The nodes have se:downloadsEnabled.", "true"),
  nodeMaxSessions: { kind: "integer", default: "1", description: "Sessions per node." },
  activationThreshold: activation(),
  unsafeSsl: HTTP_FIELDS.unsafeSsl,
  authType: { kind: "string", from, description: "Basic, or the scheme of accessToken." },
  username: { kind: "string", from, description: "The user." },
  password: { kind: "string", from, description: "The user's password." },
  accessToken: { kind: "string", from, description: "A token." },
} as const satisfies Table;

const ADVICE = adviceByStatus({ 401: "check the credentials", 404: "url must end in /graphql" });

function headersOf(config: ConfigOf<typeof SETTINGS>): Record<string, string> {
  const { url, authType, username, password, accessToken } = config;
  const isBasic = authType === undefined ? Boolean(username) : authType.toLowerCase() === "basic";
  if (isBasic && username) return { authorization: basicHeader(username, password ?? "") };
  return accessToken && !isBasic
    ? { authorization: `${authType ?? "Bearer"} ${accessToken}` }
    : loginIn(new URL(url));
}

export const seleniumGrid = defineTrigger({
  type: "selenium-grid",
  kedaName: "seleniumGridScaler",
  settings: SETTINGS,
  parameters: ["ca"],
  problems: ({ config: { capabilities = "{}", nodeMaxSessions = 1 } }) => [
    ...errorIf(
      !isJsonObject(capabilities),
      "capabilities",
      'must be a JSON object, such as {"myApp:pool": "a"}',
    ),
    ...errorIf(nodeMaxSessions < 1, "nodeMaxSessions", "must be 1 or more"),
  ],
  metrics: ({ browserName, browserVersion, platformName }) => [
    [["selenium-grid", browserName, browserVersion, platformName].filter(Boolean).join("-"), 1],
  ],
  activation: (config) => config.activationThreshold,

  connect(config, { parameters, allowedSources }, { network }) {
    const { browserName = "", browserVersion = "", platformName = "", nodeMaxSessions, unsafeSsl } = config;
    const url = new URL(config.url);
    const route = network.route(url, { tls: { ca: parameters.ca, unsafeSsl }, allowedSources });
    const question = {
      path: url.pathname + url.search,
      nodeMaxSessions,
      browserName,
      sessionBrowserName: config.sessionBrowserName ?? browserName,
      browserVersion,
      platformName,
      capabilities: {
        ...fieldsOf(parseJson(config.capabilities ?? "{}")),
        ...(config.enableManagedDownloads && { "se:downloadsEnabled": true }),
      },
    };
    const api = new HttpService(network, route, headerAuthorizer(headersOf(config)), ADVICE);
    return lazySource("selenium-grid", api, question, () => import("./read.ts"));
  },
});
