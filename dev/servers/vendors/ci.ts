import { basic, type Mock } from "./server.ts";

export interface JobRequest {
  demands?: string[];
  matchedAgents?: { name: string }[];
  /** Set once an agent has taken it. */
  receiveTime?: string;
  /** Set once it has ended. */
  result?: string;
}

const JOBS_PER_PAGE = 200;

/** Azure DevOps, with the organisation `shop` and its pool `linux`, whose ID is 12. */
export function azureDevOps(jobs: readonly JobRequest[]): Mock {
  return ({ url: { pathname, searchParams }, headers }) => {
    const [, rest] = /^\/shop\/_apis\/distributedtask\/pools(.*)$/.exec(pathname) ?? [];
    if (rest === undefined) return undefined;
    if (headers.authorization !== basic("", "personal")) return { status: 203, json: "<html>Sign in</html>" };
    if (rest === "")
      return {
        json: {
          value: (searchParams.get("poolName") ?? "linux") === "linux" ? [{ id: 12, name: "linux" }] : [],
        },
      };
    if (rest !== "/12/jobrequests") return { status: 404 };
    const listed = jobs.filter(({ result }) => !result || searchParams.get("completedRequestCount") !== "0");
    const start = Number(searchParams.get("continuationToken"));
    const value = listed.slice(start, start + JOBS_PER_PAGE);
    const more = start + JOBS_PER_PAGE < listed.length;
    return {
      json: { count: value.length, value },
      headers: more ? { "x-ms-continuationtoken": `${start + JOBS_PER_PAGE}` } : undefined,
    };
  };
}

export interface GridNode {
  status?: string;
  stereotype: object;
  slots: number;
  sessions: number;
}

/** A Selenium Grid's GraphQL endpoint. `queue` holds the capabilities of the requests that wait. */
export function seleniumGrid(nodes: readonly GridNode[], queue: readonly object[]): Mock {
  return ({ url, body }) => {
    if (url.pathname !== "/graphql" || !body.includes("sessionQueueRequests")) return undefined;
    const listed = nodes.map(({ status = "UP", stereotype, slots, sessions }, at) => ({
      id: `node-${at}`,
      status,
      sessionCount: sessions,
      maxSession: slots,
      slotCount: slots,
      stereotypes: JSON.stringify([{ slots, stereotype }]),
      sessions: Array.from({ length: sessions }, () => ({
        slot: { stereotype: JSON.stringify(stereotype) },
      })),
    }));
    const sessionQueueRequests = queue.map((request) => JSON.stringify(request));
    return { json: { data: { nodesInfo: { nodes: listed }, sessionsInfo: { sessionQueueRequests } } } };
  };
}
