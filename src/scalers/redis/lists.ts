import type { Sample } from "../../model/result.ts";
import { activation, parserOf, type ConfigOf, type Fields } from "../fields.ts";
import { variablesOf } from "../settings.ts";
import type { Scaler } from "../types.ts";
import { countOf } from "./node.ts";
import { Refusal } from "./refusal.ts";
import { redisSource, SERVER_FIELDS, SERVER_PARAMETERS, serverProblems, type Mode } from "./server.ts";
import type { Work } from "./topology.ts";
import { described, targetProblems } from "../base/metric.ts";

const FIELDS = {
  listName: { kind: "string", required: true, description: "The key of a list, set, sorted set or hash." },
  listLength: { kind: "target", default: "5", description: "The items per replica." },
  activationListLength: activation(),
  ...SERVER_FIELDS,
} as const satisfies Fields;

const COUNTERS = new Map<unknown, string>([
  ["list", "LLEN"],
  ["none", "LLEN"],
  ["zset", "ZCARD"],
  ["set", "SCARD"],
  ["hash", "HLEN"],
]);

/** A key seldom changes its type, so a read is one command, and needs no scripting. Each gives 0 for no key. */
function lengthOf(key: string): Work<Sample> {
  let counter = "LLEN";
  return async (call) => {
    const reply = await call(counter, key).catch(async (error: unknown) => {
      const wrongType = error instanceof Refusal && error.code === "WRONGTYPE";
      const right = wrongType && COUNTERS.get(await call("TYPE", key));
      if (!right) throw error;
      return call((counter = right), key);
    });
    // An item leaves the key when a worker takes it.
    return { values: [countOf(reply)], hidesHeldWork: true };
  };
}

function lists(type: string, mode: Mode): Scaler<ConfigOf<typeof FIELDS>> {
  return {
    type,
    kedaName: "redisScaler",
    parameters: SERVER_PARAMETERS,
    fields: FIELDS,
    parse: parserOf(FIELDS, (config, context) => [
      ...targetProblems("listLength", config.listLength, context),
      ...serverProblems(mode, config, context),
    ]),
    describe: ({ listName, listLength, activationListLength }) =>
      described(`redis-${listName}`, listLength, activationListLength),
    variables: variablesOf,
    connect: (config, credentials, { network }) =>
      redisSource(mode, config, credentials, network, {
        question: ["length", config.listName],
        work: lengthOf(config.listName),
      }),
  };
}

export const REDIS_LISTS = [
  lists("redis", "single"),
  lists("redis-cluster", "cluster"),
  lists("redis-sentinel", "sentinel"),
];
