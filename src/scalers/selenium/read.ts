import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { SourceError } from "../../net/errors.ts";
import { fieldsOf, parseJson, valueAt } from "../../net/json.ts";
import { turn } from "../../net/turns.ts";
import { shared } from "../base/listings.ts";
import { itemsAt, listAt, numberAt } from "../base/replies.ts";
import { matches, type Capabilities, type Nodes } from "./matching.ts";

const QUERY =
  "{ nodesInfo { nodes { status, sessionCount, maxSession, stereotypes, sessions { slot { stereotype } } } }, sessionsInfo { sessionQueueRequests } }";
const GRID_KEPT_MS = 1000;

export interface Question extends Nodes {
  path: string;
  nodeMaxSessions: number;
}

interface Grid {
  requests: Capabilities[];
  nodes: { free: number; slots: Capabilities[]; sessions: Capabilities[] }[];
}

async function gridAt(api: HttpService, path: string, signal: AbortSignal): Promise<Grid> {
  const reply = await api.post(path, { query: QUERY }, signal);
  if (itemsAt(reply, "errors").length > 0)
    throw new SourceError("serverError", "the Grid could not answer the query; see its log");
  // The Grid gives capabilities as JSON within strings.
  async function inner(text: unknown): Promise<unknown> {
    if (String(text).length > 4096) await turn(api.origin);
    return parseJson(String(text));
  }
  const grid: Grid = { requests: [], nodes: [] };
  for (const text of listAt(reply, "data", "sessionsInfo", "sessionQueueRequests"))
    grid.requests.push(fieldsOf(await inner(text)));
  for (const node of listAt(reply, "data", "nodesInfo", "nodes")) {
    const sessions: Capabilities[] = [];
    for (const session of itemsAt(node, "sessions"))
      sessions.push(fieldsOf(await inner(valueAt(session, "slot", "stereotype"))));
    const isUp = String(valueAt(node, "status")).toUpperCase() === "UP";
    const free = isUp ? Math.max(0, numberAt(node, "maxSession") - numberAt(node, "sessionCount")) : 0;
    grid.nodes.push({
      free,
      slots: itemsAt(await inner(valueAt(node, "stereotypes"))).map(fieldsOf),
      sessions,
    });
  }
  return grid;
}

/** The running sessions, and the new nodes that the queue needs once the free slots are taken. */
export async function read(api: HttpService, question: Question, signal: AbortSignal): Promise<Sample> {
  const { path, browserName, sessionBrowserName, nodeMaxSessions } = question;
  const { requests, nodes } = await shared(api, path, GRID_KEPT_MS, signal, (own) => gridAt(api, path, own));
  await turn(api.origin);
  const isOurs = (stereotype: Capabilities): boolean =>
    matches(stereotype, question, [browserName, sessionBrowserName]);
  let [running, free] = [0, 0];
  for (const node of nodes) {
    const sessions = node.sessions.filter(isOurs).length;
    const slots = node.slots
      .filter(({ stereotype }) => isOurs(fieldsOf(stereotype)))
      .reduce((sum, kind) => sum + numberAt(kind, "slots"), 0);
    running += sessions;
    if (slots > sessions) free += node.free;
  }
  const waiting = requests.filter((request) => matches(request, question, [browserName])).length;
  return { values: [running + Math.ceil(Math.max(0, waiting - free) / nodeMaxSessions)] };
}
