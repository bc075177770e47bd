import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { unusable } from "../../net/errors.ts";
import { defineTrigger, type Table, type Written } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { parseAddress, peerAt } from "../external/peer.ts";
import { activation, errorIf, flag } from "../fields.ts";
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
  activationTargetQueueSize: activation(),
  includeRunningWorkflowCount: flag("Stay active while a workflow of the task queue runs.", "true"),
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
  selectAllActive: flag("Likewise, those of all active builds."),
  selectUnversioned: flag("Likewise, those of no build."),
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
  const types = config.queueTypes ?? [];
  return [
    ...errorIf(config.endpoint && !parseAddress(config.endpoint), "endpoint", ENDPOINT_ADVICE),
    ...errorIf(
      types.some((type) => !QUEUE_TYPES.includes(type)),
      "queueTypes",
      `may hold only ${QUEUE_TYPES.join(", ")}`,
    ),
    ...errorIf(
      has("workerDeploymentName") !== has("workerDeploymentBuildId"),
      "workerDeploymentName",
      "and workerDeploymentBuildId go together; add the other",
    ),
    ...errorIf(
      has("workerDeploymentName") && (has("buildId") || has("selectAllActive") || has("selectUnversioned")),
      "workerDeploymentName",
      "excludes buildId, selectAllActive and selectUnversioned; remove those",
    ),
  ];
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
    const { namespace, taskQueue, apiKey, buildId, selectAllActive, selectUnversioned } = config;
    const address = parseAddress(config.endpoint);
    if (!address) unusable(`endpoint ${ENDPOINT_ADVICE}`);
    if (!/^[ -~]*$/.test(namespace + (apiKey ?? "")))
      unusable("namespace and apiKey must be ASCII; correct them");
    const given = new Settings({}, credentials).tls(config.unsafeSsl);
    const tls = (apiKey ?? given.cert ?? given.ca) ? given : undefined;
    const peer = peerAt(address, tls, credentials, config.tlsServerName);
    const question = {
      namespace,
      taskQueue,
      types: [...new Set(config.queueTypes ?? QUEUE_TYPES)].map((type) => QUEUE_TYPES.indexOf(type) + 1),
      deployment: config.workerDeploymentName
        ? { deploymentName: config.workerDeploymentName, buildId: config.workerDeploymentBuildId ?? "" }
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
    const origin = `grpc://${peer.authority}`;
    const frontend = { key: digest(peer.key, apiKey), origin, peer, apiKey, network };
    return lazySource("temporal", frontend, question, () => import("./read.ts"));
  },
});
