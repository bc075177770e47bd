import type { Problem } from "../../model/problem.ts";
import { activation, errorIf, flag, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { HTTP_FIELDS } from "../http-fields.ts";
import { PATTERN_FIELDS } from "../messaging/metric.ts";
import { fromEnv } from "../settings.ts";
import type { ParseContext } from "../types.ts";
import { hostIn } from "./host.ts";

export const DEFAULT_QUEUE_LENGTH = 20;
const MAX_NAME_BYTES = 255;

export const FIELDS = {
  host: { kind: "string", description: "An amqp, amqps, http or https URL. Required; also a parameter." },
  hostFromEnv: fromEnv("host"),
  queueName: { kind: "string", required: true, description: "The queue's name, or a pattern." },
  protocol: {
    kind: "string",
    oneOf: ["auto", "amqp", "http"],
    description: "By the URL's scheme if absent. Also a parameter.",
  },
  vhostName: { kind: "string", description: "Overrides the URL's virtual host. Also a parameter." },
  mode: {
    kind: "string",
    oneOf: [
      "QueueLength",
      "MessageRate",
      "DeliverGetRate",
      "PublishedToDeliveredRatio",
      "ExpectedQueueConsumptionTime",
    ],
    description: "What is measured; QueueLength if absent. The others need HTTP.",
  },
  value: {
    kind: "target",
    description: `The HPA's target, given with mode; ${DEFAULT_QUEUE_LENGTH} if both are absent.`,
  },
  queueLength: { kind: "target", description: "The older form of mode QueueLength and its value." },
  activationValue: activation(),
  excludeUnacknowledged: flag("HTTP: count only ready messages."),
  ...PATTERN_FIELDS,
  pageSize: { kind: "integer", description: "Has no effect: every page of a pattern's queues is read." },
  usernameFromEnv: fromEnv("username"),
  passwordFromEnv: fromEnv("password"),
  unsafeSsl: HTTP_FIELDS.unsafeSsl,
  timeout: HTTP_FIELDS.timeout,
} as const satisfies Fields;

export type Config = ConfigOf<typeof FIELDS>;

/** What the management API can do and AMQP cannot. */
export function amqpProblems({ mode = "QueueLength", useRegex, excludeUnacknowledged }: Config): Problem[] {
  const asked = { mode: mode !== "QueueLength", useRegex, excludeUnacknowledged };
  return Object.entries(asked)
    .filter(([, isAsked]) => isAsked)
    .map(([key]) => problemAt("error", key, "needs the management API; give host as an http or https URL"));
}

function targetProblems({ mode, value, queueLength }: Config, { underFormula }: ParseContext): Problem[] {
  if (queueLength && (mode ?? value)) {
    return [problemAt("error", "queueLength", "is the older form of mode and value; keep one or the other")];
  }
  if (value && !mode)
    return [problemAt("error", "mode", "is required with value; add it, such as QueueLength")];
  if (!mode || value || underFormula) return [];
  return [problemAt("error", "value", "is required with mode, and must be above 0")];
}

function hostProblems(config: Config, context: ParseContext): Problem[] {
  const { host, hostFromEnv, protocol = "auto" } = config;
  if (!host && !hostFromEnv && !context.hasAuthentication) {
    return [problemAt("error", "host", "is required; add it, hostFromEnv or an authenticationRef")];
  }
  const parsed = host === undefined ? undefined : hostIn(host);
  if (typeof parsed === "string") return [problemAt("error", "host", parsed)];
  const scheme = parsed?.protocol;
  if (scheme && protocol !== "auto" && protocol !== scheme) {
    return [problemAt("error", "protocol", `is ${protocol}, but host is an ${scheme} URL; remove it`)];
  }
  if ((scheme ?? protocol) !== "amqp") return [];
  const advice =
    "is AMQP, which does not count unacknowledged messages, so a busy consumer can be scaled to zero before upbeat learns to wait longer; use the management API's http URL";
  const warnings = context.reachesZero
    ? [problemAt("hidden-work", scheme ? "host" : "protocol", advice)]
    : [];
  return [...amqpProblems(config), ...warnings];
}

export function problemsOf(config: Config, context: ParseContext): Problem[] {
  const isTooLong = !config.useRegex && Buffer.byteLength(config.queueName) > MAX_NAME_BYTES;
  return [
    ...hostProblems(config, context),
    ...targetProblems(config, context),
    ...errorIf(isTooLong, "queueName", `is over ${MAX_NAME_BYTES} bytes long, as no queue's is`),
  ];
}
