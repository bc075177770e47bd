import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import { listAll, shared } from "../base/listings.ts";
import { itemsAt, listAt, numberAt } from "../base/replies.ts";

/** Each job lists every agent that could run it, at about 12 values apiece. */
export const MAX_JOB_LIST_VALUES = 150_000;
const JOBS_KEPT_MS = 5000;
const POOL_KEPT_MS = 300_000;

export interface Question {
  /** The path of the organisation's pools. */
  pools: string;
  /** A name or an ID. */
  pool: string | number;
  parent: string | undefined;
  demands: readonly string[] | undefined;
  ignoresCase: boolean;
  jobNeedsAll: boolean;
  jobMayNeedMore: boolean;
}

interface Job {
  demands: string[];
  agents: string[];
}

export async function poolIdOf(
  api: HttpService,
  { pools, pool }: Question,
  signal: AbortSignal,
): Promise<number> {
  if (typeof pool === "number") return pool;
  const path = `${pools}?poolName=${encodeURIComponent(pool)}`;
  return shared(api, path, POOL_KEPT_MS, signal, async (own) => {
    const found = listAt(await api.get(path, own), "value");
    if (found.length === 1) return numberAt(found[0], "id");
    throw new SourceError(
      "rejected",
      `the token sees ${found.length} agent pools of that name; correct poolName, or use poolID`,
    );
  });
}

/** Those that an agent has taken count too, or busy agents would be scaled away. */
async function unfinishedJobs(api: HttpService, path: string, signal: AbortSignal): Promise<Job[]> {
  const listing = await listAll(api, path, signal, (reply) => {
    const token = reply.headers["x-ms-continuationtoken"];
    const items = listAt(api.documentIn(reply, MAX_JOB_LIST_VALUES), "value")
      .filter((job) => !valueAt(job, "result"))
      .map((job) => ({
        demands: itemsAt(job, "demands").map(String),
        agents: itemsAt(job, "matchedAgents").map((agent) => String(valueAt(agent, "name"))),
      }));
    return {
      items,
      next: token ? `${path}&continuationToken=${encodeURIComponent(String(token))}` : undefined,
    };
  });
  return listing.items;
}

function matcherOf({
  parent,
  demands,
  ignoresCase,
  jobNeedsAll,
  jobMayNeedMore,
}: Question): (job: Job) => boolean {
  if (parent) return ({ agents }) => agents.includes(parent);
  if (!demands) return () => true;
  // Azure adds a demand for the agent's version to every job.
  const setOf = (list: readonly string[]): Set<string> =>
    new Set(
      list
        .filter((one) => !one.startsWith("Agent.Version"))
        .map((one) => (ignoresCase ? one.toLowerCase() : one)),
    );
  const offered = setOf(demands);
  return (job) => {
    const asked = setOf(job.demands);
    const met = [...asked].filter((one) => offered.has(one)).length;
    return (jobMayNeedMore || met === asked.size) && (!jobNeedsAll || met === offered.size);
  };
}

export async function read(api: HttpService, question: Question, signal: AbortSignal): Promise<Sample> {
  const path = `${question.pools}/${await poolIdOf(api, question, signal)}/jobrequests?completedRequestCount=0`;
  const jobs = await shared(api, path, JOBS_KEPT_MS, signal, (own) => unfinishedJobs(api, path, own));
  return { values: [jobs.filter(matcherOf(question)).length] };
}
