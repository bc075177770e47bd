// A ScaledJob's scalingStrategy, and whether it suits the triggers.

import { notice, type Problem } from "../model/problem.ts";
import type { JobStrategy } from "../model/scaled-job.ts";
import type { ScaledJobSpec } from "../model/schemas/scaled-job.ts";
import { isTrue, type Trigger } from "./triggers.ts";

const PATH = ["spec", "scalingStrategy"];

/** What becomes of an item in a trigger's value once a Job has taken it, and the other way to make it fit. */
interface TakenItems {
  counted: boolean;
  otherwise?: string;
}

function inRabbitMq(metadata: Readonly<Record<string, string>>): TakenItems | undefined {
  const { mode, protocol = "", host = "", excludeUnacknowledged } = metadata;
  if (mode?.trim() && mode.trim() !== "QueueLength") return undefined;
  if (isTrue(excludeUnacknowledged)) return { counted: false, otherwise: "remove excludeUnacknowledged" };
  // With the host in a Secret and no protocol, the manifest does not say which it is.
  const [scheme] = /^(amqp|http)/i.exec(protocol.trim().replace("auto", "") || host.trim()) ?? [];
  if (!scheme) return undefined;
  return scheme.toLowerCase() === "amqp"
    ? { counted: false, otherwise: "use RabbitMQ's HTTP API" }
    : { counted: true, otherwise: 'set excludeUnacknowledged to "true"' };
}

/** Undefined where only the user knows, as for a query, and for a rate. */
function takenItems({ type, metadata = {} }: Trigger): TakenItems | undefined {
  switch (type.replace(/-cluster|-sentinel/, "")) {
    case "redis":
      return { counted: false };
    case "rabbitmq":
      return inRabbitMq(metadata);
    case "aws-sqs-queue":
      return isTrue(metadata.scaleOnInFlight || "true")
        ? { counted: true, otherwise: 'set scaleOnInFlight to "false"' }
        : { counted: false, otherwise: "remove scaleOnInFlight" };
    case "azure-queue":
      return metadata.queueLengthStrategy?.trim() === "visibleonly"
        ? { counted: false, otherwise: "remove queueLengthStrategy" }
        : { counted: true, otherwise: "set queueLengthStrategy to visibleonly" };
    case "redis-streams":
    case "kafka":
    case "apache-kafka":
    case "nats-jetstream":
    case "azure-servicebus":
    case "azure-eventhub":
    case "solace-event-queue":
    case "github-runner":
    case "azure-pipelines":
    case "selenium-grid":
      return { counted: true };
    default:
      return undefined;
  }
}

/** One strategy serves all the triggers, so there is advice only if they agree. A written `default` is a choice. */
function strategyAdvice({ scalingStrategy, triggers }: ScaledJobSpec): Problem[] {
  const [first, ...others] = (triggers ?? []).filter(({ type }) => type !== "cron").map(takenItems);
  if (!first || others.some((other) => other?.counted !== first.counted)) return [];
  const name = scalingStrategy?.strategy;
  const or = first.otherwise && others.length === 0 ? `, or ${first.otherwise}` : "";
  const advise = (message: string): Problem[] => [notice("job-strategy", [...PATH, "strategy"], message)];
  if (!name && !first.counted)
    return advise(
      `the trigger does not count items that a Job has taken, so new ones may wait for old Jobs to end; set accurate${or}. To keep this, write default`,
    );
  if ((name === "accurate" || name === "eager") && first.counted)
    return advise(
      `the trigger counts an item until it is acknowledged, so ${name} starts another Job for it at each poll; unless the Jobs acknowledge before they work, set default${or}`,
    );
  return [];
}

export function planStrategy(spec: ScaledJobSpec, problems: Problem[]): JobStrategy {
  const given = spec.scalingStrategy;
  const name = given?.strategy;
  problems.push(...strategyAdvice(spec));
  if (name === "accurate" || name === "eager") return { name };
  if (name === "custom") {
    const runningShare = Number(given?.customScalingRunningJobPercentage?.trim() || NaN);
    if (Number.isFinite(runningShare))
      return { name, runningShare, deduction: given?.customScalingQueueLengthDeduction ?? 0 };
    const message = 'is no number, so the default strategy is used; write a share such as "0.5"';
    problems.push(notice("ignored-setting", [...PATH, "customScalingRunningJobPercentage"], message));
  }
  return { name: "default" };
}
