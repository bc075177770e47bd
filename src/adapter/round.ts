import pLimit from "p-limit";
import { failureOf, type Failure } from "../model/result.ts";
import { badReply } from "../net/errors.ts";
import type { Prometheus } from "./prometheus.ts";
import type { Vector } from "./reply.ts";
import { queryFor, type Binding, type Scope } from "./rules/query.ts";

/** Of the names in one query that HPAs share, so that it still fits a GET. One HPA's names are never split. */
export const MAX_SHARED_NAMES_LENGTH = 4000;
export const MAX_EXTERNAL_SERIES = 10_000;
const CONCURRENT_QUERIES = 4;

/** One question's objects. An external metric has none. */
export interface Asker {
  key: string;
  names: readonly string[];
}

/** One query and what came of it, as plain data. */
export interface Reply {
  query: string;
  /** The keys of the questions that it answers. */
  askers: string[];
  /** Of a custom metric: an object's name and a value. An object may have several. */
  objects?: [name: string, value: string][];
  /** Of an external metric. */
  series?: Vector["samples"];
  partial?: boolean;
  failure?: Failure;
}

/** Answers questions that share a rule, in as few queries as will do. Rejects only if every query failed. */
export async function askRound(
  prometheus: Pick<Prometheus, "query">,
  binding: Binding,
  scope: Scope,
  askers: readonly Asker[],
  signal: AbortSignal,
): Promise<Reply[]> {
  const limit = pLimit(CONCURRENT_QUERIES);
  let lastError: unknown;
  const ask = async (group: readonly Asker[]): Promise<Reply[]> => {
    const names = new Set(group.flatMap((asker) => asker.names));
    const keys = group.map(({ key }) => key);
    if (binding.label && names.size === 0) return [{ query: "", askers: keys, objects: [] }];
    const query = queryFor(binding, scope, [...names].sort());
    try {
      const { samples, partial } = await limit(() => prometheus.query(query, signal));
      return [{ query, askers: keys, partial, ...keep(samples, binding.label, names) }];
    } catch (error) {
      const failure = failureOf(error as Error);
      // One workload's series can spoil a query, as by a duplicate in a join. That must not cost the others theirs.
      if (group.length > 1 && (failure.status === 422 || failure.kind === "badReply"))
        return (await Promise.all(group.map((asker) => ask([asker])))).flat();
      lastError = error;
      return [{ query, askers: keys, failure }];
    }
  };
  const replies = (await Promise.all(packed(askers).map(ask))).flat();
  if (lastError instanceof Error && replies.every(({ failure }) => failure)) throw lastError;
  return replies;
}

function packed(askers: readonly Asker[]): Asker[][] {
  const groups: Asker[][] = [];
  let room = 0;
  for (const asker of askers) {
    // The bar between two names takes three characters in an address.
    const length = asker.names.reduce((sum, name) => sum + name.length + 3, 0);
    if (groups.length > 0 && length <= room) groups.at(-1)?.push(asker);
    else {
      groups.push([asker]);
      room = MAX_SHARED_NAMES_LENGTH;
    }
    room -= length;
  }
  return groups;
}

/** Many rules leave out `.LabelMatchers`, and give a sample for every object of the cluster. */
function keep(samples: Vector["samples"], label: string, names: ReadonlySet<string>): Partial<Reply> {
  if (!label) {
    if (samples.length <= MAX_EXTERNAL_SERIES) return { series: samples };
    badReply(`the query gives over ${MAX_EXTERNAL_SERIES} series; sum them`);
  }
  if (samples[0]?.labels === null)
    badReply(`the query gives a scalar; make it give a series for each ${label}`);
  const objects = samples.flatMap(({ labels, value }): [string, string][] => {
    const name = labels?.[label] ?? "";
    return names.has(name) ? [[name, value]] : [];
  });
  return { objects };
}
