import { adviceByStatus, basePath, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import type { Problem } from "../../model/problem.ts";
import { MissingSetting } from "../../net/errors.ts";
import { elasticCloudOrigin } from "../../net/host-port.ts";
import { addressProblems, urlsOf } from "../base/addresses.ts";
import { defineTrigger, type Table, type Written } from "../base/define.ts";
import { anyOf, lazySource } from "../base/source.ts";
import { activation, errorIf, flag, problemAt, splitList } from "../fields.ts";
import { basicHeader, loginIn } from "../http-auth.ts";
import { HTTP_FIELDS } from "../http-fields.ts";
import { locationProblems } from "../metrics-api/value.ts";

const from = ["parameters", "metadata"] as const;
// These name the metric or set its target, so what the manifest says must hold.
const writtenFirst = ["metadata", "parameters"] as const;

const SETTINGS = {
  addresses: { kind: "list", from, description: "The nodes' URLs. This or cloudID is required." },
  cloudID: { kind: "string", from, description: "An Elastic Cloud deployment's ID." },
  username: { kind: "string", from, description: "The user." },
  password: {
    kind: "string",
    from: ["parameters", "environment", "metadata"],
    description: "Better kept in a Secret.",
  },
  apiKey: {
    kind: "string",
    from,
    description: "An encoded API key, in place of a user; better kept in a Secret.",
  },
  index: { kind: "string", from, required: true, description: "The indices, between semicolons." },
  query: {
    kind: "string",
    from: writtenFirst,
    description: "A search's body, as JSON. This or searchTemplateName is required.",
  },
  searchTemplateName: { kind: "string", from: writtenFirst, description: "A stored search template." },
  parameters: { kind: "string", description: "Its parameters, as name:value between semicolons." },
  valueLocation: {
    kind: "string",
    from,
    required: true,
    description: "The path to the number in the reply, such as hits.total.value.",
  },
  targetValue: { kind: "target", from: writtenFirst, required: true, description: "The value per replica." },
  activationTargetValue: activation(),
  ignoreNullValues: flag("Count a null or absent value as 0."),
  unsafeSsl: HTTP_FIELDS.unsafeSsl,
} as const satisfies Table;

const ADVICE = adviceByStatus({
  400: "check the query or the template",
  401: "check the credentials",
  403: "the user needs the read privilege on the indices",
  404: "there is no such index or template",
});

const itemsOf = (text = ""): string[] => splitList(text, ";");

function problems({ config, later }: Written<typeof SETTINGS>): Problem[] {
  const pairs = [
    ["addresses", "cloudID"],
    ["query", "searchTemplateName"],
  ] as const;
  return [
    ...pairs.flatMap(([one, other]) => {
      if (config[one] && config[other])
        return problemAt("error", one, `excludes ${other}; remove one of them`);
      return errorIf(!(config[one] ?? config[other] ?? later(one)), one, `or ${other} is required; add one`);
    }),
    ...addressProblems("addresses", config.addresses),
    ...(itemsOf(config.parameters).every((item) => item.includes(":"))
      ? []
      : [problemAt("error", "parameters", "must be name:value pairs between semicolons")]),
    ...(config.valueLocation ? locationProblems("json", config.valueLocation) : []),
  ];
}

export const elasticsearch = defineTrigger({
  type: "elasticsearch",
  kedaName: "elasticsearchScaler",
  settings: SETTINGS,
  parameters: ["ca"],
  problems,
  namedLater: ({ config, later }) => later("targetValue") || !(config.query ?? config.searchTemplateName),
  metrics: ({ query, searchTemplateName, targetValue }) => [
    [`elasticsearch-${query ? "query" : searchTemplateName}`, targetValue],
  ],
  activation: (config) => config.activationTargetValue,

  connect(config, { parameters, allowedSources }, { network }) {
    const { addresses, cloudID, username, password = "", apiKey, query, unsafeSsl } = config;
    const id = config.searchTemplateName;
    if (!(addresses ?? cloudID) || !(query ?? id))
      throw new MissingSetting("the trigger needs addresses or cloudID, and query or searchTemplateName");
    const authorization = apiKey ? `ApiKey ${apiKey}` : username && basicHeader(username, password);
    const urls = urlsOf("addresses or cloudID", addresses ?? [elasticCloudOrigin(cloudID ?? "")]);
    const nodes = urls.map((url) => {
      const route = network.route(url, { tls: { ca: parameters.ca, unsafeSsl }, allowedSources });
      const login = headerAuthorizer(authorization ? { authorization } : loginIn(url));
      const api = new HttpService(network, route, login, ADVICE);
      return { api, base: basePath(url), key: api.key + url.pathname, origin: api.origin };
    });
    const params = itemsOf(config.parameters).map(
      (item) => item.split(/:(.*)/s, 2).map((part) => part.trim()) as [string, string],
    );
    const question = {
      path: `/${itemsOf(config.index).map(encodeURIComponent).join()}/_search${query ? "" : "/template"}`,
      body: query ?? JSON.stringify({ id, params: Object.fromEntries(params) }),
      valueLocation: config.valueLocation,
      nullIsZero: config.ignoreNullValues,
    };
    return lazySource("elasticsearch", anyOf(nodes), question, () => import("./read.ts"));
  },
});
