import type { Problem } from "../../model/problem.ts";
import { digest } from "../../net/digest.ts";
import { badReply, unusable } from "../../net/errors.ts";
import type { Reply } from "../../net/exchange.ts";
import { activation, errorIf, parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { DEFAULT_TIMEOUT_MS } from "../http-fields.ts";
import { countIn } from "../messaging/metric.ts";
import { Settings, variablesOf } from "../settings.ts";
import type { Credentials, ParseContext, Scaler } from "../types.ts";
import { AZURE_FIELDS, hostUrl, usesIdentity } from "./access.ts";
import { described, zeroTargetProblems } from "../base/metric.ts";
import { storageOf } from "./storage.ts";

const FIELDS = {
  queueName: { kind: "string", required: true, description: "The queue's name." },
  queueLength: { kind: "target", default: "5", description: "Messages per replica." },
  activationQueueLength: activation(),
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

const MOST_PEEKED = 32;
const COUNT_HEADER = "x-ms-approximate-messages-count";

function accessProblems(config: Config, context: ParseContext): Problem[] {
  const hasAccess = context.hasAuthentication || config.connection || config.connectionFromEnv;
  const problems = [
    ...zeroTargetProblems("queueLength", config.queueLength),
    ...errorIf(!hasAccess, "connection", "is required; add an authenticationRef or connectionFromEnv"),
  ];
  if (config.queueLengthStrategy === "visibleonly" && context.reachesZero) {
    const message = "visibleonly hides work in progress, so busy workers can be scaled to zero; use all";
    problems.push(problemAt("hidden-work", "queueLengthStrategy", message));
  }
  return problems;
}

function accessOf(config: Config, credentials: Credentials): string | URL {
  return usesIdentity(credentials)
    ? hostUrl("queue", config.accountName ?? unusable("a podIdentity needs accountName; add it"), config)
    : new Settings(config, credentials).required(["parameters", "metadata", "environment"], "connection");
}

// Counted without parsing, since 32 messages can take 2 MiB. Their own text is escaped, so it holds no tag.
function peeked({ body }: Reply): number {
  if (body.includes("<QueueMessagesList")) return body.split("<QueueMessage>", MOST_PEEKED + 1).length - 1;
  badReply("the reply is not a list of messages; check the address");
}

export const azureQueue: Scaler<Config> = {
  type: "azure-queue",
  kedaName: "azureQueueScaler",
  fields: FIELDS,
  parameters: ["connection"],

  parse: parserOf(FIELDS, accessProblems),

  describe: ({ queueName, queueLength, activationQueueLength }) =>
    described(`azure-queue-${queueName}`, queueLength, activationQueueLength),

  variables: variablesOf,

  connect(config, credentials, { network }) {
    const { key, origin, get } = storageOf("queue", accessOf(config, credentials), credentials, network);
    const queue = encodeURIComponent(config.queueName);
    return {
      key: digest("azure-queue", key, queue, config.queueLengthStrategy),
      origin,
      timeoutMs: DEFAULT_TIMEOUT_MS,
      async read(signal) {
        if (config.queueLengthStrategy === "visibleonly") {
          const seen = peeked(
            await get(`${queue}/messages`, `numofmessages=${MOST_PEEKED}&peekonly=true`, signal),
          );
          if (seen < MOST_PEEKED) return { values: [seen], hidesHeldWork: true };
        }
        const { headers } = await get(queue, "comp=metadata", signal);
        return { values: [countIn(headers[COUNT_HEADER], COUNT_HEADER)] };
      },
    };
  },
};
