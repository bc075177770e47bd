import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { valueAt } from "../../net/json.ts";
import { atLeast, listAt } from "../base/replies.ts";

export async function read(
  api: HttpService,
  { path, query }: { path: string; query: string },
  signal: AbortSignal,
): Promise<Sample> {
  const reply = await api.post(path, { query }, signal);
  const tables = listAt(reply, "tables");
  const rows = tables.flatMap((table) => listAt(table, "rows"));
  if (rows.length === 0) throw new SourceError("empty", "the query gives no row; end it with a summarize");
  if (tables.length > 1 || rows.length > 1)
    badReply("the query gives several rows or tables; end it with one summarize");
  const [value] = listAt(rows[0]);
  if (typeof value !== "number" || value < 0) badReply("the query's first column is no number of 0 or more");
  // A query that failed in part is answered with a 200.
  return valueAt(reply, "error")
    ? atLeast(value, "Log Analytics ran only a part of the query; if that lasts, let it read less")
    : { values: [value] };
}
