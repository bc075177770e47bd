import type { Problem } from "../../model/problem.ts";
import type { Sample } from "../../model/result.ts";
import { described, targetProblems } from "../base/metric.ts";
import { activation, parserOf, problemAt, type ConfigOf, type Fields } from "../fields.ts";
import { variablesOf } from "../settings.ts";
import type { ParseContext, Scaler } from "../types.ts";
import { pendingEntries, unfinishedEntries } from "./groups.ts";
import { countOf } from "./node.ts";
import { redisSource, SERVER_FIELDS, SERVER_PARAMETERS, serverProblems, type Mode } from "./server.ts";
import type { Work } from "./topology.ts";

const FIELDS = {
  stream: { kind: "string", required: true, description: "The stream's key." },
  consumerGroup: { kind: "string", description: "Without one, the value is the stream's length." },
  streamLength: { kind: "target", default: "5", description: "The entries per replica, with no group." },
  lagCount: {
    kind: "target",
    description: "Scale on the group's unread and unacknowledged entries, this many per replica.",
  },
  pendingEntriesCount: {
    kind: "target",
    default: "5",
    description: "The unacknowledged entries per replica, with a group and no `lagCount`.",
  },
  activationLagCount: activation(),
  ...SERVER_FIELDS,
} as const satisfies Fields;

type Config = ConfigOf<typeof FIELDS>;

function length(stream: string): Work<Sample> {
  return async (call) => ({ values: [countOf(await call("XLEN", stream))] });
}

const MEASURES = { streamLength: length, pendingEntriesCount: pendingEntries, lagCount: unfinishedEntries };

/** The key that holds the target also says what is measured. */
function targetKey({ consumerGroup, lagCount }: Config): keyof typeof MEASURES {
  if (!consumerGroup) return "streamLength";
  return lagCount ? "lagCount" : "pendingEntriesCount";
}

function streamProblems(config: Config, context: ParseContext): Problem[] {
  const key = targetKey(config);
  const problems = targetProblems(key, config[key], context);
  if (key === "streamLength" && config.lagCount) {
    problems.push(
      problemAt("ignored-setting", "lagCount", "is ignored without consumerGroup; add the group"),
    );
  }
  return problems;
}

function streams(type: string, mode: Mode): Scaler<Config> {
  return {
    type,
    kedaName: "redisStreamsScaler",
    parameters: SERVER_PARAMETERS,
    fields: FIELDS,
    parse: parserOf(FIELDS, (config, context) => [
      ...streamProblems(config, context),
      ...serverProblems(mode, config, context),
    ]),
    describe: (config) =>
      described(`redis-streams-${config.stream}`, config[targetKey(config)], config.activationLagCount),
    variables: variablesOf,
    connect(config, credentials, { network }) {
      const [key, { stream, consumerGroup = "", activationLagCount }] = [targetKey(config), config];
      return redisSource(mode, config, credentials, network, {
        question: [key, stream, consumerGroup, key === "pendingEntriesCount" && activationLagCount],
        work: MEASURES[key](stream, consumerGroup, activationLagCount),
      });
    },
  };
}

export const REDIS_STREAMS = [
  streams("redis-streams", "single"),
  streams("redis-cluster-streams", "cluster"),
  streams("redis-sentinel-streams", "sentinel"),
];
