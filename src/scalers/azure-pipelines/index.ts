import { DEVOPS_RESOURCE, scopeOf } from "../../identity/azure-clouds.ts";
import { azureBearer } from "../../identity/azure.ts";
import type { Authorizer } from "../../identity/authorizer.ts";
import { checkRecipient } from "../../identity/clouds.ts";
import { basePath, headerAuthorizer, HttpService, type Complaint } from "../../identity/http-service.ts";
import { MissingSetting } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import type { Route } from "../../net/network.ts";
import { usesIdentity } from "../azure/access.ts";
import { defineTrigger, namedMetric, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { activation, errorIf, flag } from "../fields.ts";
import { basicHeader } from "../http-auth.ts";
import { OR_AUTHENTICATION } from "../settings.ts";
import type { Credentials } from "../types.ts";

const SETTINGS = {
  organizationURL: {
    kind: "url",
    from: ["environment", "parameters", "metadata"],
    required: true,
    description: "Such as https://dev.azure.com/shop.",
  },
  personalAccessToken: {
    kind: "string",
    from: ["parameters", "environment"],
    description: "A token that may read agent pools.",
  },
  poolName: { kind: "string", description: "The agent pool. This or poolID is required." },
  poolID: { kind: "integer", description: "The pool's ID in the organisation, not in a project." },
  parent: { kind: "string", description: "Count only jobs that this template agent could run." },
  demands: {
    kind: "list",
    description: "Without a parent: count only jobs whose demands are all among these.",
  },
  requireAllDemands: flag("A job must have exactly these demands."),
  requireAllDemandsAndIgnoreOthers: flag("A job must have these demands, and may have more."),
  caseInsensitiveDemandsProcessing: flag("Compare demands without regard to case."),
  targetPipelinesQueueLength: {
    kind: "target",
    default: "1",
    description: "Waiting and running jobs per replica.",
  },
  activationTargetPipelinesQueueLength: activation(),
  jobsToFetch: { kind: "integer", description: "Ignored: every unfinished job is read." },
  fetchUnfinishedJobsOnly: { kind: "boolean", description: "Ignored: only those are read." },
} as const satisfies Table;

const SERVICE = { name: "Azure DevOps", hosts: /^(dev\.azure\.com|[a-z\d-]+\.visualstudio\.com)$/ };

// To a bad token it answers 203, with a page for signing in.
function complaintIn({ status }: Reply): Complaint {
  if (status === 404) return { detail: "check organizationURL and the pool" };
  return status === 203 || status === 401
    ? { kind: "unauthorized", detail: "check the token, which must be able to read agent pools" }
    : {};
}

function authorizerOf(token: string | undefined, credentials: Credentials, route: Route): Authorizer {
  if (token) return headerAuthorizer({ authorization: basicHeader("", token) });
  if (!usesIdentity(credentials))
    throw new MissingSetting(
      "the trigger needs the parameter personalAccessToken, or the podIdentity azure-workload",
    );
  checkRecipient("Azure", route, SERVICE);
  return azureBearer(credentials, scopeOf(DEVOPS_RESOURCE));
}

const load = (): Promise<typeof import("./read.ts")> => import("./read.ts");

export const azurePipelines = defineTrigger({
  type: "azure-pipelines",
  kedaName: "azurePipelinesScaler",
  settings: SETTINGS,
  problems: ({ config, later }) => [
    ...errorIf(!(config.poolName ?? config.poolID), "poolName", "is required, or else poolID; add one"),
    ...errorIf(!later("personalAccessToken"), "personalAccessTokenFromEnv", OR_AUTHENTICATION),
  ],
  // The metric is named after the pool's ID.
  namedLater: ({ config }) => config.poolName !== undefined,
  metrics: ({ poolID, targetPipelinesQueueLength }) => [
    [`azure-pipelines-${poolID}`, targetPipelinesQueueLength],
  ],
  activation: (config) => config.activationTargetPipelinesQueueLength,

  connect(config, credentials, { network }) {
    const url = new URL(config.organizationURL);
    const route = network.route(url, { allowedSources: credentials.allowedSources });
    const authorizer = authorizerOf(config.personalAccessToken, credentials, route);
    const api = new HttpService(network, route, authorizer, complaintIn);
    const question = {
      pools: `${basePath(url)}/_apis/distributedtask/pools`,
      pool: config.poolName ?? (config.poolID as number),
      parent: config.parent,
      demands: config.demands,
      ignoresCase: config.caseInsensitiveDemandsProcessing,
      jobNeedsAll: config.requireAllDemands || config.requireAllDemandsAndIgnoreOthers,
      jobMayNeedMore: !config.requireAllDemands && config.requireAllDemandsAndIgnoreOthers,
    };
    const source = lazySource("azure-pipelines", api, question, load);
    if (config.poolName === undefined) return source;
    return {
      ...source,
      async describe(signal) {
        const id = await (await load()).poolIdOf(api, question, signal);
        return [namedMetric(`azure-pipelines-${id}`, config.targetPipelinesQueueLength)];
      },
    };
  },
});
