import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { SourceError } from "../../net/errors.ts";
import { bareHost } from "../../net/rules.ts";
import { defineTrigger, type Table, type Written } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { parseAddress } from "../external/peer.ts";
import { problemAt } from "../fields.ts";
import { HTTP_FIELDS } from "../http-fields.ts";
import { Settings, TLS_PARAMETERS } from "../settings.ts";

const from = ["metadata", "environment"] as const;

const SETTINGS = {
  endpoint: {
    kind: "string",
    from: [...from, "parameters"],
    required: true,
    description: "The frontend's host:port.",
  },
  namespace: { kind: "string", from, default: "default", description: "Temporal's namespace." },
  taskQueue: { kind: "string", from, required: true, description: "The task queue." },
  queueTypes: { kind: "list", description: "Any of workflow, activity and nexus; all if absent." },
  targetQueueSize: { kind: "target", default: "5", description: "Waiting tasks per replica." },
  activationTargetQueueSize: {
    kind: "number",
    default: "0",
    description: "The trigger is active above this.",
  },
  includeRunningWorkflowCount: {
    kind: "boolean",
    default: "true",
    description: "Stay active while a workflow of the task queue runs.",
  },
  workflowTaskQueueForCount: {
    kind: "string",
    description: "For workers of activities alone: the task queue of the workflows that use them.",
  },
  workerDeploymentName: {
    kind: "string",
    from,
    description: "Count only the tasks for one version of this Worker Deployment.",
  },
  workerDeploymentBuildId: { kind: "string", from, description: "That version's build ID." },
  buildId: {
    kind: "string",
    from,
    description: "With the older versioning by rules: count this build's tasks.",
  },
  selectAllActive: {
    kind: "boolean",
    default: "false",
    description: "Likewise, those of all active builds.",
  },
  selectUnversioned: { kind: "boolean", default: "false", description: "Likewise, those of no build." },
  apiKey: {
    kind: "string",
    from: ["parameters", "environment"],
    description: "An API key, which turns TLS on.",
  },
  tlsServerName: {
    kind: "string",
    description: "The name in the server's certificate, if it is not the endpoint's.",
  },
  unsafeSsl: HTTP_FIELDS.unsafeSsl,
  minConnectTimeout: { kind: "integer", description: "Ignored: a query has 10 s in all." },
} as const satisfies Table;

/** In the order of Temporal's own numbers for them, from 1. */
const QUEUE_TYPES = ["workflow", "activity", "nexus"];
const ENDPOINT_ADVICE = "must be host:port, such as temporal-frontend.temporal:7233";

function problems({ config, later }: Written<typeof SETTINGS>): Problem[] {
  const has = (key: keyof typeof SETTINGS): boolean => Boolean(config[key]) || later(key);
  const faults: [boolean, string, string][] = [
    [config.endpoint !== undefined && !parseAddress(config.endpoint), "endpoint", ENDPOINT_ADVICE],
    [
      !(config.queueTypes ?? []).every((type) => QUEUE_TYPES.includes(type)),
      "queueTypes",
      `may hold only ${QUEUE_TYPES.join(", ")}`,
    ],
    [
      has("workerDeploymentName") !== has("workerDeploymentBuildId"),
      "workerDeploymentName",
      "and workerDeploymentBuildId go together; add the other",
    ],
    [
      has("workerDeploymentName") && (has("buildId") || has("selectAllActive") || has("selectUnversioned")),
      "workerDeploymentName",
      "excludes buildId, selectAllActive and selectUnversioned; remove those",
    ],
  ];
  return faults.filter(([applies]) => applies).map(([, key, message]) => problemAt("error", key, message));
}

export const temporal = defineTrigger({
  type: "temporal",
  kedaName: "temporalScaler",
  settings: SETTINGS,
  parameters: TLS_PARAMETERS,
  problems,
  namedLater: ({ later }) =>
    later("namespace", "taskQueue", "workerDeploymentName", "workerDeploymentBuildId"),
  metrics: ({ namespace, taskQueue, workerDeploymentName, workerDeploymentBuildId, targetQueueSize }) => [
    [
      ["temporal", namespace, taskQueue, workerDeploymentName, workerDeploymentBuildId]
        .filter(Boolean)
        .join("-"),
      targetQueueSize,
    ],
  ],
  activation: (config) => config.activationTargetQueueSize,

  connect(config, credentials, { network }) {
    const {
      namespace,
      taskQueue,
      apiKey,
      buildId,
      selectAllActive,
      selectUnversioned,
      workerDeploymentName,
      tlsServerName,
    } = config;
    const address = parseAddress(config.endpoint);
    if (!address) throw new SourceError("credentials", `endpoint ${ENDPOINT_ADVICE}`);
    if (!/^[ -~]*$/.test(namespace + (apiKey ?? "")))
      throw new SourceError("credentials", "namespace and apiKey must be ASCII; correct them");
    const given = new Settings({}, credentials).tls(config.unsafeSsl);
    const tls = (apiKey ?? given.cert ?? given.ca) ? given : undefined;
    const [authority, { allowedSources }] = [`${address.hostname}:${address.port}`, credentials];
    const peer = {
      key: digest(authority, tls, allowedSources, tlsServerName),
      authority,
      hostname: address.hostname,
      destination: { host: bareHost(address.hostname), port: address.port, secure: tls !== undefined },
      tls,
      serverName: tlsServerName,
      allowedSources,
    };
    const question = {
      namespace,
      taskQueue,
      types: [...new Set(config.queueTypes ?? QUEUE_TYPES)].map((type) => QUEUE_TYPES.indexOf(type) + 1),
      deployment: workerDeploymentName
        ? { deploymentName: workerDeploymentName, buildId: config.workerDeploymentBuildId ?? "" }
        : undefined,
      versions:
        buildId || selectAllActive || selectUnversioned
          ? { buildIds: [buildId ?? ""], allActive: selectAllActive, unversioned: selectUnversioned }
          : undefined,
      activeAbove: config.activationTargetQueueSize,
      workflowQueue: config.includeRunningWorkflowCount
        ? (config.workflowTaskQueueForCount ?? taskQueue)
        : undefined,
    };
    const frontend = { key: digest(peer.key, apiKey), origin: `grpc://${authority}`, peer, apiKey, network };
    return lazySource("temporal", frontend, question, () => import("./read.ts"));
  },
});
