import type { HttpService } from "../../identity/http-service.ts";
import type { Sample } from "../../model/result.ts";
import { quoted } from "../../model/text.ts";
import { badReply, SourceError } from "../../net/errors.ts";
import { firstAnswer } from "../../net/first-answer.ts";
import { valueAt } from "../../net/json.ts";
import { atLeast, emptySample } from "../base/replies.ts";
import type { Server } from "../base/source.ts";
import { BadLocation } from "../metrics-api/format.ts";
import { json } from "../metrics-api/json-path.ts";

export interface Question {
  path: string;
  body: string;
  valueLocation: string;
  nullIsZero: boolean;
}

type Cluster = Server & { nodes: readonly { api: HttpService; base: string }[] };

async function locate(valueLocation: string, body: string): Promise<unknown> {
  try {
    return await json(valueLocation)(body);
  } catch (error) {
    throw error instanceof BadLocation
      ? new SourceError("credentials", `valueLocation ${error.message}`)
      : error;
  }
}

/** Elasticsearch answers 200 to a search that it did only in part. */
function gapIn(result: unknown, valueLocation: string): string | undefined {
  if (valueAt(result, "timed_out") || valueAt(result, "terminated_early"))
    return "the search was cut short; let it read less, or raise its limits";
  const shards = (state: string): number => Number(valueAt(result, "_shards", state));
  // Older versions count a shard that has no node as neither successful nor failed.
  const lacksShards = shards("failed") > 0 || shards("successful") < shards("total");
  if (lacksShards || Number(valueAt(result, "_clusters", "skipped")) > 0)
    return "some shards did not answer; check the cluster's health";
  const isCapped =
    valueLocation === "hits.total.value" && valueAt(result, "hits", "total", "relation") === "gte";
  return isCapped ? "Elasticsearch stopped counting hits; set track_total_hits to true" : undefined;
}

export async function read(
  { nodes }: Cluster,
  { path, body, valueLocation, nullIsZero }: Question,
  signal: AbortSignal,
): Promise<Sample> {
  const headers = { "content-type": "application/json" };
  const { reply, result } = await firstAnswer(nodes, signal, async ({ api, base }, own) => {
    const answer = await api.send({ method: "POST", path: base + path, headers, body }, own);
    return { reply: answer, result: api.documentIn(answer) };
  });
  const [found, gap] = [await locate(valueLocation, reply.body), gapIn(result, valueLocation)];
  const where = `valueLocation ${quoted(valueLocation)}`;
  if (found === undefined || found === null) {
    const empty = emptySample(
      nullIsZero ? "zero" : "error",
      `the reply has no value at ${where}; if that means 0, set ignoreNullValues: "true"`,
    );
    return gap ? atLeast(0, gap) : empty;
  }
  const value = typeof found === "string" && found.trim() ? Number(found) : found;
  if (typeof value !== "number" || !Number.isFinite(value)) badReply(`the reply has no number at ${where}`);
  if (gap) return atLeast(value, gap);
  if (valueAt(result, "_shards", "total") !== 0) return { values: [value] };
  return emptySample(
    nullIsZero ? "zero" : "hold",
    'no index matches; correct index or, if that means 0, set ignoreNullValues: "true"',
  );
}
