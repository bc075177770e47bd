import type { Problem } from "../model/problem.ts";
import { problemAt } from "./fields.ts";

// What people copy from a browser, a remote_write setting or a cloud's console.
const ENDPOINT =
  /(?:(?:\/loki)?\/api\/v1(?:\/(?:query|query_range|series|labels|read|write|remote_write|push|receive))?|(?<=\/api\/prom)\/push|\/graph|\/vmui)$/;

/** Only the path's end is repeated, since the rest may be secret. */
export function apiPathProblems(serverAddress: string, queryUrl: (serverAddress: string) => URL): Problem[] {
  const given = new URL(serverAddress).pathname.replace(/(?<!\/)\/+$/, "");
  const [ending] = ENDPOINT.exec(given) ?? [];
  if (!ending) return [];
  const added = queryUrl(serverAddress).pathname.slice(given.length);
  // The loki trigger completes an address that holds the start of its path.
  if (!added.includes("/api/v1/")) return [];
  const message = `ends in ${ending}, so queries would go to …${ending}${added}; remove that ending`;
  return [problemAt("doubtful-address", "serverAddress", message)];
}
